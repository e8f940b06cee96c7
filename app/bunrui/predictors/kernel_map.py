"""Weighted sums of a kernel with stored rows."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.onnx_builder import Value
from bunrui.predictors.base import OnnxScores, Predictor, cost_of, is_one_product
from bunrui.predictors.onnx_kernels import as_constant, onnx_kernel, require_resolved
from bunrui.predictors.shapes import Floats, Rows


@dataclass(kw_only=True, eq=False)
class KernelMap(Predictor):
    """k(x − origin, vectors) · weights + biases."""

    kind = "kernel_map"

    kernel: dict[str, Any]
    origin: Annotated[Array | None, Floats("width")]
    vectors: Annotated[Matrix, Rows("vectors")]
    weights: Annotated[Array, Floats("vectors", "outputs")]
    biases: Annotated[Array, Floats("outputs")]

    def __post_init__(self) -> None:
        self._gram = parse_kernel(self.kernel).gram(self.vectors)

    @property
    def cost(self) -> int:
        return cost_of(self.vectors) + self.weights.size

    @property
    def is_quick(self) -> bool:
        return is_one_product(self.kernel)

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        scores = np.empty((rows.shape[0], len(self.biases)))
        for part in batches(len(scores), len(self.weights), 1 << 19, least=8):
            shifted = rows[part] if self.origin is None else dense(rows[part]) - self.origin
            scores[part] = self._gram.against(shifted) @ self.weights + self.biases
        return scores, 1e-9 * (1 + np.abs(scores).max(axis=1, keepdims=True))

    def onnx(self, rows: Value) -> OnnxScores:
        tile, level = onnx_kernel(self.kernel, rows.less(self.origin), as_constant(self.vectors))
        if rows.graph.is_single:
            some = self._gram.against(self.vectors[:: 1 + len(self.weights) // 48])
            require_resolved(some - level, self.weights, some @ self.weights)
        biases = self.biases + level * self.weights.sum(axis=0)
        return OnnxScores(tile @ self.weights + biases, 1e-9)
