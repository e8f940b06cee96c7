"""A natural cubic spline of one input."""

from dataclasses import dataclass

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.splines import spline_kernel
from bunrui.predictors.base import Predictor


@dataclass(kw_only=True, eq=False)
class Spline(Predictor):
    kind = "spline"

    low: float
    span: float
    knots: Array
    """On [0, 1], which stands for low to low + span."""
    weights: Array
    line: Array

    @property
    def cost(self) -> int:
        return 20 * len(self.knots) + self.weights.size

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        x = (dense(rows)[:, 0] - self.low) / self.span
        parts = batches(len(x), len(self.knots))
        curve = np.concatenate([spline_kernel(x[p], self.knots) @ self.weights for p in parts])
        return curve + self.line[0] + x[:, None] * self.line[1], 0.0
