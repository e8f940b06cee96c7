"""A data set's parts as one table. The first part names the columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
from scipy import sparse

from bunrui.data.json_table import levels_of
from bunrui.data.spelling import DecimalMark, value_text
from bunrui.data.table import Levels, Table
from bunrui.errors import InputError, count, quote_all
from bunrui.numerics.arrays import Matrix, is_sparse
from bunrui.schemas.rows import ColumnType


@dataclass(frozen=True)
class Outline:
    """What the first part says of all of them."""

    names: list[str]
    header: list[str] | None
    has_items: bool
    has_labels: bool
    is_text: bool
    is_sparse: bool
    first_index: int
    label_column: int | None
    decimal: DecimalMark | None
    reading: dict[str, Any]

    @classmethod
    def of(cls, first: Table) -> Self:
        return cls(
            first.names,
            first.header,
            first.own_items is not None,
            first.own_labels() is not None,
            first.is_text,
            first.is_sparse,
            first.first_index,
            first.label_column,
            first.decimal,
            dict(first.reading),
        )


def joined(parts: Sequence[Table]) -> Table:
    return parts[0] if len(parts) == 1 else _JoinedTable(Outline.of(parts[0]), parts)


def continuation(first: Outline, part: Table, position: int) -> Table:
    """A later part alone, as it appears among the others."""
    return _JoinedTable(first, [part], position)


def _places(first: Outline, part: Table) -> Sequence[int]:
    if (first.has_items, first.has_labels) != (
        part.own_items is not None,
        part.own_labels() is not None,
    ):
        raise InputError("The new rows must be in the data set's own format.", code="unsupported")
    width = len(first.names)
    if part.header is None or (first.header is None and part.is_text):
        if part.width != width:
            detail = f"The rows have {count(part.width, 'cell')}, but the data set has {width:,}."
            raise InputError(detail, code="wrong_width")
        return range(width)
    places = [part.find(name) for name in first.names]
    if absent := [name for name, place in zip(first.names, places, strict=True) if place is None]:
        raise InputError(f"The rows lack columns: {quote_all(absent)}.", code="absent_column")
    taken = set(places)
    if extra := [name for at, name in enumerate(part.names) if at not in taken]:
        raise InputError(f"The data set has no columns {quote_all(extra)}.", code="unknown_column")
    return [place or 0 for place in places]


class _JoinedTable(Table):
    def __init__(self, first: Outline, parts: Sequence[Table], skipped: int = 0) -> None:
        self.first, self.skipped = first, skipped
        self.parts = [(part, _places(first, part)) for part in parts]
        self.starts = list(accumulate((part.size for part in parts), initial=0))
        self.size, self.width, self.header = self.starts[-1], len(first.names), first.header
        self.is_text, self.is_sparse = first.is_text, first.is_sparse
        self.first_index, self.label_column = first.first_index, first.label_column
        self.notes = list(dict.fromkeys(note for part in parts for note in part.notes))
        self.reading = first.reading
        if first.has_items:
            self.own_items = [item for part in parts for item in part.own_items or ()]

    def where(self, row: int) -> str:
        at = int(np.searchsorted(self.starts, row, side="right")) - 1
        return f"{self.parts[at][0].where(row - self.starts[at])} of part {self.skipped + at + 1}"

    def parts_of(self, position: int) -> list[tuple[Table, int]]:
        return [(part, at[position]) for part, at in self.parts]

    def declared(self, position: int) -> ColumnType | None:
        first, at = self.parts[0]
        return first.declared(at[position])

    def holds_lists(self, position: int) -> bool:
        return any(part.holds_lists(at) for part, at in self.parts_of(position))

    def plain_numbers(
        self, positions: Sequence[int], usual: DecimalMark | None = None
    ) -> Matrix | None:
        usual = self.first.decimal or usual
        blocks: list[Any] = [
            part.plain_numbers([at[p] for p in positions], usual) for part, at in self.parts
        ]
        if any(block is None for block in blocks):
            return None
        if any(map(is_sparse, blocks)):
            return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.vstack(blocks)

    def _merged(self, columns: Sequence[Any]) -> Levels:
        values = [value for column in columns for value in column.values]
        if self.is_text:
            values = [value if isinstance(value, str) else value_text(value) for value in values]
        merged = levels_of(values)
        ends = accumulate(len(column.values) for column in columns)
        codes = [
            np.append(merged.codes[end - len(column.values) : end], -1)[column.codes]
            for column, end in zip(columns, ends, strict=True)
        ]
        return Levels(np.concatenate(codes), merged.values)

    def levels(self, position: int) -> Levels:
        own = self.parts_of(position)
        return self.once(
            ("levels", position), lambda: self._merged([part.levels(at) for part, at in own])
        )

    def cells(self, position: int) -> list[Any]:
        return [cell for part, at in self.parts for cell in part.cells(at[position])]

    def first_cells(self, position: int, size: int) -> list[Any]:
        return [c for part, at in self.parts[:size] for c in part.first_cells(at[position], size)][
            :size
        ]

    def own_labels(self) -> Levels | None:
        labels = [part.own_labels() for part, _ in self.parts]
        return None if labels[0] is None else self._merged(labels)

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        return any(
            part.writes_missing_as(marker, [at[p] for p in positions]) for part, at in self.parts
        )
