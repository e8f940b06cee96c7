"""Labels, scores and projections for new rows, whatever protocol brought them."""

import asyncio
import random
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bunrui.calls import require_time
from bunrui.data.kept import kept_cells, no_kept_cells
from bunrui.data.row_ids import bare_id_column, ids_of_rows
from bunrui.data.schema import Cells
from bunrui.data.sources import require_one_source, table_for
from bunrui.data.table import EmptyTableError, Table, Upload
from bunrui.errors import InputError, count, quote
from bunrui.frames.files import ScoredFile
from bunrui.model.answer_files import AnswerFile
from bunrui.model.answers import Need, answer_fields, bounded_vectors
from bunrui.model.model import Model
from bunrui.schemas.prediction import ModelRequest, PredictRequest, TransformRequest, VersionRef
from bunrui.schemas.rows import STRUCTURES
from bunrui.services.serving.agreement import Agreements, Scored
from bunrui.services.serving.batching import Batcher, Result
from bunrui.services.serving.cache import ModelCache, Served
from bunrui.services.serving.keeping import NOT_KEPT, Keeper
from bunrui.services.serving.tabulation import Tabulation
from bunrui.services.serving.traffic import Traffic

_QUICK_EXTRAS = frozenset({"scores", "probabilities", "sets"})
_EXPLAINING = frozenset({"explanations", "reasons"})
_QUICK_CHARACTERS = 2000
_LOADERS = 16


Given: TypeAlias = Upload | Table | None
"""A file or a table, unless the request has the rows."""


class _Call(NamedTuple):
    served: Served
    request: PredictRequest
    given: Given
    shows_rows: bool
    need: Need


class Predictions:
    def __init__(
        self,
        models: ModelCache,
        traffic: Traffic,
        agreements: Agreements,
        keeper: Keeper,
        threads: int,
    ) -> None:
        self.models, self.traffic, self.agreements = models, traffic, agreements
        self.keeper = keeper
        self._pool = ThreadPoolExecutor(threads, "predict")
        self._loaders = ThreadPoolExecutor(_LOADERS, "load")
        self._batcher = Batcher(self._answer)

    async def served(
        self, name: str, version: VersionRef | None, in_trials: bool = False
    ) -> Served:
        wanted = name, version, random.random() if in_trials else None
        if not self.models.watch.is_current:
            await self.models.watch.caught_up()
        return self.models.peek(*wanted) or await _on(self._loaders, self.models.get, *wanted)

    async def predict(
        self, request: PredictRequest, upload: Upload | None, shows_rows: bool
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
        _check_request(served, request)
        need, keeps = Need.of(served.model, request), _has_ids(request)
        is_quick = _is_quick(served.model, request, given)
        if keeps:
            need = need._replace(evidence=True) if is_quick else need._replace(probabilities=True)
        call = _Call(served, request, given, shows_rows, need)
        try:
            if is_quick:
                return await self._batcher.submit((served.model, call.need), call)
            (answer,) = await _on(self._pool, self._answer, [call])
            if keeps:
                await self.keeper.caught_up(len(answer["ids"]))
            return answer
        except EmptyTableError:
            if request.ids:
                detail = f"There are no rows and {count(len(request.ids), 'id')}."
                raise InputError(detail, code="wrong_length") from None
            fields = ("labels", *request.include, *["ids"] * keeps)
            answer = _of_no_rows(served, request, fields) | {"classes": served.model.classes}
            return answer | ({"max_reasons": request.max_reasons} if "reasons" in fields else {})

    def _answer(self, calls: list[_Call]) -> list[dict[str, Any]]:
        """For calls that have one model and one need."""
        model, given = calls[0].served.model, [_read(*call[:3]) for call in calls]
        ids = [
            ids_of_rows(call.request, table) if _has_ids(call.request) else None
            for call, (table, _, _) in zip(calls, given, strict=True)
        ]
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
        now, pending = time.time_ns() // 1000, model.decision if "evidence" in outputs else None
        for call, (table, cells, answer), span, own_ids in zip(
            calls, given, spans, ids, strict=True
        ):
            served, texts = call.served, None
            self.traffic.note(served, cells, chosen := outputs["chosen"][span])
            if own_ids is not None:
                answer["ids"], texts = own_ids
                key = served.name, served.version, served.rival.version if served.rival else 0
                shares = outputs["evidence" if pending else "probabilities"][span]
                if not self.keeper.note(key, texts, now, chosen, shares, pending):
                    answer["warnings"].append(NOT_KEPT)
            if served.rival is not None:
                self.agreements.note(Scored(served, call.request, table, chosen, texts, now))
        return [answer for _, _, answer in given]

    async def tabulate(
        self, request: PredictRequest, upload: Upload, shows_rows: bool, into: AnswerFile
    ) -> ScoredFile:
        require_one_source(request, True)
        served = await self.served(request.model, request.version, in_trials=True)
        _check_request(served, request)
        write = Tabulation(self.traffic, self.agreements, self.keeper).write
        seconds = _seconds_a_row(served.model, request)
        try:
            return await _on(self._pool, write, served, request, upload, shows_rows, into, seconds)
        except EmptyTableError:
            into.write(await self.classify(served, request, upload))
            return ScoredFile(served.name, served.version, 0, [])

    async def transform(self, request: TransformRequest, upload: bytes | None) -> dict[str, Any]:
        require_one_source(request, upload is not None)
        return await self.project(
            await self.served(request.model, request.version), request, upload
        )

    async def project(
        self, served: Served, request: TransformRequest, given: Given
    ) -> dict[str, Any]:
        return await _on(self._pool, _transform, served, request, given)


async def _on(pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.wrap_future(pool.submit(copy_context().run, work, *arguments))


def _check_request(served: Served, request: PredictRequest) -> None:
    if not served.model.classes:
        detail = f"Model {quote(served.name)} is a projection; send its rows to /transform."
        raise InputError(detail, code="not_a_classifier")
    if request.ids is not None and request.id_column is not None:
        raise InputError("Send ids or id_column, not both.", code="invalid_request")


def _has_ids(request: PredictRequest) -> bool:
    return request.ids is not None or request.id_column is not None


def _is_quick(model: Model, request: PredictRequest, given: Given) -> bool:
    """Whether the event loop may answer it."""
    if isinstance(given, Upload) or not _asks_little(request):
        return False
    size = len(request.rows or ()) if given is None else given.size
    if size >= model.quick_rows:
        return False
    has_text = bool(model.encoders[0].ngrams)
    return not has_text or (given is None and len(repr(request.rows)) < _QUICK_CHARACTERS)


def _seconds_a_row(model: Model, request: ModelRequest) -> float:
    """A rough guess, which only has to choose the lane."""
    seconds = model.cost * 1e-10
    if not model.quick_rows:
        seconds = max(seconds, 0.03 if model.schema.kind in STRUCTURES else 2e-4)
    if not isinstance(request, PredictRequest):
        return seconds
    if not _EXPLAINING.isdisjoint(request.include):
        return max(100 * seconds, 0.025)
    return seconds if _asks_little(request) else max(10 * seconds, 2e-4)


def _asks_little(request: PredictRequest) -> bool:
    return request.max_novelty is None and _QUICK_EXTRAS.issuperset(request.include)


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
    return answer | {"vectors": np.ascontiguousarray(bounded_vectors(model, cells))}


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
    require_time(table.size * _seconds_a_row(served.model, request))
    cells, warnings = served.model.read(
        table, request.date_order, bare_id_column(request, table, schema), counts_later=True
    )
    answer = {"model": served.name, "version": served.version, "warnings": warnings}
    if request.keep:
        answer["kept"] = kept_cells(table, request.keep)
    return table, cells, answer
