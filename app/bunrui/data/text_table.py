"""A table whose cells are text, as read from a file. This is where text becomes numbers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.file_column import Column, Texts, text_levels
from bunrui.data.spelling import (
    DECORATED_NUMBER,
    GROUP_SPACES,
    MISSING_NUMBERS,
    NUMBER,
    DecimalMark,
    decimal_mark,
    value_text,
)
from bunrui.data.table import Levels, Table
from bunrui.data.wording import type_of_texts
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import ColumnType

_FEW_LEVELS = 10
_CURRENCIES = "$€£¥円"


def _matching(cells: Texts, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def _missing(cells: Texts) -> Any:
    return pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_NUMBERS))


def _undecorated(cells: Texts) -> Texts:
    """Without full-width digits, an accountant's minus, or a currency that is the only one."""
    cells = pc.utf8_normalize(cells, "NFKC")
    used = [sign for sign in _CURRENCIES if pc.any(pc.match_substring(cells, sign)).as_py()]
    if len(used) == 1:
        cells = pc.replace_substring_regex(cells, f"^([-−(]?)[{used[0]}] ?| ?[{used[0]}]$", r"\1")
    return pc.replace_substring_regex(cells, r"^\(([0-9][0-9.,]*)\)$|^([0-9][0-9.,]*)-$", r"-\1\2")


class TextTable(Table):
    is_text = True
    doubtful_marks = ""
    """Those that nothing shows to be the decimal mark or a thousands separator."""

    def __init__(
        self,
        columns: list[Column],
        header: list[str] | None,
        decimal: DecimalMark | None,
        locate: Callable[[int], str] | None = None,
    ) -> None:
        self.columns, self.header, self.decimal, self.locate = columns, header, decimal, locate
        self.size, self.width = columns[0].size, len(columns)

    def where(self, row: int) -> str:
        return f"Row {row + 1}" + (f" ({self.locate(row)})" if self.locate else "")

    def guess_type(self, position: int) -> ColumnType | None:
        column = self.columns[position]
        if column.declared:
            return column.declared
        if column.numbers is not None:
            return None if np.isnan(column.numbers).all() else "number"
        counted = pc.value_counts(column.texts)
        counted = counted.filter(pc.invert(_missing(counted.field("values"))))
        if len(counted) == 0:
            return None
        values, counts = counted.field("values"), counted.field("counts").to_numpy()
        plain, decorated = (
            _matching(_undecorated(values), pattern).to_numpy(zero_copy_only=False)
            for pattern in ("|".join(NUMBER.values()), DECORATED_NUMBER)
        )
        # A few stray cells make a number column with errors in it, not hundreds of categories.
        strays = counts[~plain].sum()
        if strays <= max(1, counts.sum() // 20) and strays < counts[plain].sum():
            return "number"
        if counts[decorated].sum() >= 0.9 * counts.sum() and decorated.sum() > 2 * _FEW_LEVELS:
            return "number"
        return type_of_texts(values[:1000].to_pylist(), len(values), int(counts.sum()))

    def numbers(self, positions: Sequence[int]) -> Array:
        columns = [self._numbers(position) for position in positions]
        matrix = np.empty((self.size, len(positions)))

        def fill(part: slice) -> None:
            matrix[part] = np.array([values[part] for values in columns]).T

        spread(fill, batches(self.size * bool(columns), len(columns), 1 << 16, least=512))
        return matrix

    def _numbers(self, position: int) -> Array:
        column, mark, doubts = self.columns[position], self.decimal or ".", self.doubtful_marks
        if column.numbers is not None and "." not in self.doubtful_marks:
            return column.numbers
        cells = pc.if_else(_missing(column.texts), None, _undecorated(column.texts))
        if doubts:  # the file's first rows proved nothing, but this column may
            marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))[:10_000].to_pylist()
            mark, doubts = (proven, "") if (proven := decimal_mark(marked)) else (mark, doubts)
        self._refuse(
            position,
            pc.invert(_matching(cells, NUMBER[mark])),
            "is not a number; correct it, or set the column's type to category in types",
        )
        for doubtful in doubts:
            doubt = "could have a decimal mark or a thousands separator; set decimal to say"
            self._refuse(position, pc.match_substring(cells, doubtful), doubt)
        group = "," if mark == "." else "."
        cells = pc.replace_substring_regex(cells, f"[{group}{GROUP_SPACES}+]", "")
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        values = pc.cast(cells, pa.float64())
        self._refuse(position, pc.greater(pc.abs(values), LARGEST), f"is beyond ±{LARGEST:g}")
        return values.to_numpy(zero_copy_only=False)

    def _refuse(self, position: int, bad: Any, complaint: str) -> None:
        row = pc.index(bad, True).as_py()
        if row >= 0:
            raise self.bad_cell(row, position, self.columns[position].texts[row].as_py(), complaint)

    def levels(self, position: int) -> Levels:
        return text_levels(self.columns[position].texts)

    def first_cells(self, position: int, size: int) -> list[Any]:
        column = self.columns[position]
        if (
            column.numbers is not None and self.size * self.width > 1_000_000
        ):  # its text may be gone
            return [
                "" if np.isnan(value) else value_text(value)
                for value in column.numbers[:size].tolist()
            ]
        return column.texts[:size].to_pylist()

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        columns = (self.columns[position] for position in positions)
        gappy = (c for c in columns if c.numbers is None or np.isnan(c.numbers).any())
        return any(pc.index(column.texts, marker).as_py() >= 0 for column in gappy)
