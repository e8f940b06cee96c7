"""Kernels on vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field

from bunrui.kernels.base import Kernel
from bunrui.kernels.gaussian import GaussianGram, suits_panels, usual_row
from bunrui.kernels.gram import FactoredGram, Factors, Gram, PairwiseGram
from bunrui.numerics.arrays import (
    CACHE_CELLS,
    Array,
    Matrix,
    batches,
    dense,
    is_sparse,
    like,
    overall_variance,
    squared_norms,
)
from bunrui.numerics.distances import manhattan_distances, squared_distances
from bunrui.numerics.neighbours import EuclideanSearch, MappedSearch, NeighbourSearch, TileSearch
from bunrui.schemas.fields import Count, NonNegative, Positive

Gamma: TypeAlias = Annotated[
    Positive | None, Field(description="The default is 1 / (features × variance of the cells).")
]

# A product's rounding error is its largest term times the type's precision. These bounds on that
# term keep a kernel value's error near 1e-4 in float32 and 1e-10 in float64.
_FLOAT32_REACH = 1e3
_FLOAT64_REACH = 1e6
_FLOAT32_ERROR = 1e-6
_LEAST_EXPONENT = -70.0


def default_gamma(rows: Matrix) -> float:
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

    def diagonal(self, rows: Matrix) -> Array:
        return squared_norms(rows)

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        return lambda queries: squared_distances(like(queries, rows), rows)

    def search(self, rows: Matrix) -> NeighbourSearch:
        return EuclideanSearch(rows)


@dataclass(frozen=True, kw_only=True)
class Polynomial(Kernel):
    """(gamma · xᵀy + coef0) ^ degree."""

    type: Literal["polynomial"] = "polynomial"
    degree: Annotated[Count, Field(le=20, description="The power.")] = 3
    gamma: Gamma = None
    coef0: Annotated[NonNegative, Field(description="The weight of the lower powers.")] = 0.0

    def resolved(self, rows: Matrix, seed: int) -> Self:
        return replace(self, gamma=self.gamma or default_gamma(rows))

    def gram(self, rows: Matrix) -> Gram:
        assert self.gamma is not None
        if is_sparse(rows):
            return PairwiseGram(rows, self._formula)
        largest = self.gamma * squared_norms(rows).max() + self.coef0
        fits_float32 = 1 / _FLOAT32_REACH < largest < _FLOAT32_REACH ** (1 / self.degree)
        error = _FLOAT32_ERROR * self.degree * largest**self.degree if fits_float32 else np.inf
        return FactoredGram(rows, Factors(self._left, self._right, self._power, self.degree, error))

    def diagonal(self, rows: Matrix) -> Array:
        with np.errstate(over="ignore"):  # the Gram matrix refuses it
            return self._power((self.gamma or 1.0) * squared_norms(rows) + self.coef0)

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        """With lifted rows of lengths r and s: (rᵈ − sᵈ)² + 2((rs)ᵈ − (u·v)ᵈ), each factored."""
        gamma = self.gamma or 1.0
        s = np.sqrt(gamma * squared_norms(rows) + self.coef0)

        def power_gap(a: Array, b: Array, gap: Array) -> Array:
            return gap * sum(a**i * b ** (self.degree - 1 - i) for i in range(self.degree))

        def distances(queries: Matrix) -> Array:
            r = np.sqrt(gamma * squared_norms(queries) + self.coef0)[:, None]
            apart = gamma * squared_distances(like(queries, rows), rows)
            turned = np.maximum(apart - (r - s) ** 2, 0) / 2
            squared = power_gap(r, s, r - s) ** 2 + 2 * power_gap(r * s, r * s - turned, turned)
            return np.maximum(squared, 0)

        return distances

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
class _Decaying(Kernel):
    """exp(−gamma · some distance)."""

    gamma: Gamma = None

    def diagonal(self, rows: Matrix) -> Array:
        return np.ones(rows.shape[0])

    def _in_feature_space(self, distances: Array) -> Array:
        return -2 * np.expm1(-(self.gamma or 1.0) * distances)


@dataclass(frozen=True, kw_only=True)
class Laplacian(_Decaying):
    """exp(−gamma · ‖x − y‖₁)."""

    type: Literal["laplacian"] = "laplacian"
    gamma: Annotated[
        Positive | None,
        Field(description="The default is 1 / (features × deviation of the cells)."),
    ] = None

    def resolved(self, rows: Matrix, seed: int) -> Self:
        return replace(self, gamma=self.gamma or (default_gamma(rows) / rows.shape[1]) ** 0.5)

    def gram(self, rows: Matrix) -> Gram:
        gamma = self.gamma or 1.0
        small = not is_sparse(rows) and gamma * np.abs(rows).max() < 100 and 1e-30 < gamma < 1e30
        return PairwiseGram(
            rows, lambda x, y: _exp_without_underflow(-gamma * manhattan_distances(x, y)), small
        )

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        return lambda queries: self._in_feature_space(manhattan_distances(queries, rows))

    def search(self, rows: Matrix) -> NeighbourSearch:
        nearest = TileSearch(rows.shape[0], lambda queries: manhattan_distances(queries, rows))
        return MappedSearch(nearest, lambda distance: np.sqrt(self._in_feature_space(distance)))


@dataclass(frozen=True, kw_only=True)
class Rbf(_Decaying):
    """exp(−gamma · ‖x − y‖²)."""

    type: Literal["rbf"] = "rbf"

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        return lambda queries: self._in_feature_space(squared_distances(like(queries, rows), rows))

    def search(self, rows: Matrix) -> NeighbourSearch:
        nearest = EuclideanSearch(rows)
        return MappedSearch(nearest, lambda distance: np.sqrt(self._in_feature_space(distance**2)))

    def resolved(self, rows: Matrix, seed: int) -> Self:
        return replace(self, gamma=self.gamma or default_gamma(rows))

    def gram(self, rows: Matrix) -> Gram:
        assert self.gamma is not None
        gamma, unit = self.gamma, np.sqrt(2.0) * np.sqrt(self.gamma)

        def formula(x: Matrix, y: Matrix) -> Array:
            with np.errstate(over="ignore"):
                return _exp_without_underflow(-gamma * squared_distances(x, y))

        if is_sparse(rows):
            return PairwiseGram(rows, formula)
        centre, parts = usual_row(rows), batches(len(rows), rows.shape[1], CACHE_CELLS)
        reach = gamma * max(float(squared_norms(rows[part] - centre).max()) for part in parts)
        if reach > _FLOAT64_REACH:
            return PairwiseGram(rows, formula)

        # With u = √(2γ)(x − centre), the exponent is u·v − ½‖u‖² − ½‖v‖².
        def lifted(x: Array, own: int) -> Array:
            whole = np.empty((len(x), len(centre) + 2))
            u = np.subtract(x, centre, out=whole[:, :-2])
            u *= unit
            whole[:, -2:], whole[:, own] = 1.0, -0.5 * np.vecdot(u, u)
            return whole

        finish = _exp if -4 * reach > _LEAST_EXPONENT else _exp_without_underflow
        error = _FLOAT32_ERROR * (1 + reach) if reach < _FLOAT32_REACH else np.inf
        factors = Factors(partial(lifted, own=-2), partial(lifted, own=-1), finish, 0, error)
        if error < np.inf and suits_panels(rows, centre):
            return GaussianGram(rows, factors, centre, unit)
        return FactoredGram(rows, factors)


def _exp(tile: Array) -> Array:
    return np.exp(tile, out=tile)


def _exp_without_underflow(tile: Array) -> Array:
    """Subnormal numbers would slow this and the next product many times over."""
    return _exp(np.maximum(tile, _LEAST_EXPONENT, out=tile))
