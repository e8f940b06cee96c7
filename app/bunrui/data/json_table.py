"""Rows sent as JSON. A nested key is a column, such as `address.town`."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, starmap
from struct import Struct
from typing import Any

import numpy as np

from bunrui.data.limits import MAX_COLUMNS, check_width
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import EmptyTableError, Levels, Table
from bunrui.errors import InputError, count, quote
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import Cell, ColumnType, NumberRows, Rows

_NUMBER_TYPES = {int, float, type(None)}
_STRUCTURES = {list, dict}
_MAX_CELLS = 200_000_000


def json_table(rows: Rows, columns: list[str] | None = None, *, complete: bool = False) -> Table:
    """With `complete`, an object that lacks a column is an error, and not a missing cell."""
    if not rows:
        raise EmptyTableError("There are no rows.")
    vectors: list[Any] = rows
    if not isinstance(rows[0], list) and all(isinstance(row, dict) for row in rows):
        if columns is not None:
            raise InputError("columns names the cells of vectors; objects name their own.")
        return _Objects(vectors, complete)
    if not isinstance(rows[0], list):
        vectors = [[row] for row in rows]
    width = len(vectors[0]) if columns is None else len(columns)
    check_width(width)
    if set(map(len, vectors)) != {width}:
        at = next(at for at, row in enumerate(vectors) if len(row) != width)
        expected = "row 1 has" if columns is None else "columns names"
        raise InputError(
            f"Row {at + 1} has {count(len(vectors[at]), 'cell')}, but {expected} {width}.",
            code="wrong_width",
        )
    return (_NumberVectors if isinstance(rows, NumberRows) else VectorTable)(
        vectors, width, columns
    )


def levels_of(cells: Sequence[Cell]) -> Levels:
    seen: dict[tuple[bool, Any], int] = {}  # Python would take true and 1 for one key
    codes = [
        -1 if cell is None else seen.setdefault((isinstance(cell, bool), cell), len(seen))
        for cell in cells
    ]
    return Levels(np.array(codes, np.intp), [cell for _, cell in seen])


class VectorTable(Table):
    def __init__(self, rows: list[Any], width: int, header: list[str] | None) -> None:
        self.rows, self.size, self.width, self.header = rows, len(rows), width, header

    def cells(self, position: int) -> list[Any]:
        return [row[position] for row in self.rows]

    def plain_numbers(
        self, positions: Sequence[int], usual: DecimalMark | None = None
    ) -> Array | None:
        columns = [self.cells(position) for position in positions]
        if not _NUMBER_TYPES.issuperset(map(type, chain.from_iterable(columns))):
            return None
        return np.array(columns, float).reshape(len(positions), self.size).T.copy()

    def holds_lists(self, position: int) -> bool:
        return not _STRUCTURES.isdisjoint(map(type, self.cells(position)))

    def levels(self, position: int) -> Levels:
        cells = self.cells(position)
        if not _STRUCTURES.isdisjoint(map(type, cells)):
            row = next(at for at, cell in enumerate(cells) if type(cell) in _STRUCTURES)
            raise self.bad_cell(row, position, cells[row], "is a structure, which needs its kernel")
        return levels_of(cells)


class _NumberVectors(VectorTable):
    _matrix: Array | None = None

    def declared(self, position: int) -> ColumnType | None:
        return None if self.header else "number"

    def plain_numbers(self, positions: Sequence[int], usual: DecimalMark | None = None) -> Array:
        if (matrix := self._matrix) is None:
            matrix = self._matrix = packed(self.rows)
        return matrix if positions == range(self.width) else matrix.take(positions, axis=1)


def packed(rows: list[Any]) -> Array:
    """Of lists of numbers, all of one length."""
    cells = bytearray().join(starmap(_packer(width := len(rows[0])), rows))
    return np.ndarray((len(rows), width), float, cells)


@lru_cache(64)
def _packer(width: int) -> Callable[..., bytes]:
    """Twice as quick as NumPy at taking a list of floats."""
    return Struct(f"{width}d").pack


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, None if value == {} else value


class _Objects(VectorTable):
    def __init__(self, rows: list[dict[str, Any]], complete: bool) -> None:
        self.given = rows
        if dict in map(type, chain.from_iterable(map(dict.values, rows))):
            rows = [dict(_flat(row)) for row in rows]
        self.keys = list(dict.fromkeys(chain.from_iterable(rows)))
        if len(self.keys) > MAX_COLUMNS or len(self.keys) * len(rows) > _MAX_CELLS:
            raise InputError(
                f"The objects have {len(self.keys):,} different keys, too many for a table of "
                f"{len(rows):,} rows; send sparse data as a LIBSVM file.",
                code="too_large",
            )
        super().__init__(rows, len(self.keys), self.keys)
        self.complete = complete

    def find(self, name: str) -> int | None:
        """A null in place of an object stands for each of its keys."""
        if (found := super().find(name)) is not None:
            return found
        parent = self.find(name.rpartition(".")[0]) if "." in name else None
        empty = parent is not None and all(cell is None for cell in self.cells(parent))
        return parent if empty else None

    def cells(self, position: int) -> list[Any]:
        key = self.keys[position]
        if not self.complete:
            return [row.get(key) for row in self.rows]
        try:
            return [row[key] for row in self.rows]
        except KeyError:
            for at, row in enumerate(self.given):
                if key not in self.rows[at] and key.partition(".")[0] not in row:
                    raise InputError(
                        f"Row {at + 1} lacks column {quote(key)}; send null if its value is "
                        "missing.",
                        code="absent_column",
                    ) from None
        return [row.get(key) for row in self.rows]
