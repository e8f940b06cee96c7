"""The Gaussian kernel on rows that are narrow, or in which most cells have their usual value."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from bunrui.kernels import gram
from bunrui.kernels.gram import FactoredGram, Factors, Gram
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.kernel_matrix import RowCache, aligned
from bunrui.numerics.threads import spread, thread_count

_SAMPLED_ROWS = 48
# A panel of wider rows leaves the first-level cache, and then BLAS is quicker for each cell.
_NARROW, _MOST_UNUSUAL = 128, 1 / 3
_WORK_FOR_A_THREAD = 1 << 23


def _sample(rows: Array) -> Array:
    return rows[:: 1 + len(rows) // _SAMPLED_ROWS]


def usual_row(rows: Array) -> Array:
    """Each column's median in a sample, or its least value if that is common.

    Less these, flags, counts and pixels are mostly zero, however they were scaled.
    """
    ordered = np.sort(_sample(rows), axis=0)
    least, median = ordered[0], ordered[len(ordered) // 2]
    to_beat = np.maximum((ordered == median).sum(axis=0), len(ordered) // 5)
    return np.where((ordered == least).sum(axis=0) > to_beat, least, median).astype(float)


def suits_panels(rows: Array, centre: Array) -> bool:
    return rows.shape[1] <= _NARROW or bool(np.mean(_sample(rows) != centre) < _MOST_UNUSUAL)


def _plain(rows: Matrix) -> Array:
    """In the one layout that the loops are compiled for."""
    rows = dense(rows)
    return rows if rows.flags.carray and rows.dtype == float else np.array(rows, float, order="C")


class GaussianGram(FactoredGram):
    """Its float32 values come from `compiled.gaussian`. `unit` is √(2γ)."""

    def __init__(self, rows: Array, factors: Factors, centre: Array, unit: float) -> None:
        super().__init__(rows, factors)
        self.centre, self.unit = centre, unit

    def rough(self) -> "_PanelGram":
        return self._in_panels

    @cached_property
    def _in_panels(self) -> "_PanelGram":
        return _PanelGram(self.rows, self.centre, self.unit, self.rough_error)

    def part(self, rows: Array) -> Gram:
        return GaussianGram(self.rows.take(rows, axis=0), self.factors, self.centre, self.unit)

    def row_cache(self) -> RowCache | None:
        return self._in_panels.row_cache() if self.size <= gram.MOST_CACHED_ROWS else None


class _PanelGram(Gram):
    dtype = np.float32

    def __init__(self, rows: Array, centre: Array, unit: float, error: float) -> None:
        from bunrui.numerics.compiled import gaussian

        self._loops, self._rows, self.size, self.rough_error = gaussian, rows, len(rows), error
        self._centre, self._unit = centre, float(unit) * math.sqrt(math.log2(math.e))

    def _listed(self, rows: Matrix) -> tuple[Array, Array, Array]:
        return self._loops.listed(self._checked(rows), self._centre, self._unit)

    def _checked(self, rows: Matrix) -> Array:
        if rows.shape[1] != len(self._centre):  # the loops would read past their arrays
            raise ValueError(f"The rows have {rows.shape[1]} features, not {len(self._centre)}.")
        return _plain(rows)

    @cached_property
    def _side(self) -> tuple[Array, Array, Array]:
        return self._listed(self._rows)

    def _panels(self, side: tuple[Array, Array, Array], rows: Array) -> Array:
        lanes = self._loops.PANEL
        panels = aligned(-(-len(rows) // lanes), (len(self._centre) + 1) * lanes)
        self._loops.pack(side, np.ascontiguousarray(rows), panels)
        return panels

    def _by_panel(self, weights: Array) -> Array:
        laid = aligned(-(-len(weights) // self._loops.PANEL), self._loops.PANEL)
        laid.ravel()[: len(weights)] = weights
        return laid

    def _tile(self, side: tuple[Array, Array, Array], rows: Array, panels: Array) -> Array:
        tile = aligned(len(rows), len(panels) * self._loops.PANEL, np.empty)
        self._loops.fill(side, np.ascontiguousarray(rows), panels, tile)
        return tile

    def against(self, queries: Matrix) -> Array:
        panels = self._panels(self._side, np.arange(self.size))
        tile = self._tile(self._listed(queries), np.arange(queries.shape[0]), panels)
        return tile[:, : self.size]

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        panels = self._panels(self._side, columns)
        return lambda rows: self._tile(self._side, rows, panels)[:, : len(columns)]

    def row_cache(self) -> RowCache:
        panels = self._panels(self._side, np.arange(self.size))
        columns = len(panels) * self._loops.PANEL
        return RowCache.empty(self.size, columns, side=self._side, panels=panels)

    def _narrow_product(self, rows: Array, columns: Array, weights: Array) -> Array:
        side, rows, sums = self._side, np.ascontiguousarray(rows), np.zeros(len(rows))
        panels, laid = self._panels(side, columns), self._by_panel(weights)
        a_row = laid.size * (int(side[0][-1]) // self.size + 10)
        share = max(len(rows) // (2 * thread_count()) + 1, _WORK_FOR_A_THREAD // a_row)
        spread(
            lambda part: self._loops.add_sums(side, rows[part], panels, laid, sums[part]),
            batches(len(rows), 1, share),
        )
        return sums

    def owned_sums(self, starts: Array, weights: Array) -> Callable[[Matrix], Array]:
        loops, rows, owners = self._loops, np.arange(self.size), len(starts) - 1
        if owners == 2:  # each class is filled up to whole panels, with rows that weigh nothing
            filling = np.zeros(-starts[1] % loops.PANEL, int)
            first, second = weights[: starts[1], 1], weights[starts[1] :, 0]
            rows = np.concatenate([rows[: len(first)], filling, rows[len(first) :]])
            laid = self._by_panel(np.concatenate([first, filling, second]))
            starts = np.array([0, len(first) + len(filling), laid.size])
        else:
            laid = aligned(-(-owners // loops.RIVALS) * self.size, loops.RIVALS)
            for lot, rivals in enumerate(batches(owners, 1, loops.RIVALS)):
                laid[lot * self.size :][: self.size, : rivals.stop - rivals.start] = weights[
                    :, rivals
                ]
        panels, starts = self._panels(self._listed(self._rows), rows), starts.astype(np.int64)
        return lambda queries: loops.owned_sums(
            self._checked(queries), self._centre, self._unit, panels, starts, laid
        )
