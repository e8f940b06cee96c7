"""A file's columns as a table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bunrui.data.file_column import Column, fill_with_numbers
from bunrui.data.shelf import Shelved, whole
from bunrui.data.spelling import DecimalMark, value_text
from bunrui.data.table import Levels, Table, side_by_side
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import ColumnType


class TextTable(Table):
    is_text = True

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

    def declared(self, position: int) -> ColumnType | None:
        return self.columns[position].declared

    def tick(self, position: int) -> float | None:
        return self.columns[position].tick

    def plain_numbers(
        self, positions: Sequence[int], usual: DecimalMark | None = None
    ) -> Array | None:
        columns = []
        for position in positions:
            if (numbers := self.plain_column(position, usual)) is None:
                return None
            columns.append(whole(numbers))
        return side_by_side(columns, self.size)

    def plain_column(self, position: int, usual: DecimalMark | None) -> Array | Shelved | None:
        column, mark = self.columns[position], self.decimal or usual
        if column.exact or mark == "." or (mark is None and "." not in self.doubtful_marks):
            return column.numbers
        return self.once(("plain", position), lambda: self._without_points(column))

    def _without_points(self, column: Column) -> Array | Shelved | None:
        if pc.any(pc.match_substring(column.texts, ".")).as_py():
            return None
        if column.numbers is not None or self.decimal is None:
            return column.numbers
        room = np.empty(self.size)  # only the file's own comma is beyond doubt in every cell
        return (
            room if fill_with_numbers(room, pc.replace_substring(column.texts, ",", ".")) else None
        )

    def levels(self, position: int) -> Levels:
        return self.once(("levels", position), self.columns[position].levels)

    def cells(self, position: int) -> list[Any]:
        return self.columns[position].texts.to_pylist()

    def run_of_cells(self, position: int, rows: slice) -> list[Any]:
        return self.columns[position].stored[rows].to_pylist()

    def first_cells(self, position: int, size: int) -> list[Any]:
        column = self.columns[position]
        if column.numbers is None or self.size * self.width <= 1_000_000:
            return column.texts[:size].to_pylist()
        # A large file's numbers keep no text.
        return ["" if n != n else value_text(n) for n in column.numbers[:size].tolist()]

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        columns = (self.columns[position] for position in positions)
        gappy = (c for c in columns if c.numbers is None or np.isnan(whole(c.numbers)).any())
        return any(pc.index(column.texts, marker).as_py() >= 0 for column in gappy)
