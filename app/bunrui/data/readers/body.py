"""All that stands under a grid's header, before the data is told from the rest."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.file_column import Column, Texts
from bunrui.data.readers.layout import holds_numbers, is_word
from bunrui.data.shelf import Shelved, only
from bunrui.data.spelling import value_text
from bunrui.numerics.arrays import Array

TAIL_ROWS = 200
"""How far from the end a footer may start."""
_FEW_SEARCHES = 20
"""Of a column, which cost less than counting all of its texts."""


class Row(NamedTuple):
    position: int
    """In the columns. A ragged row is not in them, and stands before the row at this position."""
    cells: tuple[str, ...]
    ragged: int = 0
    """Its number among the rows of another width, from 1."""

    @property
    def filled(self) -> list[tuple[int, str]]:
        return [(at, cell) for at, cell in enumerate(self.cells) if cell]

    @property
    def order(self) -> tuple[int, bool, int]:
        return self.position, not self.ragged, self.ragged


@dataclass
class Body:
    columns: list[Column]
    ragged: list[Row] = field(default_factory=list)
    gaps: Collection[int] = ()
    """For each empty row near the end, how many rows follow it."""
    strays: dict[int, dict[int, str]] = field(default_factory=dict)
    """By column and row, the few texts in a column of numbers. In `numbers` they are NaN."""
    textless: Collection[int] = ()
    """The columns whose texts would have to be read again."""
    _counts: dict[int, Counter[str]] = field(default_factory=dict, init=False)
    _searches: Counter[int] = field(default_factory=Counter, init=False)

    @property
    def size(self) -> int:
        return self.columns[0].size

    def rows(self, positions: Collection[int]) -> list[Row]:
        wanted = sorted(at for at in positions if 0 <= at < self.size)
        if not wanted:
            return []
        cells = zip(*(self._cells(at, wanted) for at in range(len(self.columns))), strict=True)
        return list(map(Row, wanted, cells))

    def _cells(self, at: int, rows: list[int]) -> list[str]:
        column = self.columns[at]
        if column.cells is not None:
            return ["" if (cell := column.cells[row]) is None else value_text(cell) for row in rows]
        if at in self.textless and column.numbers is not None:
            strays, values = self.strays.get(at, {}), column.numbers.take(np.array(rows)).tolist()
            pairs = zip(rows, values, strict=True)
            return [strays.get(row, "") if of != of else value_text(of) for row, of in pairs]
        if rows[-1] - rows[0] == len(rows) - 1:
            return column.stored[rows[0] : rows[-1] + 1].to_pylist()
        if len(rows) < 100:  # taking would first join the column's chunks
            return [column.stored[row : row + 1][0].as_py() for row in rows]
        return column.stored.take(np.array(rows)).to_pylist()

    @cached_property
    def tail(self) -> list[Row]:
        first = self.size - max(min(TAIL_ROWS, 20_000 // len(self.columns)), 10)
        ragged = [row for row in self.ragged if row.position >= first]
        return sorted([*self.rows(range(first, self.size)), *ragged], key=lambda row: row.order)

    def where(self, at: int, test: Callable[[Texts], Any]) -> list[int]:
        """The rows whose text in a column passes, without reading a column of numbers again."""
        if self.columns[at].numbers is None:
            return np.flatnonzero(test(self.columns[at].texts)).tolist()
        strays = self.strays.get(at, {})
        passes = test(pa.array(strays.values(), pa.string())).to_pylist()
        return [row for row, passed in zip(strays, passes, strict=True) if passed]

    def count(self, at: int, cell: str) -> int:
        if at >= len(self.columns):
            return 0
        if self.columns[at].numbers is None and self._searches[at] < _FEW_SEARCHES:
            self._searches[at] += 1
            return len(self.where(at, equal_to(cell)))
        if at not in self._counts:
            column = self.columns[at]
            self._counts[at] = Counter(
                column.texts.to_pylist()
                if column.numbers is None
                else self.strays.get(at, {}).values()
            )
        return self._counts[at][cell]

    def without(self, positions: Collection[int]) -> tuple[list[Column], Array | range]:
        """The columns without those rows, and the position that each remaining row had."""
        gone, size = set(positions), self.size - len(set(positions))
        at_the_end = min(gone, default=size) == size
        kept = range(size) if at_the_end else np.delete(np.arange(self.size), list(gone))
        part = slice(size) if isinstance(kept, range) else kept
        columns = []
        for at, column in enumerate(self.columns):
            if column.cells is not None and gone:
                columns.append(Column.of([column.cells[int(row)] for row in kept]))
                continue
            plain = column.numbers is not None and self.strays.get(at, {}).keys() <= gone
            numbers = only(column.numbers, part) if plain and size else None
            load = partial(_part_of, column, part)
            columns.append(replace(column, size=size, load=load, numbers=numbers))
        return columns, kept


def _part_of(column: Column, part: slice | Array) -> Texts | Shelved:
    return only(column.stored, part)


class Shape:
    """What a row of the data looks like."""

    def __init__(self, body: Body, known: Collection[int]) -> None:
        self.body, self.width = body, len(body.columns)
        # The tail may be mostly footer, and the first rows too few.
        lower = zip(*(row.cells for row in body.tail if not row.ragged), strict=True)
        unsure = {at: cells for at, cells in enumerate(lower) if at not in known}
        self.numeric = {*known, *(at for at, cells in unsure.items() if holds_numbers(cells))}

    def words_among_numbers(self, row: Row) -> int:
        return sum(at in self.numeric and is_word(cell) for at, cell in row.filled)

    def recurs(self, row: Row) -> bool:
        """Whether one of its words is in another row too, as a class or a level is."""
        words = ((at, cell) for at, cell in row.filled if is_word(cell))
        return any(self.body.count(at, cell) > (not row.ragged) for at, cell in words)

    def fits(self, row: Row) -> bool:
        return not (row.ragged or self.words_among_numbers(row))

    def is_sparse(self, row: Row) -> bool:
        return len(row.filled) < len(self.used)

    @cached_property
    def used(self) -> set[int]:
        """The columns that most rows fill."""
        rows = [row.cells for row in self.body.tail if not row.ragged]
        columns = enumerate(zip(*rows, strict=True))
        return {at for at, cells in columns if 2 * cells.count("") < len(cells)}


def equal_to(text: str) -> Callable[[Texts], Any]:
    return lambda texts: pc.equal(texts, text)
