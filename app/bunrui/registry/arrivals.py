"""Decides whether a new version serves, in the transaction that adds it."""

from typing import NamedTuple

from sqlalchemy import Connection

from bunrui.errors import ConflictError
from bunrui.registry.aliases import move
from bunrui.registry.lookups import find_model
from bunrui.registry.moves import overtake_jobs, record_move, set_standing
from bunrui.registry.routes import PRODUCTION, ModelRoutes
from bunrui.schemas.releases import AliasRequest, Promotion
from bunrui.schemas.training import Promote


class Intent(NamedTuple):
    """What the request for a version asked, and where it stands among other requests."""

    promote: Promote | None
    keyless: bool
    job_number: int | None = None
    """None for a request that is carried out at once."""
    overtaken_by: str | None = None


def admit(
    connection: Connection,
    name: str,
    version: int,
    intent: Intent,
    verdict: Promotion | None = None,
) -> Promotion:
    """`verdict` is the comparison's, for `if_better`. The version arrives held."""
    routes = find_model(connection, name)[1]
    if intent.promote == "never":
        set_standing(connection, routes, version, "never")
        result = Promotion(promoted=False, reason="The request said never.")
    elif intent.overtaken_by:
        reason = f"A later request decided what serves: {intent.overtaken_by}."
        result = Promotion(promoted=False, reason=reason)
    elif intent.promote is None:
        result = _unasked(connection, routes, version, intent)
    else:
        result = verdict or Promotion(promoted=True, reason="The request said always.")
        if result.promoted:
            result = _promote(connection, name, version, result)
        if result.promoted and intent.keyless:
            set_standing(connection, routes, version, "eligible")
    serving = find_model(connection, name)[1].serving
    # With keys, a version that only fills a gap has not asked to keep an earlier request out.
    if serving == version and (result.promoted or intent.keyless):
        overtake_jobs(connection, name, f"the one that made version {version}", intent.job_number)
    return result.model_copy(
        update={"production_version": routes.serving, "serving_version": serving}
    )


def _promote(connection: Connection, name: str, version: int, verdict: Promotion) -> Promotion:
    try:
        warnings = move(connection, name, PRODUCTION, AliasRequest(version=version), "promote")
    except ConflictError as refusal:
        return verdict.model_copy(update={"promoted": False, "reason": refusal.detail})
    return verdict.model_copy(update={"warnings": verdict.warnings + warnings})


def _unasked(
    connection: Connection, routes: ModelRoutes, version: int, intent: Intent
) -> Promotion:
    if intent.keyless or routes.serving is None:
        set_standing(connection, routes, version, "eligible")
        if PRODUCTION not in routes.aliases:
            # Forced, so that other columns can be tried out under the same name.
            warnings = record_move(connection, routes, PRODUCTION, "newest", version, force=True)
            why = "as the newest, with no production alias" if intent.keyless else "as no other did"
            return Promotion(promoted=False, reason=f"It serves, {why}.", warnings=warnings)
    reason = f"Version {routes.serving} goes on serving, as the request had no promote."
    return Promotion(promoted=False, reason=reason)
