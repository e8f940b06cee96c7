"""Weighted sums of a Laplacian kernel under a learned metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, dense, squared_norms
from bunrui.numerics.onnx_builder import Value
from bunrui.numerics.threads import spread
from bunrui.predictors.base import OnnxScores, Predictor
from bunrui.predictors.shapes import Floats

# Under the root, it keeps the rounding of a squared distance near 0 from being magnified.
_BLUR = 1e-6
_FLOOR = 0.05


def lifted(placed: Array, left: bool) -> Array:
    """A left row times a right one is their squared distance."""
    norms, ones = squared_norms(placed)[:, None], np.ones((len(placed), 1), placed.dtype)
    return np.hstack([placed, norms, ones] if left else [-2 * placed, ones, norms + _BLUR])


def laplacian(left: Array, right: Array) -> tuple[Array, Array]:
    """exp(−distance) between lifted rows, and minus the distances."""
    apart = left @ right.T
    np.negative(np.sqrt(np.maximum(apart, _BLUR, out=apart), out=apart), out=apart)
    return np.exp(np.maximum(apart, -60)), apart


def log_shares(estimates: Any, floor: Any) -> Any:
    """The logs of estimates of the classes' shares, which are bent so as to stay above 0."""
    return np.log(estimates + np.sqrt(estimates * estimates + floor))


@dataclass(kw_only=True, eq=False)
class MetricKernel(Predictor):
    """The log of exp(−‖(x − origin) · metric − vectors‖) · weights + shares."""

    kind = "metric_kernel"

    origin: Annotated[Array, Floats("width")]
    metric: Annotated[Array, Floats("width", "axes")]
    vectors: Annotated[Array, Floats("vectors", "axes")]
    weights: Annotated[Array, Floats("vectors", "outputs")]
    shares: Annotated[Array, Floats("outputs")]

    @property
    def cost(self) -> int:
        return self.metric.size + self.vectors.size + self.weights.size + 100 * len(self.vectors)

    @cached_property
    def _right(self) -> Array:
        return lifted(self.vectors, left=False)

    @property
    def _floor(self) -> Array:
        return (2 * _FLOOR * self.shares) ** 2 + 1e-12

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        sums = np.empty((rows.shape[0], len(self.shares)))

        def fill(part: slice) -> None:
            placed = (dense(rows[part]) - self.origin) @ self.metric
            sums[part] = laplacian(lifted(placed, left=True), self._right)[0] @ self.weights

        spread(fill, batches(len(sums), len(self.vectors), 1 << 16, least=16))
        return log_shares(sums + self.shares, self._floor), 1e-8

    def onnx(self, rows: Value) -> OnnxScores:
        placed = rows.less(self.origin) @ self.metric
        squares = (placed * placed).sum() + placed @ (-2 * self.vectors.T) + self._right[:, -1]
        estimates = (squares.then("Max", _BLUR).then("Sqrt") * -1.0).then(
            "Exp"
        ) @ self.weights + self.shares
        bent = estimates.then("Abs") + (estimates * estimates + self._floor).then("Sqrt")
        # The same as adding a negative estimate to the root, which would cancel in float32.
        bent = rows.graph.where(estimates < 0.0, rows.graph.value(self._floor) / bent, bent)
        return OnnxScores(bent.then("Log"), 1e-8)
