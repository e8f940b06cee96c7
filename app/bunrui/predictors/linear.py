"""Linear functions: one or several a class, or one an output."""

from dataclasses import dataclass

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, is_sparse
from bunrui.predictors.base import ROUNDING, Predictor


@dataclass(kw_only=True, eq=False)
class LinearScores(Predictor):
    """(x − origin) · weights + biases."""

    kind = "linear"

    weights: Array
    """Features × classes."""
    biases: Array
    origin: Array | None = None

    def __post_init__(self) -> None:
        self._largest_weights = np.abs(self.weights).max(axis=1, keepdims=True)
        self._largest_bias = np.abs(self.biases).max()

    @property
    def cost(self) -> int:
        return self.weights.size

    def slope(self, row: Array, first: int, second: int) -> Array:
        """Of the first class's score less the second's, at this row."""
        return self.weights[:, first] - self.weights[:, second]

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        biases = self.biases
        if self.origin is not None and is_sparse(rows):
            biases = biases - self.origin @ self.weights
        elif self.origin is not None:
            rows = rows - self.origin
        noise = ROUNDING * (abs(rows) @ self._largest_weights + self._largest_bias)
        return rows @ self.weights + biases, noise


def linear_map(centre: Array, axes: Array) -> LinearScores:
    return LinearScores(
        weights=np.ascontiguousarray(axes), biases=np.zeros(axes.shape[1]), origin=centre
    )


@dataclass(kw_only=True, eq=False)
class PiecewiseScores(LinearScores):
    """A class scores the largest of its linear functions."""

    kind = "piecewise"

    starts: Array
    """Each class's first column of `weights`."""

    def slope(self, row: Array, first: int, second: int) -> Array:
        pieces = np.split(super()._raw_scores(row[None])[0][0], self.starts[1:])
        return super().slope(
            row, *(int(self.starts[c] + pieces[c].argmax()) for c in (first, second))
        )

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        scores, noise = np.empty((rows.shape[0], len(self.starts))), np.empty((rows.shape[0], 1))
        for part in batches(len(scores), len(self.biases)):
            pieces, noise[part] = super()._raw_scores(rows[part])
            scores[part] = np.maximum.reduceat(pieces, self.starts, axis=1)
        return scores, noise
