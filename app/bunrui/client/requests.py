"""What every group of calls is built from."""

from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from bunrui.client.exchange import ClientError, Steps, exchange
from bunrui.frames.collector import collector_paused
from bunrui.schemas.models import ModelInfo

Answer = TypeVar("Answer", bound=BaseModel)
_LARGEST_PAGE = 1000


def path(*parts: object) -> str:
    """A name stays one segment, even `..`."""
    return "".join("/" + quote(str(part), safe="").replace(".", "%2E") for part in parts)


class Requests:
    """In any call, `fields` are the route's other fields, by their names in the HTTP API."""

    def __init__(self, retries: int) -> None:
        self._retries = retries

    def _send(
        self, method: str, url: str, repeatable: bool = False, **options: Any
    ) -> Steps[httpx.Response]:
        options["params"] = {n: v for n, v in options.get("params", {}).items() if v is not None}
        request = {"method": method, "url": url, **options}
        return exchange(request, repeatable or method == "GET", self._retries)

    def _ask(self, kind: type[Answer], method: str, url: str, **options: Any) -> Steps[Answer]:
        response = yield from self._send(method, url, **options)
        with collector_paused():
            return kind.model_validate_json(response.content)

    def _all(
        self, kind: type[Answer], url: str, most: int | None = None, **filters: Any
    ) -> Steps[list[Answer]]:
        items: list[Answer] = []
        page = {"next": None}
        while (page["next"] or "items" not in page) and (most is None or len(items) < most):
            size = _LARGEST_PAGE if most is None else min(most - len(items), _LARGEST_PAGE)
            query = {"limit": size, "cursor": page["next"], **filters}
            page = (yield from self._send("GET", url, params=query)).json()
            items += map(kind.model_validate, page["items"] or ())
        return items

    def _version_path(self, model: str, version: int | str | None) -> Steps[str]:
        if version is None:
            found = yield from self._ask(ModelInfo, "GET", path("models", model))
            version = found.serving_version
        if version is None:
            raise ClientError(
                f"No version of model {model!r} has been promoted; name a version, or promote one.",
                "no_serving_version",
            )
        return path("models", model, "versions", version)
