"""Labels, scores and projections for new rows, whatever protocol brought them."""

import asyncio
import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bunrui.data.kept import kept_cells, no_kept_cells
from bunrui.data.schema import Cells
from bunrui.data.sources import require_one_source, table_for
from bunrui.data.table import EmptyTableError, Table
from bunrui.errors import InputError, quote
from bunrui.model.answers import Need, answer_fields
from bunrui.model.model import Model
from bunrui.schemas.kernels import GramRequest
from bunrui.schemas.prediction import ModelRequest, PredictRequest, TransformRequest, VersionRef
from bunrui.services.serving.agreement import Agreements
from bunrui.services.serving.batching import Batcher, Result
from bunrui.services.serving.cache import ModelCache, Served
from bunrui.services.serving.gram import gram_matrix
from bunrui.services.serving.traffic import Traffic

_QUICK_EXTRAS = frozenset({"scores", "probabilities", "sets"})
_QUICK_CHARACTERS = 2000


Given: TypeAlias = bytes | Table | None
"""A file or a table, unless the request has the rows."""


class _Call(NamedTuple):
    served: Served
    request: PredictRequest
    given: Given
    shows_rows: bool
    need: Need


class Predictions:
    def __init__(
        self, models: ModelCache, traffic: Traffic, agreements: Agreements, threads: int
    ) -> None:
        self.models, self.traffic, self.agreements = models, traffic, agreements
        self._pool = ThreadPoolExecutor(threads, "predict")
        self._batcher = Batcher(self._answer)

    async def served(
        self, name: str, version: VersionRef | None, in_trials: bool = False
    ) -> Served:
        wanted = name, version, random.random() if in_trials else None
        return self.models.peek(*wanted) or await asyncio.to_thread(self.models.get, *wanted)

    async def predict(
        self, request: PredictRequest, upload: bytes | None, shows_rows: bool
    ) -> dict[str, Any]:
        require_one_source(request, upload is not None)
        served = await self.served(request.model, request.version, in_trials=True)
        return await self.classify(served, request, upload, shows_rows)

    async def classify(
        self, served: Served, request: PredictRequest, given: Given, shows_rows: bool = False
    ) -> dict[str, Any]:
        """The fields of a Prediction, with matrices left as arrays.

        `shows_rows` lets explanations name training rows.
        """
        if not served.model.classes:
            detail = f"Model {quote(served.name)} is a projection; send its rows to /transform."
            raise InputError(detail, code="not_a_classifier")
        call = _Call(served, request, given, shows_rows, Need.of(served.model, request))
        try:
            if _is_quick(served.model, request, given):
                return await self._batcher.submit((served.model, call.need), call)
            return (await self._in_pool(self._answer, [call]))[0]
        except EmptyTableError:
            fields = ("labels", *request.include)
            answer = _of_no_rows(served, request, fields) | {"classes": served.model.classes}
            return answer | ({"max_reasons": request.max_reasons} if "reasons" in fields else {})

    def _answer(self, calls: list[_Call]) -> list[dict[str, Any]]:
        """For calls that have one model and one need."""
        model, given = calls[0].served.model, [_read(*call[:3]) for call in calls]
        outputs = calls[0].need.outputs(model, Cells.joined([cells for _, cells, _ in given]))
        spans = [
            slice(*span) for span in pairwise(accumulate((g[1].size for g in given), initial=0))
        ]
        for call, (table, cells, answer), span in zip(calls, given, spans, strict=True):
            own = {name: values[span] for name, values in outputs.items()}
            answer |= answer_fields(
                model, call.request, table, cells, own, answer["warnings"], call.shows_rows
            )
        # Only now, as calls that fail together are made again one by one.
        for call, (table, cells, _), span in zip(calls, given, spans, strict=True):
            self.traffic.note(call.served, cells, chosen := outputs["chosen"][span])
            if call.served.rival is not None:
                self.agreements.note(call.served, call.request, table, chosen)
        return [answer for _, _, answer in given]

    async def transform(self, request: TransformRequest, upload: bytes | None) -> dict[str, Any]:
        require_one_source(request, upload is not None)
        return await self.project(
            await self.served(request.model, request.version), request, upload
        )

    async def project(
        self, served: Served, request: TransformRequest, given: Given
    ) -> dict[str, Any]:
        return await self._in_pool(_transform, served, request, given)

    async def gram(self, request: GramRequest) -> dict[str, Any]:
        return await self._in_pool(gram_matrix, request)

    async def _in_pool(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)


def _is_quick(model: Model, request: PredictRequest, given: Given) -> bool:
    """Whether the event loop may answer it."""
    if isinstance(given, bytes) or request.max_novelty is not None:
        return False
    size = len(request.rows or ()) if given is None else given.size
    if size >= model.quick_rows or not _QUICK_EXTRAS.issuperset(request.include):
        return False
    has_text = bool(model.encoders[0].ngrams)
    return not has_text or (given is None and len(repr(request.rows)) < _QUICK_CHARACTERS)


def _transform(served: Served, request: TransformRequest, given: Given) -> dict[str, Any]:
    model = served.model if request.view == 1 else served.model.paired
    if model is None:
        raise InputError(f"Model {quote(served.name)} has no second view.", code="unsupported")
    if model.projection is None:
        detail = f"Model {quote(served.name)} has no projection; send its rows to /predict."
        raise InputError(detail, code="not_a_projection")
    try:
        _, cells, answer = _read(served._replace(model=model), request, given)
    except EmptyTableError:
        return _of_no_rows(served, request, ["vectors"])
    return answer | {"vectors": np.ascontiguousarray(model.vectors(cells))}


def _of_no_rows(served: Served, request: ModelRequest, fields: Iterable[str]) -> dict[str, Any]:
    """A scheduled batch is sometimes empty, which is no fault of its caller's."""
    kept = no_kept_cells(request.keep)
    answer = {"model": served.name, "version": served.version, "warnings": []}
    return answer | {field: [] for field in fields} | ({"kept": kept} if request.keep else {})


def _read(
    served: Served, request: ModelRequest, given: Given
) -> tuple[Table, Cells, dict[str, Any]]:
    """The rows, and the part of the answer that does not depend on the model's output."""
    schema = served.model.schema
    table = given if isinstance(given, Table) else table_for(schema, request, request.rows, given)
    cells, warnings = served.model.read(table, request.date_order)
    answer = {"model": served.name, "version": served.version, "warnings": warnings}
    if request.keep:
        answer["kept"] = kept_cells(table, request.keep)
    return table, cells, answer
