"""A natural cubic spline of one input."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.splines import spline_kernel
from bunrui.predictors.base import Predictor
from bunrui.predictors.shapes import Floats, Sizes, require


@dataclass(kw_only=True, eq=False)
class Spline(Predictor):
    kind = "spline"

    low: float
    span: float
    knots: Annotated[Array, Floats("knots")]
    """On [0, 1], which stands for low to low + span."""
    weights: Annotated[Array, Floats("knots", "outputs")]
    line: Annotated[Array, Floats(2, "outputs")]

    @property
    def cost(self) -> int:
        return 20 * len(self.knots) + self.weights.size

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        x = (dense(rows)[:, 0] - self.low) / self.span
        parts = batches(len(x), len(self.knots))
        curve = np.concatenate([spline_kernel(x[p], self.knots) @ self.weights for p in parts])
        return curve + self.line[0] + x[:, None] * self.line[1], 0.0

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        super().check(state, sizes)
        require(sizes["width"] == 1, "a spline takes one column")
        Floats(2).check("the range", np.array([state["low"], state["span"]]), sizes)
