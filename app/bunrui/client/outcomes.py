"""The calls on kept answers and their outcomes."""

import os
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

from bunrui.client.exchange import Steps
from bunrui.client.payloads import File, body
from bunrui.client.requests import Requests, path
from bunrui.schemas.outcomes import DeletedAnswers, OutcomesReceipt, Performance, PeriodLength

Ids: TypeAlias = File | Iterable[Any]
"""A list, an array or a series; or a file's path or content."""


def _body(ids: Ids, **fields: Any) -> dict[str, Any]:
    if hasattr(ids, "columns"):
        raise TypeError("Pass a frame's columns one by one, as in frame['id'], frame['label'].")
    if isinstance(ids, str | os.PathLike | bytes):
        return body(ids, **fields)
    return body(None, ids=ids, **fields)


def outcomes(
    self: Requests, /, model: str, ids: Ids, labels: Iterable[Any] | None = None, **fields: Any
) -> Steps[OutcomesReceipt]:
    """Say what really happened to rows that were scored with ids. Sending again corrects."""
    url, request = path("models", model, "outcomes"), _body(ids, labels=labels, **fields)
    return self._ask(OutcomesReceipt, "POST", url, repeatable=True, **request)


def performance(
    self: Requests,
    model: str,
    *,
    version: int | str | None = None,
    days: int | None = None,
    period: PeriodLength = "day",
) -> Steps[Performance]:
    """Each version's metrics on its outcomes, beside what validation promised."""
    query = {"version": version, "days": days, "period": period}
    return self._ask(Performance, "GET", path("models", model, "performance"), params=query)


def performance_plot(
    self: Requests, /, model: str, *, format: Literal["svg", "png"] = "svg", **query: Any
) -> Steps[bytes]:
    url = path("models", model, "performance", "plot")
    return (yield from self._send("GET", url, params={"format": format, **query})).content


def delete_answers(self: Requests, /, model: str, ids: Ids, **fields: Any) -> Steps[DeletedAnswers]:
    """Delete every version's kept answer for the ids, and their outcomes."""
    url = path("models", model, "answers", "delete")
    return self._ask(DeletedAnswers, "POST", url, repeatable=True, **_body(ids, **fields))
