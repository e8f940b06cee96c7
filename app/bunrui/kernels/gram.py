"""A kernel bound to a set of rows. The matrix is computed in tiles and never held whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from bunrui.errors import InputError
from bunrui.numerics.arrays import BATCH_CELLS, CACHE_CELLS, Array, Matrix, batches, like
from bunrui.numerics.threads import spread


class Gram(ABC):
    size: int
    tile_cells = BATCH_CELLS

    @abstractmethod
    def against(self, queries: Matrix) -> Array:
        """The kernel between new rows and all of these, as queries × rows."""

    @abstractmethod
    def columns(self, columns: Array) -> Callable[[Array], Array]:
        """A function from `rows` to K[rows, columns]."""

    def rough(self) -> "Gram | None":
        return None

    def block(self, rows: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            block = np.ascontiguousarray(self.columns(rows)(rows))
        # No entry exceeds the largest on the diagonal, so this checks them all.
        if not block.diagonal().max() < np.float64(1e250):
            raise InputError(
                "The kernel's values overflow on these rows; scale them, or lower gamma or degree.",
                code="overflow",
            )
        return block

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        result = np.zeros(len(rows))
        for some in batches(len(columns), 1, 2048):
            result += self._narrow_product(rows, columns[some], weights[some])
        return result

    def _narrow_product(self, rows: Array, columns: Array, weights: Array) -> Array:
        tile_of, result = self.columns(columns), np.empty(len(rows))

        def fill(part: slice) -> None:
            tile = tile_of(rows[part])
            result[part] = tile @ weights.astype(tile.dtype, copy=False)

        spread(fill, batches(len(rows), len(columns), self.tile_cells))
        return result


class PairwiseGram(Gram):
    """Tiles from the kernel's plain float64 formula."""

    def __init__(self, rows: Matrix, formula: Callable[[Matrix, Matrix], Array]) -> None:
        self.rows, self.formula, self.size = rows, formula, rows.shape[0]

    def against(self, queries: Matrix) -> Array:
        return self.formula(like(queries, self.rows), self.rows)

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        chosen = self.rows[columns]
        return lambda rows: self.formula(self.rows[rows], chosen)


@dataclass(frozen=True)
class Factors:
    """A kernel written as finish(left(x) · right(y)): one product and one pass over it."""

    left: Callable[[Array], Array]
    right: Callable[[Array], Array]
    finish: Callable[[Array], Array]
    """May overwrite its argument."""
    fits_float32: bool


class FactoredGram(Gram):
    tile_cells = CACHE_CELLS

    def __init__(self, rows: Array, factors: Factors, dtype: DTypeLike = np.float64) -> None:
        self.rows, self.factors, self.dtype, self.size = rows, factors, dtype, len(rows)

    @cached_property
    def _left(self) -> Array:
        return self.factors.left(self.rows).astype(self.dtype, copy=False)

    @cached_property
    def _all_columns(self) -> Array:
        return self._lifted_columns(self.rows)

    def _lifted_columns(self, rows: Array) -> Array:
        return np.ascontiguousarray(self.factors.right(rows).T, self.dtype)

    def against(self, queries: Matrix) -> Array:
        return self.factors.finish(self.factors.left(like(queries, self.rows)) @ self._all_columns)

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        lifted = self._lifted_columns(self.rows[columns])
        return lambda rows: self.factors.finish(self._left.take(rows, axis=0) @ lifted)

    def rough(self) -> Gram | None:
        if not self.factors.fits_float32:
            return None
        return FactoredGram(self.rows, self.factors, np.float32)
