"""What each change of a model's releases would do now, and the check that this is still so."""

import hashlib
from contextlib import suppress

from sqlalchemy import Connection, select

from bunrui.errors import ConflictError, quote
from bunrui.registry.moves import last_move
from bunrui.registry.routes import PRODUCTION, ModelRoutes
from bunrui.registry.tables import versions
from bunrui.schemas.releases import ReleaseState, TrialInfo


def release_state(connection: Connection, routes: ModelRoutes) -> ReleaseState:
    rollbacks = {}
    for alias in sorted({PRODUCTION, *routes.aliases}):
        with suppress(ConflictError):
            rollbacks[alias] = last_move(connection, routes, alias).previous
    state = ReleaseState(
        revision="",
        serving_version=routes.serving,
        fallback_version=_fallback(connection, routes),
        versions=list(routes.artifacts),
        aliases=routes.aliases,
        trials={
            alias: TrialInfo(version=trial.version, share=trial.share)
            for alias, trial in sorted(routes.trials.items())
        },
        rollbacks=rollbacks,
    )
    # A digest of what the caller was told, so it holds exactly as long as all of that does.
    state.revision = hashlib.sha256(state.model_dump_json().encode()).hexdigest()[:16]
    return state


def require_revision(connection: Connection, routes: ModelRoutes, revision: str | None) -> None:
    """Call it in the transaction that makes the change, where no other writer can come between."""
    if revision is not None and revision != release_state(connection, routes).revision:
        serving = f"version {routes.serving}" if routes.serving else "no version"
        raise ConflictError(
            f"The versions or aliases of model {quote(routes.name)} have changed since that "
            f"revision, and {serving} serves now; nothing was done.",
            code="stale_revision",
        )


def _fallback(connection: Connection, routes: ModelRoutes) -> int | None:
    if (held := routes.aliases.get(PRODUCTION)) is None:
        return routes.heir
    standing = select(versions.c.standing).filter_by(model_id=routes.model_id, number=held)
    freed = [] if connection.scalar(standing) == "never" else [held]
    return max([*routes.eligible, *freed], default=None)
