"""Weighted sums of a kernel with stored rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.predictors.base import Predictor, cost_of


@dataclass(kw_only=True, eq=False)
class KernelMap(Predictor):
    """k(x − origin, vectors) · weights + biases."""

    kind = "kernel_map"
    matrices = ("vectors",)

    kernel: dict[str, Any]
    origin: Array | None
    vectors: Matrix
    weights: Array
    biases: Array

    def __post_init__(self) -> None:
        self._gram = parse_kernel(self.kernel).gram(self.vectors)

    @property
    def cost(self) -> int:
        return cost_of(self.vectors, self.kernel) + self.weights.size

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        scores = np.empty((rows.shape[0], len(self.biases)))
        for part in batches(len(scores), len(self.weights), 1 << 19, least=8):
            shifted = rows[part] if self.origin is None else dense(rows[part]) - self.origin
            scores[part] = self._gram.against(shifted) @ self.weights + self.biases
        return scores, 1e-9 * (1 + np.abs(scores).max(axis=1, keepdims=True))
