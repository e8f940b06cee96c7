"""A kernel bound to a set of rows. The matrix is computed in tiles and never held whole."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from bunrui.errors import InputError
from bunrui.numerics.arrays import BATCH_CELLS, CACHE_CELLS, Array, Matrix, batches, is_sparse, like
from bunrui.numerics.kernel_matrix import RowCache
from bunrui.numerics.threads import spread, thread_count

MOST_CACHED_ROWS = 12_000
_ALWAYS_CACHED_ROWS, _NARROW = 3000, 100


def sums_by_owner(tile: Array, owned: list[slice], weights: Array) -> Array:
    """[c, row, j]: tile @ weights over the columns that c owns."""
    sums = np.empty((len(owned), len(tile), weights.shape[1]), weights.dtype)
    for into, own in zip(sums, owned, strict=True):
        np.matmul(tile[:, own], weights[own], out=into)
    return sums


class Gram(ABC):
    size: int
    dtype: DTypeLike = np.float64
    tile_cells = BATCH_CELLS
    most_kept_whole = 2500
    rough_error = np.inf

    @abstractmethod
    def against(self, queries: Matrix) -> Array:
        """The kernel between new rows and all of these, as queries × rows."""

    @abstractmethod
    def columns(self, columns: Array) -> Callable[[Array], Array]:
        """A function from `rows` to K[rows, columns]."""

    def rough(self) -> "Gram | None":
        return None

    def owned_sums(self, starts: Array, weights: Array) -> Callable[[Matrix], Array]:
        """From new rows to [row, c, j]: K @ weights[:, j] over starts[c]:starts[c + 1], j ≠ c."""
        owned, weights = [slice(*s) for s in pairwise(starts.tolist())], weights.astype(self.dtype)

        def sums(queries: Matrix) -> Array:
            with np.errstate(over="ignore", invalid="ignore"):
                by_owner = sums_by_owner(self.against(queries), owned, weights)
            return np.ascontiguousarray(by_owner.swapaxes(0, 1), float)

        return sums

    def part(self, rows: Array) -> "Gram | None":
        """The matrix of these rows alone, if that is quicker than binding the kernel to them."""
        return None

    def row_cache(self) -> RowCache | None:
        """By default the whole matrix, for a few rows."""
        if self.size > self.most_kept_whole:
            return None
        everyone, whole = np.arange(self.size), np.empty((self.size, self.size), np.float32)
        source = self.rough() or self

        def fill(part: slice) -> None:
            tile = source.columns(everyone[: part.stop])(everyone[part])
            whole[part, : part.stop], whole[: part.stop, part] = tile, tile.T

        with np.errstate(over="ignore", invalid="ignore"):
            spread(fill, reversed(list(batches(self.size, 1, max(256, self.size // 16)))))
        return RowCache(whole, everyone) if 1e-3 < whole.diagonal().max() < 1e3 else None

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

    tile_cells = 2 * CACHE_CELLS

    def __init__(
        self, rows: Matrix, formula: Callable[[Matrix, Matrix], Array], fits_float32: bool = False
    ) -> None:
        self.rows, self.formula, self.size = rows, formula, rows.shape[0]
        self.fits_float32 = fits_float32
        if is_sparse(rows):  # sparse products are too slow to repeat
            self.most_kept_whole = MOST_CACHED_ROWS

    def rough(self) -> Gram | None:
        return (
            PairwiseGram(self.rows.astype(np.float32), self.formula) if self.fits_float32 else None
        )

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
    power: int
    """What `finish` does, for compiled code: 0 for the exponential, or else a power."""
    float32_error: float
    """How far a value may be off in float32; infinite if that type will not do."""


class FactoredGram(Gram):
    tile_cells = CACHE_CELLS

    def __init__(self, rows: Array, factors: Factors, dtype: DTypeLike = np.float64) -> None:
        self.rows, self.factors, self.dtype, self.size = rows, factors, dtype, len(rows)
        self.rough_error = factors.float32_error

    @cached_property
    def _left(self) -> Array:
        return self.factors.left(self.rows).astype(self.dtype, copy=False)

    @cached_property
    def _all_columns(self) -> Array:
        return self._lifted_columns(self.rows)

    @cached_property
    def _float32_factors(self) -> tuple[Array, Array]:
        return self._in_float32._left, self._in_float32._all_columns

    def part(self, rows: Array) -> Gram | None:
        if self.rough_error == np.inf or len(rows) > _ALWAYS_CACHED_ROWS:
            return None
        part, (left, right) = FactoredGram(self.rows[rows], self.factors), self._float32_factors
        part._float32_factors = left[rows], right.take(rows, axis=1)
        return part

    def _lifted_columns(self, rows: Array) -> Array:
        return np.ascontiguousarray(self.factors.right(rows).T, self.dtype)

    @cached_property
    def _right(self) -> Array:
        return self.factors.right(self.rows).astype(self.dtype, copy=False)

    def _some_columns(self, columns: Array) -> Array:
        if self.dtype == np.float32:  # asked for in every round, so worth keeping
            return self._right.take(columns, axis=0).T
        return self.factors.right(self.rows[columns]).T

    def against(self, queries: Matrix) -> Array:
        left = self.factors.left(like(queries, self.rows)).astype(self.dtype, copy=False)
        return self._finished(left @ self._all_columns)

    def _finished(self, tile: Array) -> Array:
        if self.dtype != np.float32:
            return self.factors.finish(tile)
        from bunrui.numerics.compiled.tiles import finish

        finish(tile.reshape(-1), self.factors.power)
        return tile

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        lifted = self._some_columns(columns)
        if self.dtype == np.float32:
            return lambda rows: self._finished(self._left.take(rows, axis=0) @ lifted)
        return lambda rows: self._finished(self._few_or_all_left(rows) @ lifted)

    def _few_or_all_left(self, rows: Array) -> Array:
        few = "_left" not in vars(self) and 8 * len(rows) < self.size and self.rough_error < np.inf
        return self.factors.left(self.rows[rows]) if few else self._left.take(rows, axis=0)

    def rough(self) -> Gram | None:
        return self._in_float32 if self.rough_error < np.inf else None

    @cached_property
    def _in_float32(self) -> "FactoredGram":
        return FactoredGram(self.rows, self.factors, np.float32)

    def row_cache(self) -> RowCache | None:
        # One large problem with wide rows gains more from sharing its products over the cores.
        alone = (
            self.size > _ALWAYS_CACHED_ROWS and self.rows.shape[1] > _NARROW and thread_count() > 1
        )
        if self.rough_error == np.inf or self.size > MOST_CACHED_ROWS:
            return None
        if alone:
            self.most_kept_whole = MOST_CACHED_ROWS // 2
            return super().row_cache()
        return RowCache.empty(self.size, self.size, *self._float32_factors, self.factors.power)
