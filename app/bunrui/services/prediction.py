"""Labels and scores for new rows, whatever protocol brought them."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bunrui.data.json_table import json_table
from bunrui.data.schema import Cells, Schema
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array
from bunrui.schemas.prediction import ModelRequest, PredictRequest
from bunrui.services.batching import Batcher
from bunrui.services.pipeline import Pipeline
from bunrui.services.serving import ModelCache, Served

# About a millisecond of multiplications. Under it, a thread would cost more than the work.
_INLINE_COST = 2_000_000


class Predictions:
    def __init__(self, models: ModelCache, threads: int) -> None:
        self.models = models
        self._pool = ThreadPoolExecutor(threads, "predict")
        self._batcher = Batcher()

    async def predict(self, request: PredictRequest, upload: bytes | None) -> dict[str, Any]:
        """The fields of a Prediction, with matrices left as arrays."""
        if (request.rows is None) == (upload is None):
            raise InputError("Send either rows or a file.", code="no_rows")
        served = self.models.peek(request.model, request.version) or await asyncio.to_thread(
            self.models.get, request.model, request.version
        )
        if request.rows is not None and len(request.rows) * served.pipeline.cost < _INLINE_COST:
            cells, warnings = _read(served.pipeline, request, None)
            scores = await self._batcher.scores(served.pipeline, cells)
            return _answer(served, request, scores, warnings)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._pool, _predict, served, request, upload)


def _predict(served: Served, request: PredictRequest, upload: bytes | None) -> dict[str, Any]:
    cells, warnings = _read(served.pipeline, request, upload)
    return _answer(served, request, served.pipeline.scores(cells), warnings)


def _read(
    pipeline: Pipeline, request: ModelRequest, upload: bytes | None
) -> tuple[Cells, list[str]]:
    return pipeline.read(request_table(pipeline.schema, request, upload))


def _answer(
    served: Served, request: PredictRequest, scores: Array, warnings: list[str]
) -> dict[str, Any]:
    classes = served.pipeline.classes
    answer = {
        "model": served.name,
        "version": served.version,
        "labels": [classes[best] for best in scores.argmax(axis=1).tolist()],
        "classes": classes,
        "warnings": warnings,
    }
    return answer | {"scores": scores} if "scores" in request.include else answer


def request_table(schema: Schema, request: ModelRequest, upload: bytes | None) -> Table:
    if upload is None:
        return json_table(request.rows or [], complete=True)
    from bunrui.data.readers import Expected, read_file  # Arrow is loaded only for files

    expected = Expected(
        names=[*schema.names, *filter(None, [schema.target])],
        known=True,
        first_index=schema.first_index,
        features=len(schema.names) if schema.first_index is None else schema.source_width,
    )
    return read_file(upload, request, expected)
