"""All that a solver sees of a kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from bunrui.numerics.arrays import Array

NO_TILE = np.empty((0, 0), np.float32)
_LINE_CELLS = 16


def aligned(rows: int, columns: int, make: Callable[..., Array] = np.zeros) -> Array:
    """A float32 matrix that starts a cache line. A load across two takes twice as long."""
    cells = make(rows * columns + _LINE_CELLS, np.float32)
    first = -cells.__array_interface__["data"][0] // 4 % _LINE_CELLS
    return cells[first : first + rows * columns].reshape(rows, columns)


class RowCache(NamedTuple):
    """Row r of the kernel is store[slots[r]], once slots[r] is no longer −1.

    It is computed from `side` and `panels` as `compiled.gaussian` does it or, if there are no
    panels, as finish(left[r] @ right, power).
    """

    store: Array = NO_TILE
    slots: Array = np.empty(0, np.int64)
    left: Array = NO_TILE
    right: Array = NO_TILE
    power: int = 1
    side: tuple[Array, Array, Array] = (
        np.empty(0, np.uint64),
        np.empty(0, np.uint32),
        NO_TILE.ravel(),
    )
    panels: Array = NO_TILE

    @classmethod
    def empty(cls, rows: int, columns: int, *factors: Any, **gaussian: Any) -> "RowCache":
        store = aligned(rows, columns, np.empty)  # only the rows used take memory
        return cls(store, np.full(rows, -1), *factors, **gaussian)


class KernelMatrix(Protocol):
    rough_error: float
    """How far a float32 value may be off."""

    def block(self, rows: Array) -> Array:
        """K[rows, rows]."""

    def product(self, rows: Array, columns: Array, weights: Array) -> Array:
        """K[rows, columns] @ weights, in float64."""

    def rough(self) -> "KernelMatrix | None":
        """A faster float32 stand-in, where the data's range allows one."""

    def row_cache(self) -> RowCache | None:
        """Room for the float32 rows, where they are few enough to keep and that is faster."""
