"""Labels, scores and projections for new rows, whatever protocol brought them."""

import asyncio
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bunrui.data.limits import check_size
from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import Array
from bunrui.schemas.kernels import GramRequest
from bunrui.schemas.prediction import ModelRequest, PredictRequest, TransformRequest, VersionRef
from bunrui.schemas.rows import ColumnRef
from bunrui.services.agreement import Agreements
from bunrui.services.answers import full_answer, needs_only_scores, plain_answer
from bunrui.services.batching import Batcher
from bunrui.services.gram import gram_matrix
from bunrui.services.serving import ModelCache, Served
from bunrui.services.tables import require_one_source, table_for
from bunrui.services.traffic import Traffic

# About a millisecond of multiplications. Under it, a thread would cost more than the work.
_INLINE_COST = 2_000_000
_QUICK_EXTRAS = frozenset({"scores", "probabilities", "sets"})


Given: TypeAlias = bytes | Table | None
"""A file or a table, unless the request has the rows."""


class _Call(NamedTuple):
    served: Served
    request: PredictRequest
    given: Given
    shows_rows: bool


class Predictions:
    def __init__(
        self, models: ModelCache, traffic: Traffic, agreements: Agreements, threads: int
    ) -> None:
        self.models, self.traffic, self.agreements = models, traffic, agreements
        self._pool = ThreadPoolExecutor(threads, "predict")
        self._batcher = Batcher()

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
        if not served.pipeline.classes:
            detail = f"Model {quote(served.name)} is a projection; send its rows to /transform."
            raise InputError(detail, code="not_a_classifier")
        pipeline, call = served.pipeline, _Call(served, request, given, shows_rows)
        size = given.size if isinstance(given, Table) else len(request.rows or ())
        quick = not isinstance(given, bytes) and size * pipeline.cost < _INLINE_COST
        if quick and needs_only_scores(pipeline, request):
            table, cells, answer = _read(served, request, given)
            scores = await self._batcher.scores(pipeline, cells)
            self._note(call, table, cells, chosen := scores.argmax(axis=1))
            return answer | plain_answer(pipeline, request, scores, chosen)
        if quick and request.max_novelty is None and _QUICK_EXTRAS.issuperset(request.include):
            return self._predict(call)
        return await self._in_pool(self._predict, call)

    def _predict(self, call: _Call) -> dict[str, Any]:
        served, request, given, shows_rows = call
        table, cells, answer = _read(served, request, given)
        pipeline = served.pipeline
        if needs_only_scores(pipeline, request) and not request.include:
            fields = plain_answer(pipeline, request, None, chosen := pipeline.best(cells))
        else:
            fields, chosen = full_answer(pipeline, request, cells, answer["warnings"], shows_rows)
        self._note(call, table, cells, chosen)
        return answer | fields

    def _note(self, call: _Call, table: Table, cells: Cells, chosen: Array) -> None:
        self.traffic.note(call.served, cells, chosen)
        if call.served.rival is not None:
            self.agreements.note(call.served, call.request, table, chosen)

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

    async def _in_pool(
        self, work: Callable[..., dict[str, Any]], *arguments: Any
    ) -> dict[str, Any]:
        return await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)


def _transform(served: Served, request: TransformRequest, given: Given) -> dict[str, Any]:
    pipeline = served.pipeline if request.view == 1 else served.pipeline.paired
    if pipeline is None:
        raise InputError(f"Model {quote(served.name)} has no second view.", code="unsupported")
    if pipeline.classes and pipeline.projector is None:
        detail = f"Model {quote(served.name)} has no projection; send its rows to /predict."
        raise InputError(detail, code="not_a_projection")
    _, cells, answer = _read(served._replace(pipeline=pipeline), request, given)
    return answer | {"vectors": np.ascontiguousarray(pipeline.vectors(cells))}


def _read(
    served: Served, request: ModelRequest, given: Given
) -> tuple[Table, Cells, dict[str, Any]]:
    """The rows, and the part of the answer that does not depend on the model's output."""
    schema = served.pipeline.schema
    table = given if isinstance(given, Table) else table_for(schema, request, request.rows, given)
    cells, warnings = served.pipeline.read(table, request.date_order)
    answer = {"model": served.name, "version": served.version, "warnings": warnings}
    if request.keep:
        answer["kept"] = {table.names[at]: table.cells(at) for at in _kept(table, request.keep)}
    return table, cells, answer


def _kept(table: Table, keep: tuple[ColumnRef, ...]) -> list[int]:
    if keep == ("*",) and table.find("*") is None:
        check_size(table.size, table.width)
        return list(range(table.width))
    return [table.position(column, "keep") for column in keep]
