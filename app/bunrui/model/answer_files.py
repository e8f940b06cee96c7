"""An answer as a table in a file, with one row for each row of the input, in order."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, Self

import numpy as np

from bunrui.data.csv_output import CsvWriter, cell_text
from bunrui.data.spelling import value_text
from bunrui.frames.columns import Columns, answer_columns
from bunrui.frames.files import AnswerFormat

_GROUP_BYTES = 1 << 24
_OF_ALL_RUNS = ("model", "version", "classes", "calibrated", "positive", "threshold")
_OF_NUMBERS = re.compile(r"score_|probability_|novelty|reason_\d+_value")


def columns_of(answer: dict[str, Any]) -> Columns:
    return answer_columns(answer, value_text)


class AnswerFile:
    """Takes the answers for runs of rows, and is complete when its `with` ends."""

    def __init__(self, file: IO[bytes], kind: AnswerFormat) -> None:
        self.file, self.kind, self.rows = file, kind, 0
        self._csv = CsvWriter(file)
        self._writer: Any = None
        self._waiting: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def write(self, answer: dict[str, Any]) -> None:
        self.rows += len(answer["labels" if "labels" in answer else "vectors"])
        if self.kind == "csv":
            return self._csv.write(columns_of(answer))
        table = _arrow_table(answer)
        self._writer = self._writer or self._new_writer(table.schema)
        self._waiting.append(table)
        # Parquet's readers are slow on many small groups of rows.
        if self.kind != "parquet" or sum(of.nbytes for of in self._waiting) > _GROUP_BYTES:
            self._flush()
        return None

    def _new_writer(self, schema: Any) -> Any:
        import pyarrow as pa

        if self.kind != "parquet":
            return (pa.ipc.new_file if self.kind == "arrow" else pa.ipc.new_stream)(
                self.file, schema
            )
        import pyarrow.parquet

        return pyarrow.parquet.ParquetWriter(self.file, schema)

    def _flush(self) -> None:
        import pyarrow as pa

        tables, self._waiting = self._waiting, []
        if tables:
            self._writer.write_table(pa.concat_tables(tables))

    def __exit__(self, failure: object, *_: object) -> None:
        if self._writer is not None and failure is None:
            with self._writer:
                self._flush()
        elif self._writer is not None:
            with suppress(OSError):
                self._writer.close()


def _arrow_table(answer: dict[str, Any]) -> Any:
    """No column's type depends on its cells, so that all runs have the same."""
    import pyarrow as pa

    typed = dict(answer)
    if "labels" in answer:
        kind = _label_type(answer["classes"])

        def labels(values: Sequence[Any]) -> Any:
            return _texts(values) if kind == pa.string() else pa.array(values, kind)

        typed["labels"] = labels(answer["labels"])
        if "sets" in answer:
            ends = pa.array(np.cumsum([0, *map(len, answer["sets"])]), pa.int32())
            members = labels([label for own in answer["sets"] for label in own])
            typed["sets"] = pa.ListArray.from_arrays(ends, members)
    typed["kept"] = {name: _texts(cells) for name, cells in answer.get("kept", {}).items()}

    def array(name: str, cells: Any) -> Any:
        if not isinstance(cells, list):
            return cells
        return pa.array(cells, pa.float64()) if _OF_NUMBERS.match(name) else _texts(cells)

    names, arrays = zip(*((name, array(name, of)) for name, of in columns_of(typed)), strict=True)
    about = {name: answer[name] for name in _OF_ALL_RUNS if name in answer}
    return pa.table(list(arrays), names=list(names), metadata={"bunrui": json.dumps(about)})


def _label_type(classes: Sequence[Any]) -> Any:
    import pyarrow as pa

    kinds = set(map(type, classes))
    if kinds == {bool}:
        return pa.bool_()
    if kinds == {int} and max(map(abs, classes)) < 2**63:
        return pa.int64()
    is_real = kinds <= {int, float} and all(type(of) is float or abs(of) < 2**53 for of in classes)
    return pa.float64() if is_real else pa.string()


def _texts(values: Sequence[Any]) -> Any:
    import pyarrow as pa

    if not set(map(type, values)) <= {str, type(None)}:
        values = [None if value is None else cell_text(value) for value in values]
    return pa.array(values, pa.string())
