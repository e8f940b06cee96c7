"""All that a solver sees of a kernel."""

from typing import Protocol, TypeAlias

from bunrui.numerics.arrays import Array

RowCache: TypeAlias = tuple[Array, Array, Array, Array, int]
"""As `compiled.smo_rounds` describes it."""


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
