"""A file's columns as a table."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from bunrui.data.file_column import Column, fill_with_numbers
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
            if (numbers := self._plain(position, self.decimal or usual)) is None:
                return None
            columns.append(numbers)
        return side_by_side(columns, self.size)

    def _plain(self, position: int, mark: DecimalMark | None) -> Array | None:
        column = self.columns[position]
        if column.exact or mark == "." or (mark is None and "." not in self.doubtful_marks):
            return column.numbers
        if (key := ("plain", position, mark)) not in self.parsed:
            numbers = None
            if not pc.any(pc.match_substring(column.texts, ".")).as_py():
                numbers = column.numbers
                # Only the file's own comma is beyond doubt in every cell.
                if numbers is None and self.decimal:
                    room, texts = np.empty(self.size), pc.replace_substring(column.texts, ",", ".")
                    numbers = room if fill_with_numbers(room, texts) else None
            self.parsed[key] = numbers
        return self.parsed[key]

    def levels(self, position: int) -> Levels:
        if (key := ("levels", position)) not in self.parsed:
            self.parsed[key] = self.columns[position].levels()
        return self.parsed[key]

    def cells(self, position: int) -> list[Any]:
        return self.columns[position].texts.to_pylist()

    def first_cells(self, position: int, size: int) -> list[Any]:
        column = self.columns[position]
        if column.numbers is None or self.size * self.width <= 1_000_000:
            return column.texts[:size].to_pylist()
        # A large file's numbers keep no text.
        return ["" if n != n else value_text(n) for n in column.numbers[:size].tolist()]

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        columns = (self.columns[position] for position in positions)
        gappy = (c for c in columns if c.numbers is None or np.isnan(c.numbers).any())
        return any(pc.index(column.texts, marker).as_py() >= 0 for column in gappy)
