"""The kernel of a finite set of frequencies."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.kernels.base import Kernel
from bunrui.kernels.gram import FactoredGram, Factors, Gram, PairwiseGram
from bunrui.kernels.vector import Gamma, default_gamma
from bunrui.numerics.arrays import Array, Matrix, dense, is_sparse
from bunrui.numerics.distances import squared_distances
from bunrui.schemas.fields import Count, Moderate, Seed

_MAX_CELLS = 50_000_000


@dataclass(frozen=True, kw_only=True)
class Fourier(Kernel):
    """The mean of cos(ωᵀ(x − y)) over frequencies ω. Drawn at random, they approach rbf."""

    type: Literal["fourier"] = "fourier"
    frequencies: Annotated[
        Annotated[Count, Field(le=10_000)] | Annotated[list[list[Moderate]], Field(min_length=1)],
        Field(description="Vectors, or how many to draw from a normal of variance 2 · gamma."),
    ] = 256
    gamma: Gamma = None
    seed: Annotated[Seed | None, Field(description="By default the request's.")] = None

    def resolved(self, rows: Matrix, seed: int) -> Self:
        width = rows.shape[1]
        if not isinstance(self.frequencies, int):
            if set(map(len, self.frequencies)) != {width}:
                detail = f"Each of frequencies needs {width:,} values, one a feature."
                raise InputError(detail, code="wrong_width")
            return self
        if self.frequencies * width > _MAX_CELLS:
            detail = f"frequencies × features may be at most {_MAX_CELLS:,}; use rbf."
            raise InputError(detail, code="too_large")
        seed = seed if self.seed is None else self.seed
        return replace(self, gamma=self.gamma or default_gamma(rows), seed=seed)

    def omega(self, width: int) -> Array:
        """Features × frequencies."""
        if not isinstance(self.frequencies, int):
            return np.array(self.frequencies, float).T
        # Stored models draw these again, and NumPy freezes only RandomState's stream.
        random = np.random.RandomState(self.seed)
        return random.normal(0, np.sqrt(2 * (self.gamma or 1)), (width, self.frequencies))

    def _features(self, rows: Matrix) -> Callable[[Matrix], Array]:
        omega = self.omega(rows.shape[1])
        anchor = None if is_sparse(rows) else rows[0].copy()

        def features(x: Matrix) -> Array:
            angles = (x if anchor is None else dense(x) - anchor) @ omega
            return np.hstack([np.cos(angles), np.sin(angles)]) / np.sqrt(omega.shape[1])

        return features

    def gram(self, rows: Matrix) -> Gram:
        features = self._features(rows)
        if is_sparse(rows):
            return PairwiseGram(rows, lambda x, y: features(x) @ features(y).T)
        return FactoredGram(rows, Factors(features, features, lambda tile: tile, 1, 1e-5))

    def diagonal(self, rows: Matrix) -> Array:
        return np.ones(rows.shape[0])

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        features = self._features(rows)
        theirs = features(rows)
        return lambda queries: squared_distances(features(queries), theirs)
