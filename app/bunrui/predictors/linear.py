"""One linear function a class."""

from dataclasses import dataclass

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, is_sparse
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

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        biases = self.biases
        if self.origin is not None and is_sparse(rows):
            biases = biases - self.origin @ self.weights
        elif self.origin is not None:
            rows = rows - self.origin
        noise = ROUNDING * (abs(rows) @ self._largest_weights + self._largest_bias)
        return rows @ self.weights + biases, noise
