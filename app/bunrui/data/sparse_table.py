"""A table of numbers that are mostly zero."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bunrui.data.spelling import DecimalMark
from bunrui.data.table import Levels, Table
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import BATCH_CELLS, Matrix
from bunrui.schemas.rows import ColumnType

_NARROW, _DENSE_CELLS, _DENSE_SHARE = 1000, 100_000_000, 0.25


class SparseTable(Table):
    is_text = is_sparse = True

    def __init__(self, matrix: Matrix) -> None:
        self.matrix = matrix
        self.size, self.width = matrix.shape

    def declared(self, position: int) -> ColumnType:
        return "number"

    def _columns(self, positions: Sequence[int]) -> Matrix:
        if (last := max(positions, default=-1)) >= self.matrix.shape[1]:
            raise InputError(f"Column {quote(self.names[last])} is not numbers.", code="bad_cell")
        return self.matrix[:, list(positions)]

    def sparse_numbers(self, positions: Sequence[int]) -> Matrix | None:
        cells = self.size * len(positions)
        worthwhile = cells > BATCH_CELLS and self.matrix.nnz < _DENSE_SHARE * cells
        return self._columns(positions) if worthwhile else None

    def plain_numbers(self, positions: Sequence[int], usual: DecimalMark | None = None) -> Matrix:
        chosen = self._columns(positions)
        cells = self.size * len(positions)
        narrow = len(positions) <= _NARROW and cells <= _DENSE_CELLS
        return chosen.toarray() if narrow or chosen.nnz >= _DENSE_SHARE * cells else chosen

    def cells_at(self, position: int, rows: Sequence[int]) -> list[Any]:
        return self.matrix[rows, [position] * len(rows)].tolist()

    def levels(self, position: int) -> Levels:
        values, codes = np.unique(self.matrix[:, [position]].toarray(), return_inverse=True)
        return Levels(codes.ravel(), values.tolist())
