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

from bunrui.calls import require_few, require_time
from bunrui.data.kept import kept_cells, no_kept_cells
from bunrui.data.merged_rows import layout_of, merged, rows_to_warn_of
from bunrui.data.row_ids import bare_id_column, has_ids, ids_of_rows
from bunrui.data.schema import Cells
from bunrui.data.sources import require_one_source, table_for
from bunrui.data.table import EmptyTableError, Given, Table, Upload
from bunrui.errors import InputError, count, quote
from bunrui.frames.files import ScoredFile
from bunrui.model.answer_files import AnswerFile
from bunrui.model.answers import Need, answer_fields, bounded_vectors
from bunrui.schemas.prediction import ModelRequest, PredictRequest, TransformRequest, VersionRef
from bunrui.services.serving import effort
from bunrui.services.serving.agreement import Agreements, Scored
from bunrui.services.serving.batching import Batcher, Result
from bunrui.services.serving.cache import ModelCache, Served
from bunrui.services.serving.keeping import NOT_KEPT, Keeper
from bunrui.services.serving.tabulation import Tabulation
from bunrui.services.serving.traffic import Traffic

_LOADERS = 16


_Read: TypeAlias = tuple[Table, Cells, dict[str, Any]]
"""The rows, and the part of the answer that does not depend on the model's output."""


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
        self._merger = Batcher(self._answer_as_one)

    async def served(
        self, name: str, version: VersionRef | None, in_trials: bool = False
    ) -> Served:
        """The watch has caught up since the request came, as its key was checked."""
        wanted = name, version, random.random() if in_trials else None
        return self.models.peek(*wanted) or await _on(self._loaders, self.models.get, *wanted)

    async def predict(
        self, request: PredictRequest, given: Given, shows_rows: bool
    ) -> dict[str, Any]:
        require_one_source(request, given is not None)
        served = await self.served(request.model, request.version, in_trials=True)
        return await self.classify(served, request, given, shows_rows)

    async def classify(
        self, served: Served, request: PredictRequest, given: Given, shows_rows: bool = False
    ) -> dict[str, Any]:
        """The fields of a Prediction, with matrices left as arrays.

        `shows_rows` lets explanations name training rows.
        """
        _check_request(served, request)
        if given is not None and isinstance(given, Table):
            require_few(given.size * effort.items_a_row(served.model, request, given.width))
        need, keeps = Need.of(served.model, request), has_ids(request)
        is_quick = effort.is_quick(served.model, request, given)
        if keeps:
            need = need._replace(evidence=True) if is_quick else need._replace(probabilities=True)
        call = _Call(served, request, given, shows_rows, need)
        try:
            if is_quick:
                if _may_merge(served, request) and (layout := layout_of(request.rows)):
                    alike = served, need, request.min_probability, layout
                    return await self._merger.submit(alike, call)
                return await self._batcher.submit((served[:3], need), call)
            (answer,) = await _on(self._pool, self._answer, [call])
            if keeps:
                await asyncio.to_thread(self.keeper.catch_up, len(answer["ids"]))
            return answer
        except EmptyTableError:
            if request.ids:
                detail = f"There are no rows and {count(len(request.ids), 'id')}."
                raise InputError(detail, code="wrong_length") from None
            fields = ("labels", *request.include, *["ids"] * keeps)
            answer = _of_no_rows(served, request, fields) | {"classes": served.model.classes}
            return answer | ({"max_reasons": request.max_reasons} if "reasons" in fields else {})

    def _answer_as_one(self, calls: list[_Call]) -> list[dict[str, Any]]:
        """For calls that differ only in their rows and ids, which are then read together too."""
        first, parts = calls[0], [call.request.rows or () for call in calls]
        if len(calls) == 1 or (table := merged(first.served.model.schema, parts)) is None:
            return self._answer(calls)
        request, fields = first.request, ["labels", *first.request.include]
        if request.ids is not None:
            ids = [one for call in calls for one in call.request.ids or ()]
            request, fields = request.model_copy(update={"ids": ids}), [*fields, "ids"]
        _, cells, about = _read(first.served, request, table)
        odd = rows_to_warn_of(cells).tolist() if about["warnings"] else []
        spans = [slice(*span) for span in pairwise(accumulate(map(len, parts), initial=0))]
        warnings: list[list[str]] = [
            _read(*call[:3])[2]["warnings"] if any(odd[span]) else []
            for call, span in zip(calls, spans, strict=True)
        ]
        given: _Read = table, cells, about | {"warnings": []}
        (whole,) = self._score([first._replace(request=request)], [given], len(calls))
        answers = []
        for span, own in zip(spans, warnings, strict=True):
            answers.append(answer := {**whole, "warnings": own + whole["warnings"]})
            for field in fields:
                answer[field] = whole[field][span]
        return answers

    def _answer(self, calls: list[_Call]) -> list[dict[str, Any]]:
        """For calls that have one version and one need."""
        return self._score(calls, [_read(*call[:3]) for call in calls], len(calls))

    def _score(self, calls: list[_Call], given: list[_Read], requests: int) -> list[dict[str, Any]]:
        model = calls[0].served.model
        joined = Cells.joined([cells for _, cells, _ in given])
        ids = [
            ids_of_rows(call.request, table) if has_ids(call.request) else None
            for call, (table, _, _) in zip(calls, given, strict=True)
        ]
        outputs, owns, end = calls[0].need.outputs(model, joined), [], 0
        for call, (table, cells, answer) in zip(calls, given, strict=True):
            span = slice(end, end := end + table.size)
            owns.append(own := {name: values[span] for name, values in outputs.items()})
            answer |= answer_fields(
                model, call.request, table, cells, own, answer["warnings"], call.shows_rows
            )
        # Only now, as calls that fail together are made again one by one.
        self.traffic.note(calls[0].served, joined, outputs["chosen"], requests)
        now, pending = time.time_ns() // 1000, model.decision if "evidence" in outputs else None
        for call, (table, _, answer), own, own_ids in zip(calls, given, owns, ids, strict=True):
            served, chosen, texts = call.served, own["chosen"], None
            if own_ids is not None:
                answer["ids"], texts = own_ids
                shares = own["evidence" if pending else "probabilities"]
                if not self.keeper.note(served.key, texts, now, chosen, shares, pending):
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
        seconds = effort.seconds_a_row(served.model, request)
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
        if isinstance(given, Table):
            require_few(given.size * given.width)
        return await _on(self._pool, _transform, served, request, given)


async def _on(pool: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.wrap_future(pool.submit(copy_context().run, work, *arguments))


def _check_request(served: Served, request: PredictRequest) -> None:
    if not served.model.classes:
        detail = f"Model {quote(served.name)} is a projection; send its rows to /transform."
        raise InputError(detail, code="not_a_classifier")
    if request.ids is not None and request.id_column is not None:
        raise InputError("Send ids or id_column, not both.", code="invalid_request")


def _may_merge(served: Served, request: PredictRequest) -> bool:
    if request.keep or request.date_order or served.rival or request.id_column is not None:
        return False
    return request.ids is None or len(request.ids) == len(request.rows or ())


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


def _read(served: Served, request: ModelRequest, given: Given) -> _Read:
    schema = served.model.schema
    table = given if isinstance(given, Table) else table_for(schema, request, request.rows, given)
    require_time(table.size * effort.seconds_a_row(served.model, request))
    cells, warnings = served.model.read(
        table, request.date_order, bare_id_column(request, table, schema), counts_later=True
    )
    answer = {"model": served.name, "version": served.version, "warnings": warnings}
    if request.keep:
        answer["kept"] = kept_cells(table, request.keep)
    return table, cells, answer
