"""The calls about the service itself, and those that store nothing."""

from collections.abc import Iterable
from typing import Any, Literal

from bunrui.client.exchange import ServerError, Steps, exchange
from bunrui.client.payloads import json_or_file
from bunrui.client.requests import Requests
from bunrui.schemas.access import AccessInfo, AuditEntry
from bunrui.schemas.kernels import GramResult
from bunrui.schemas.pictures import PlaygroundResult
from bunrui.schemas.service import Catalogue


class ServiceOperations(Requests):
    def is_live(self) -> Steps[bool]:
        return self._probe("/health/live")

    def is_ready(self, *, only: Literal["predict"] | None = None) -> Steps[bool]:
        return self._probe("/health/ready", params={"only": only} if only else {})

    def _probe(self, url: str, **options: Any) -> Steps[bool]:
        """It is not sent again, as "not now" is an answer."""
        try:
            yield from exchange({"method": "GET", "url": url, **options}, True, retries=0)
        except ServerError as error:
            if error.status != 503:
                raise
            return False
        return True

    def access(self) -> Steps[AccessInfo]:
        """Whether the server needs a key, and the scope of this client's."""
        return self._ask(AccessInfo, "GET", "/access")

    def audit(
        self, subject: str | None = None, *, limit: int | None = 1000
    ) -> Steps[list[AuditEntry]]:
        """Who changed what, the newest first."""
        return self._all(AuditEntry, "/audit", limit, subject=subject)

    def metrics(self) -> Steps[str]:
        """In Prometheus's text format."""
        return (yield from self._send("GET", "/metrics")).text

    def algorithms(self) -> Steps[Catalogue]:
        return self._ask(Catalogue, "GET", "/algorithms")

    def gram(self, rows: Iterable[Any], kernel: dict[str, Any] | str = "rbf") -> Steps[GramResult]:
        request = json_or_file(rows, kernel=kernel)
        return self._ask(GramResult, "POST", "/kernels/gram", repeatable=True, **request)

    def playground(
        self, /, points: Iterable[Any], labels: Iterable[int], algorithm: str, **fields: Any
    ) -> Steps[PlaygroundResult]:
        request = json_or_file(None, points=points, labels=labels, algorithm=algorithm, **fields)
        return self._ask(PlaygroundResult, "POST", "/playground", repeatable=True, **request)
