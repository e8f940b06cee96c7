"""Rows sent as JSON. Their cells are typed: a string is a category, never a number."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from bunrui.data.limits import MAX_COLUMNS
from bunrui.data.spelling import is_number
from bunrui.data.table import Levels, Table
from bunrui.data.wording import type_of_texts
from bunrui.errors import InputError, count, quote
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import Cell, ColumnType, NumberRows, Rows

_NUMBER_TYPES = {int, float, type(None)}
_FEW_LEVELS = 20
_MAX_CELLS = 200_000_000


def json_table(rows: Rows, columns: list[str] | None = None, *, complete: bool = False) -> Table:
    """With `complete`, an object that lacks a column is an error, and not a missing cell."""
    if not rows:
        raise InputError("There are no rows.", code="no_rows")
    vectors: list[Any] = rows
    if not isinstance(rows[0], list) and all(isinstance(row, dict) for row in rows):
        if columns is not None:
            raise InputError("columns names the cells of vectors; objects name their own.")
        return _Objects(vectors, complete)
    if not isinstance(rows[0], list):
        vectors = [[row] for row in rows]
    width = len(vectors[0]) if columns is None else len(columns)
    if width > MAX_COLUMNS:
        raise InputError(f"A row may have at most {MAX_COLUMNS:,} cells.", code="too_large")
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


def _is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


class VectorTable(Table):
    def __init__(self, rows: list[Any], width: int, header: list[str] | None) -> None:
        self.rows, self.size, self.width, self.header = rows, len(rows), width, header

    def cells(self, position: int) -> list[Any]:
        return [row[position] for row in self.rows]

    def guess_type(self, position: int) -> ColumnType | None:
        cells = [cell for cell in self._plain_cells(position) if not _is_blank(cell)]
        if not cells:
            return None
        if any(type(cell) in _NUMBER_TYPES for cell in cells):
            return "number"
        texts = list(dict.fromkeys(cell.strip() for cell in cells if isinstance(cell, str)))
        measured = any("." in text for text in texts) and all(map(is_number, texts))
        if measured and len(texts) > _FEW_LEVELS:
            raise InputError(
                f"Column {quote(self.names[position])} holds numbers written as strings; "
                "send them as numbers, or set its type to category in types.",
                code="ambiguous_type",
            )
        return type_of_texts(texts[:1000], len(texts), len(cells)) if texts else "category"

    def numbers(self, positions: Sequence[int]) -> Array:
        columns = [self.cells(position) for position in positions]
        if not _NUMBER_TYPES.issuperset(map(type, chain.from_iterable(columns))):
            for position, cells in zip(positions, columns, strict=True):
                for row, cell in enumerate(cells):
                    if _is_blank(cell):
                        cells[row] = None
                    elif type(cell) not in _NUMBER_TYPES:
                        complaint = "is not a number; send a JSON number, or null if it is missing"
                        raise self.bad_cell(row, position, cell, complaint)
        return np.array(columns, float).reshape(len(positions), self.size).T.copy()

    def levels(self, position: int) -> Levels:
        return levels_of(self._plain_cells(position))

    def _plain_cells(self, position: int) -> list[Cell]:
        cells = self.cells(position)
        if not {list, dict}.isdisjoint(map(type, cells)):
            row = next(at for at, cell in enumerate(cells) if isinstance(cell, list | dict))
            raise self.bad_cell(row, position, cells[row], "is a structure, which needs its kernel")
        return cells


class _NumberVectors(VectorTable):
    def guess_type(self, position: int) -> ColumnType:
        return "number"

    def numbers(self, positions: Sequence[int]) -> Array:
        cells = np.fromiter(chain.from_iterable(self.rows), float, self.size * self.width)
        matrix = cells.reshape(self.size, self.width)
        return matrix if positions == range(self.width) else matrix.take(positions, axis=1)


class _Objects(VectorTable):
    def __init__(self, rows: list[dict[str, Cell]], complete: bool) -> None:
        self.keys = list(dict.fromkeys(chain.from_iterable(rows)))
        if len(self.keys) > MAX_COLUMNS or len(self.keys) * len(rows) > _MAX_CELLS:
            raise InputError(
                f"The objects have {len(self.keys):,} different keys, too many for a table of "
                f"{len(rows):,} rows; send sparse data as a LIBSVM file.",
                code="too_large",
            )
        super().__init__(rows, len(self.keys), self.keys)
        self.complete = complete

    def cells(self, position: int) -> list[Any]:
        key = self.keys[position]
        if not self.complete:
            return [row.get(key) for row in self.rows]
        try:
            return [row[key] for row in self.rows]
        except KeyError:
            at = next(at for at, row in enumerate(self.rows) if key not in row)
            raise InputError(
                f"Row {at + 1} lacks column {quote(key)}; send null if its value is missing.",
                code="absent_column",
            ) from None
