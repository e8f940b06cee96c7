"""Kernels on vectors."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field

from bunrui.kernels.base import Kernel
from bunrui.kernels.gram import FactoredGram, Factors, Gram, PairwiseGram
from bunrui.numerics.arrays import Array, Matrix, dense, is_sparse, overall_variance, squared_norms
from bunrui.numerics.distances import squared_distances
from bunrui.schemas.fields import Count, NonNegative, Positive

Gamma: TypeAlias = Annotated[
    Positive | None, Field(description="The default is 1 / (features × variance of the cells).")
]

# A product's rounding error is its largest term times the type's precision. These bounds on that
# term keep a kernel value's error near 1e-4 in float32 and 1e-10 in float64.
_FLOAT32_REACH = 1e3
_FLOAT64_REACH = 1e6
_LEAST_EXPONENT = -70.0


def _default_gamma(rows: Matrix) -> float:
    spread = rows.shape[1] * overall_variance(rows)
    return 1 / spread if spread > 1e-300 else 1.0


def _extended(rows: Array, *columns: Array | float) -> Array:
    width = rows.shape[1]
    extended = np.empty((len(rows), width + len(columns)))
    extended[:, :width] = rows
    for offset, column in enumerate(columns):
        extended[:, width + offset] = column
    return extended


@dataclass(frozen=True, kw_only=True)
class Linear(Kernel):
    """xᵀy."""

    type: Literal["linear"] = "linear"

    def origin(self, rows: Matrix) -> Array | None:
        return None if is_sparse(rows) else rows.mean(axis=0)

    def gram(self, rows: Matrix) -> Gram:
        return Polynomial(degree=1, gamma=1.0).gram(rows)


@dataclass(frozen=True, kw_only=True)
class Polynomial(Kernel):
    """(gamma · xᵀy + coef0) ^ degree."""

    type: Literal["polynomial"] = "polynomial"
    degree: Annotated[Count, Field(le=20, description="The power.")] = 3
    gamma: Gamma = None
    coef0: Annotated[NonNegative, Field(description="The weight of the lower powers.")] = 0.0

    def resolved(self, rows: Matrix) -> Self:
        return replace(self, gamma=self.gamma or _default_gamma(rows))

    def gram(self, rows: Matrix) -> Gram:
        assert self.gamma is not None
        if is_sparse(rows):
            return PairwiseGram(rows, self._formula)
        largest = self.gamma * squared_norms(rows).max() + self.coef0
        fits_float32 = 1 / _FLOAT32_REACH < largest < _FLOAT32_REACH ** (1 / self.degree)
        return FactoredGram(rows, Factors(self._left, self._right, self._power, fits_float32))

    def _formula(self, x: Matrix, y: Matrix) -> Array:
        return self._power(self.gamma * dense(x @ y.T) + self.coef0)

    def _left(self, rows: Array) -> Array:
        return _extended(rows * np.sqrt(self.gamma or 1.0), self.coef0)

    def _right(self, rows: Array) -> Array:
        return _extended(rows * np.sqrt(self.gamma or 1.0), 1.0)

    def _power(self, base: Array) -> Array:
        result = base  # repeated products are many times faster than np.power
        for _ in range(self.degree - 1):
            result = result * base
        return result


@dataclass(frozen=True, kw_only=True)
class Rbf(Kernel):
    """exp(−gamma · ‖x − y‖²)."""

    type: Literal["rbf"] = "rbf"
    gamma: Gamma = None

    def resolved(self, rows: Matrix) -> Self:
        return replace(self, gamma=self.gamma or _default_gamma(rows))

    def gram(self, rows: Matrix) -> Gram:
        assert self.gamma is not None
        gamma, unit = self.gamma, np.sqrt(2.0) * np.sqrt(self.gamma)

        def formula(x: Matrix, y: Matrix) -> Array:
            with np.errstate(over="ignore"):
                return _exp_without_underflow(-gamma * squared_distances(x, y))

        if is_sparse(rows):
            return PairwiseGram(rows, formula)
        centre = rows.mean(axis=0)
        reach = gamma * float(squared_norms(rows - centre).max())
        if reach > _FLOAT64_REACH:
            return PairwiseGram(rows, formula)

        # With u = √(2γ)(x − centre), the exponent is u·v − ½‖u‖² − ½‖v‖².
        def left(x: Array) -> Array:
            u = (x - centre) * unit
            return _extended(u, -0.5 * np.vecdot(u, u), 1.0)

        def right(y: Array) -> Array:
            v = (y - centre) * unit
            return _extended(v, 1.0, -0.5 * np.vecdot(v, v))

        finish = _exp if -4 * reach > _LEAST_EXPONENT else _exp_without_underflow
        return FactoredGram(rows, Factors(left, right, finish, reach < _FLOAT32_REACH))


def _exp(tile: Array) -> Array:
    return np.exp(tile, out=tile)


def _exp_without_underflow(tile: Array) -> Array:
    """Subnormal numbers would slow this and the next product many times over."""
    return _exp(np.maximum(tile, _LEAST_EXPONENT, out=tile))
