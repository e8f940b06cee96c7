"""A model that answers as the server would."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, overload

import numpy as np
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from bunrui.data.kept import kept_cells, no_kept_cells
from bunrui.data.schema import Cells
from bunrui.data.sources import table_for
from bunrui.data.table import EmptyTableError, Table
from bunrui.errors import InputError
from bunrui.frames.answers import delivered
from bunrui.frames.collector import collector_paused
from bunrui.frames.files import Output, ScoredFile, format_of, replacing
from bunrui.frames.plain import Data, File, plain
from bunrui.interchange.bundle import write_bundle
from bunrui.interchange.uploads import read_model
from bunrui.local.tables import table_of
from bunrui.model.answer_files import AnswerFile
from bunrui.model.answers import Need, answer_for
from bunrui.model.file_scoring import FileScoring
from bunrui.model.model import Model
from bunrui.schemas.findings import invalid
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.prediction import (
    Extra,
    ModelRequest,
    Prediction,
    PredictRequest,
    Transformation,
    TransformRequest,
)
from bunrui.schemas.rows import STRUCTURES

Request = TypeVar("Request", bound=BaseModel)
_ONLY_FOR_A_SERVER = ("model", "version", "rows", "ids", "id_column")


def parsed(kind: type[Request], fields: dict[str, Any]) -> Request:
    """Through JSON, so that just what a server takes is taken. None leaves a field out."""
    given = {name: plain(value) for name, value in fields.items() if value is not None}
    try:
        return kind.model_validate_json(to_json(given, fallback=str))
    except ValidationError as error:
        raise invalid(error.errors(include_input=False, include_url=False)) from None


@dataclass(frozen=True, repr=False)
class LocalModel:
    """Its calls are the client's, less the model's name. Its answers have version 0."""

    model: Model
    report: TrainingReport
    name: str = "model"

    @classmethod
    def open(cls, file: File) -> Self:
        """Checks the file as an import does."""
        if isinstance(file, bytes):
            return cls(*read_model(file, None)[:2])
        path = Path(file).expanduser()
        return cls(*read_model(path.read_bytes(), None)[:2], path.stem.removesuffix(".bunrui"))

    def save(self, path: str | os.PathLike[str], *, training_rows: bool = False) -> None:
        Path(path).expanduser().write_bytes(write_bundle(self.model, self.report, training_rows))

    def __repr__(self) -> str:
        return f"<LocalModel {self.name!r}: {self.report.algorithm}, {self.report.rows:,} rows>"

    @overload
    def predict(
        self,
        /,
        data: Data,
        *,
        include: Sequence[Extra] = (),
        as_frame: Literal[False] = False,
        **fields: Any,
    ) -> Prediction: ...

    @overload
    def predict(
        self,
        /,
        data: Data,
        *,
        include: Sequence[Extra] = (),
        as_frame: Literal[True],
        **fields: Any,
    ) -> Any: ...

    def predict(
        self, /, data: Data, *, include: Sequence[Extra] = (), as_frame: bool = False, **fields: Any
    ) -> Any:
        """`fields` are those of /predict."""
        request = self._predict_request(fields | {"include": include})
        outputs = partial(answer_for, self.model, request)
        answer = self._answer(self.model, request, data, outputs, self._no_labels(request))
        with collector_paused():
            return delivered(Prediction(**answer), data, as_frame)

    def predict_file(
        self, /, data: Data, output: Output, *, include: Sequence[Extra] = (), **fields: Any
    ) -> ScoredFile:
        """Writes the answer to `output`, as CSV unless its suffix means Parquet or Arrow."""
        request = self._predict_request(fields | {"include": include})
        about, need = {"model": self.name, "version": 0}, Need.of(self.model, request)
        with replacing(output) as draft, AnswerFile(draft, format_of(output)) as into:
            try:
                table = _table(self.model, request, data, in_pieces=True)
            except EmptyTableError:
                into.write(about | self._no_labels(request) | {"kept": no_kept_cells(request.keep)})
                return ScoredFile(self.name, 0, 0, [])
            scoring = FileScoring(self.model, request, table)
            for piece in scoring.pieces(need, shows_rows=True):
                into.write(about | piece.answer)
        return ScoredFile(self.name, 0, table.size, scoring.warnings)

    def _predict_request(self, fields: dict[str, Any]) -> PredictRequest:
        if not self.model.classes:
            raise InputError("The model is a projection; call transform.", code="not_a_classifier")
        return self._request(PredictRequest, fields)

    def _no_labels(self, request: PredictRequest) -> dict[str, Any]:
        empty: dict[str, Any] = {field: [] for field in ("labels", *request.include)}
        empty |= {"max_reasons": request.max_reasons} if "reasons" in request.include else {}
        return {"classes": self.model.classes, **empty}

    @overload
    def transform(
        self, /, data: Data, *, as_frame: Literal[False] = False, **fields: Any
    ) -> Transformation: ...

    @overload
    def transform(self, /, data: Data, *, as_frame: Literal[True], **fields: Any) -> Any: ...

    def transform(self, /, data: Data, *, as_frame: bool = False, **fields: Any) -> Any:
        """`fields` are those of /transform."""
        request = self._request(TransformRequest, fields)
        if (model := self.model if request.view == 1 else self.model.paired) is None:
            raise InputError("The model has no second view.", code="unsupported")
        if model.projection is None:
            raise InputError("The model has no projection; call predict.", code="not_a_projection")
        answer = Transformation(
            **self._answer(
                model,
                request,
                data,
                lambda cells, *_: {"vectors": model.vectors(cells)},
                {"vectors": []},
            )
        )
        return delivered(answer, data, as_frame)

    def _request(self, kind: type[Request], fields: dict[str, Any]) -> Request:
        if unusable := [name for name in _ONLY_FOR_A_SERVER if name in fields]:
            raise InputError(f"{unusable[0]} needs a server.", code="unsupported")
        return parsed(kind, fields | {"model": self.name})

    def _answer(
        self,
        model: Model,
        request: ModelRequest,
        data: Data,
        outputs: Callable[[Cells, list[str], Table], dict[str, Any]],
        of_no_rows: dict[str, Any],
    ) -> dict[str, Any]:
        answer: dict[str, Any] = {"model": self.name, "version": 0}
        try:
            table = _table(model, request, data)
            cells, warnings = model.read(table, request.date_order, counts_later=True)
        except EmptyTableError:
            kept = no_kept_cells(request.keep) if request.keep else None
            return answer | of_no_rows | {"kept": kept, "warnings": []}
        if request.keep:
            answer["kept"] = kept_cells(table, request.keep)
        for field, values in outputs(cells, warnings, table).items():
            answer[field] = values.tolist() if isinstance(values, np.ndarray) else values
        return answer | {"warnings": warnings}


def _table(model: Model, request: ModelRequest, data: Data, in_pieces: bool = False) -> Table:
    if isinstance(data, str | os.PathLike | bytes):
        file = data if isinstance(data, bytes) else Path(data).expanduser()
        return table_for(model.schema, request, None, file, in_pieces=in_pieces)
    return table_of(data, complete=model.schema.kind not in STRUCTURES).with_decimal(
        request.decimal
    )
