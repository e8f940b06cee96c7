"""A table as a model reads it, a run of rows at a time.

How a column is spelt is settled on all of its cells, so that no row's values depend on its run.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from bunrui.data.json_table import levels_of
from bunrui.data.number_columns import read_numbers, takes_plain_numbers
from bunrui.data.schema import Cells, Schema
from bunrui.data.shelf import Shelf, Shelved
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import Levels, Table, side_by_side
from bunrui.data.wording import ngram_counts
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import STRUCTURES, DateOrder


class Run(Table):
    """Some of a table's rows."""

    def __init__(self, table: Table, rows: slice) -> None:
        self.table, self.rows, self.known_as = table, rows, table.known_as
        self.size, self.width, self.header = rows.stop - rows.start, table.width, table.header

    def cells(self, position: int) -> list[Any]:
        return self.table.run_of_cells(position, self.rows)

    def levels(self, position: int) -> Levels:
        return levels_of(self.cells(position))

    def plain_numbers(self, positions: Sequence[int], usual: DecimalMark | None = None) -> None:
        return None


class Runs:
    """Making this raises any error that a cell has."""

    def __init__(
        self,
        schema: Schema,
        table: Table,
        positions: Sequence[int],
        warnings: list[str],
        order: DateOrder | None,
    ) -> None:
        self.table, self._whole = table, None
        if table.shelf is None or schema.kind in STRUCTURES:
            self._whole = schema.read(table, positions, warnings, order, True, counts_later=True)
            return
        table.known_as = positions, schema.names
        self._codes = self._shelved(schema.codes(table, positions, warnings), table.shelf)
        self._numbers = self._shelved(_numbers(schema, table, positions, order), table.shelf)
        self._texts = [positions[slot] for slot in schema.of_type("text")]

    def _shelved(self, columns: Iterable[Array | Shelved], shelf: Shelf) -> list[Shelved]:
        shelved = []
        for values in columns:
            shelved.append(values if isinstance(values, Shelved) else shelf.holding(values))
            self.table.forget()
        return shelved

    def take(self, rows: slice) -> tuple[Run, Cells]:
        run = Run(self.table, rows)
        if self._whole is not None:
            return run, self._whole if run.size == self.table.size else self._whole.take(rows)
        codes = np.empty((run.size, len(self._codes)), np.intp)
        for at, column in enumerate(self._codes):
            codes[:, at] = column[rows]
        numbers = side_by_side([column[rows] for column in self._numbers], run.size)
        return run, Cells(numbers, codes, tuple(ngram_counts(run.levels(at)) for at in self._texts))


def _numbers(
    schema: Schema, table: Table, positions: Sequence[int], order: DateOrder | None
) -> Iterator[Array | Shelved]:
    for slot in schema.of_type("number"):
        at, form = positions[slot], schema.form(slot)
        plain = table.plain_column(at, form.decimal) if takes_plain_numbers(form) else None
        yield read_numbers(table, [at], [form], order)[:, 0] if plain is None else plain
    yield from schema.dates(table, positions, order)
