"""The steps that every change of what is served goes through."""

import time
from typing import Any

from sqlalchemy import Connection, Row, insert, or_, select, update

from bunrui import calls
from bunrui.errors import ConflictError, quote
from bunrui.registry.compatibility import check_replacement
from bunrui.registry.lookups import find_version
from bunrui.registry.references import UNFINISHED
from bunrui.registry.routes import PRODUCTION, ModelRoutes, Standing, no_alias
from bunrui.registry.tables import alias_moves, jobs, versions
from bunrui.schemas.releases import Move


def record_move(
    connection: Connection,
    routes: ModelRoutes,
    alias: str,
    how: Move,
    version: int | None,
    force: bool,
) -> list[str]:
    """Checks that `version` can answer for the alias next, and adds that to the history.

    `routes` are from before the change. Returns the warnings; a refusal has written nothing.
    """
    previous, warnings = routes.answering(alias), []
    if previous is not None and version is not None and version != previous:
        old, new = (find_version(connection, routes, number) for number in (previous, version))
        warnings = check_replacement(old, new, force)
    if version is None and alias == PRODUCTION:
        warnings = ["No version serves now; requests that name none fail until one is promoted."]
    connection.execute(
        insert(alias_moves).values(
            model_id=routes.model_id,
            alias=alias,
            action=how,
            version=version,
            previous=previous,
            undone=False,
            at=time.time(),
            actor=calls.actor.get(),
        )
    )
    return warnings


def last_move(connection: Connection, routes: ModelRoutes, alias: str) -> Row[Any]:
    """The one that a rollback undoes."""
    # Production's history goes on while a version serves without it.
    if alias not in (PRODUCTION, *routes.aliases):
        raise no_alias(routes.name, alias)
    standing = select(alias_moves).filter_by(model_id=routes.model_id, alias=alias, undone=False)
    moves = alias_moves.c
    # Putting the alias on the version that served anyway left nothing to undo.
    changed = or_(moves.action == "delete", moves.version.is_distinct_from(moves.previous))
    standing = standing.where(moves.action != "rollback", changed)
    last = connection.execute(standing.order_by(moves.number.desc()).limit(1)).first()
    if last is None or last.previous is None:
        raise ConflictError(
            f"Alias {quote(alias)} has no earlier version to go back to.", code="no_history"
        )
    if last.previous not in routes.artifacts:
        raise ConflictError(
            f"Alias {quote(alias)} was on version {last.previous} before, which has been deleted; "
            "set it to another.",
            code="no_history",
        )
    return last


def set_standing(
    connection: Connection, routes: ModelRoutes, version: int, standing: Standing
) -> None:
    """`never` is for good."""
    row = update(versions).filter_by(model_id=routes.model_id, number=version)
    connection.execute(row.where(versions.c.standing != "never").values(standing=standing))


def overtake_jobs(connection: Connection, name: str, by: str, before: int | None = None) -> None:
    """Keeps the model's unfinished jobs, or those numbered under `before`, from serving.

    A mark needs no clock, so it holds across hosts, retries and restores.
    """
    earlier = update(jobs).where(jobs.c.name == name, jobs.c.status.in_(UNFINISHED))
    if before is not None:
        earlier = earlier.where(jobs.c.number < before)
    connection.execute(earlier.values(overtaken_by=by))
