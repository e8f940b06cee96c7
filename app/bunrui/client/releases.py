"""The calls that help to decide on a release."""

from bunrui.client.exchange import Steps
from bunrui.client.requests import Requests, path
from bunrui.schemas.releases import ReleaseState, VersionComparison


def release_state(self: Requests, model: str) -> Steps[ReleaseState]:
    """What serves, what a rollback or a removal would leave, and the `revision` of all that."""
    return self._ask(ReleaseState, "GET", path("models", model, "aliases"))


def compare(
    self: Requests, model: str, version: int | str, against: int | str | None = None
) -> Steps[VersionComparison]:
    """Whether its held-out scores differ beyond chance, by default from the serving version's."""
    url = path("models", model, "versions", version, "comparison")
    return self._ask(VersionComparison, "GET", url, params={"against": against})
