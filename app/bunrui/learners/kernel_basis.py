"""Coordinates in a kernel's feature space, so that a linear method becomes a kernel method."""

from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field
from scipy.linalg import solve_triangular

from bunrui.kernels import Kernel
from bunrui.learners.task import Task
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.cholesky import pivoted_cholesky
from bunrui.numerics.threads import spread
from bunrui.predictors.kernel_map import KernelMap
from bunrui.schemas.fields import Count

_MOST_EXACT_ROWS = 4000
_COORDINATE_CELLS = 40_000_000

Landmarks: TypeAlias = Annotated[
    Annotated[Count, Field(le=6000)] | None,
    Field(description="Rows for Nyström's approximation. By default exact on small tables."),
]


def default_landmarks(size: int, views: int = 1) -> int:
    if size * views <= _MOST_EXACT_ROWS:
        return size
    return int(np.clip(_COORDINATE_CELLS // size, 200, _MOST_EXACT_ROWS // 2)) // views


class KernelBasis:
    """An orthonormal basis of the span of the landmarks: all rows, or a random sample of them."""

    def __init__(self, kernel: Kernel, task: Task, landmarks: int | None) -> None:
        self.kernel, self.origin, rows = task.bind(kernel)
        size, gram = rows.shape[0], self.kernel.gram(rows)
        self.landmarks = min(size, landmarks or default_landmarks(size))
        self.exact = self.landmarks == size
        chosen = np.sort(np.random.default_rng(task.seed).permutation(size)[: self.landmarks])
        self.factor, pivots = pivoted_cholesky(gram.block(chosen), 1e-12)
        self.vectors = rows[chosen[pivots]]
        self.coordinates = np.empty((size, len(pivots)))
        tile_of, everyone = gram.columns(chosen[pivots]), np.arange(size)

        def fill(part: slice) -> None:
            tile = tile_of(everyone[part]).T
            self.coordinates[part] = solve_triangular(self.factor, tile, lower=True).T
            task.progress(0.7 * part.stop / size)

        spread(fill, batches(size, len(pivots), 1 << 20))
        lost = self.kernel.diagonal(rows).sum() - np.vdot(self.coordinates, self.coordinates)
        self.outside = max(float(lost), 0.0)
        """The rows' sum of squares that the basis cannot express."""

    def linear_map(self, centre: Array, weights: Array, biases: Array | float = 0.0) -> KernelMap:
        """(coordinates − centre) · weights + biases, for new rows."""
        return KernelMap(
            kernel=self.kernel.describe(),
            origin=self.origin,
            vectors=self.vectors,
            weights=solve_triangular(self.factor, weights, lower=True, trans="T"),
            biases=biases - centre @ weights,
        )

    def facts(self) -> dict[str, Any]:
        return approximation(self.exact, self.landmarks)


def approximation(exact: bool, landmarks: int) -> dict[str, Any]:
    return {"approximation": None if exact else "nystrom", "landmarks": landmarks}
