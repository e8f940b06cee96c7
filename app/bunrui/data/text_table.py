"""A table whose cells are text, as read from a file. This is where text becomes numbers."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.spelling import (
    DECORATED_NUMBER,
    GROUP_SPACES,
    MISSING_NUMBERS,
    NUMBER,
    DecimalMark,
)
from bunrui.data.table import Levels, Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import ColumnType

Texts: TypeAlias = Any
"""An Arrow array of trimmed strings."""

_FEW_LEVELS = 10


def _matching(cells: Texts, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _missing(cells: Texts) -> Any:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_NUMBERS))


class TextTable(Table):
    is_text = True

    def __init__(
        self,
        columns: list[Texts],
        header: list[str] | None,
        decimal: DecimalMark | None,
        locate: Callable[[int], str],
        notes: Sequence[str] = (),
    ) -> None:
        """`decimal` is None when nothing in the file tells which mark it uses."""
        self.columns, self.header, self.decimal = columns, header, decimal
        self.locate, self.notes = locate, notes
        self.size, self.width = len(columns[0]), len(columns)

    def where(self, row: int) -> str:
        return f"Row {row + 1} ({self.locate(row)})"

    def guess_type(self, position: int) -> ColumnType | None:
        if self._plain_numbers(position) is not None:
            return "number"
        counted = pc.value_counts(self.columns[position])
        counted = counted.filter(pc.invert(_missing(counted.field("values"))))
        if len(counted) == 0:
            return None
        values, counts = counted.field("values"), counted.field("counts").to_numpy()
        plain, decorated = (
            _matching(values, pattern).to_numpy(zero_copy_only=False)
            for pattern in ("|".join(NUMBER.values()), DECORATED_NUMBER)
        )
        # A few stray cells make a number column with errors in it, not hundreds of categories.
        strays = counts[~plain].sum()
        if strays <= max(1, counts.sum() // 20) and strays < counts[plain].sum():
            return "number"
        measured = counts[decorated].sum() >= 0.9 * counts.sum()
        return "number" if measured and decorated.sum() > 2 * _FEW_LEVELS else "category"

    def numbers(self, positions: Sequence[int]) -> Array:
        matrix = np.empty((self.size, len(positions)))
        for slot, position in enumerate(positions):
            values = self._plain_numbers(position)
            matrix[:, slot] = self._spelled_numbers(position) if values is None else values
        return matrix

    def _plain_numbers(self, position: int) -> Array | None:
        """The usual case, which needs no pattern matching."""
        if self.decimal == ",":
            return None
        try:
            values = pc.cast(self.columns[position], pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            return None
        return values if (np.abs(values) <= LARGEST).all() else None

    def _spelled_numbers(self, position: int) -> Array:
        column, mark = self.columns[position], self.decimal or "."
        cells = pc.if_else(_missing(column), None, column)
        self._refuse(
            position,
            pc.invert(_matching(cells, NUMBER[mark])),
            "is not a number; correct it, or set the column's type to category in types",
        )
        if self.decimal is None:
            doubt = "could have a decimal comma or a thousands separator; set decimal to say"
            self._refuse(position, pc.match_substring(cells, ","), doubt)
        group = "," if mark == "." else "."
        cells = pc.replace_substring_regex(cells, f"[{group}{GROUP_SPACES}+]", "")
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        values = pc.cast(cells, pa.float64())
        self._refuse(position, pc.greater(pc.abs(values), LARGEST), f"is beyond ±{LARGEST:g}")
        return values.to_numpy(zero_copy_only=False)

    def _refuse(self, position: int, bad: Any, complaint: str) -> None:
        row = pc.index(bad, True).as_py()
        if row >= 0:
            raise self.bad_cell(row, position, self.columns[position][row].as_py(), complaint)

    def levels(self, position: int) -> Levels:
        return text_levels(self.columns[position])

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        return any(pc.index(self.columns[at], marker).as_py() >= 0 for at in positions)


def text_levels(cells: Texts) -> Levels:
    values = pc.unique(cells)
    return Levels(pc.index_in(cells, values).to_numpy().astype(np.intp), values.to_pylist())
