"""A trained multi-layer network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.network import Activation, Layers, forward
from bunrui.numerics.onnx_builder import Value
from bunrui.predictors.base import OnnxScores, Predictor
from bunrui.predictors.shapes import Floats, Sizes


@dataclass(kw_only=True, eq=False)
class Network(Predictor):
    """Scores are the logits under the softmax."""

    kind = "network"

    weights: list[Array]
    biases: list[Array]
    slopes: list[Array]
    activation: Activation

    @property
    def cost(self) -> int:
        return sum(weights.size for weights in self.weights)

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        layers = Layers(self.weights, self.biases, self.slopes)
        parts = batches(rows.shape[0], sum(len(biases) for biases in self.biases))
        logits = [forward(layers, self.activation, rows[part])[1][-1] for part in parts]
        return np.concatenate(logits), 1e-12

    def onnx(self, rows: Value) -> OnnxScores:
        sums = rows.affine(self.weights[0], self.biases[0])
        for weights, biases, slopes in zip(
            self.weights[1:], self.biases[1:], self.slopes, strict=True
        ):
            if self.activation == "prelu":
                sums = rows.graph.where(sums > 0.0, sums, sums * slopes) @ weights + biases
            else:
                sums = sums.then(self.activation.capitalize()) @ weights + biases
        return OnnxScores(sums, 1e-12)

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        super().check(state, sizes)
        units = ["width", *(f"layer {at}" for at in range(len(state["slopes"]))), "outputs"]
        for at, (weights, biases, _) in enumerate(
            zip(state["weights"], state["biases"], units[1:], strict=True)
        ):
            Floats(*units[at : at + 2]).check("weights", weights, sizes)
            Floats(units[at + 1]).check("biases", biases, sizes)
        for layer, slopes in zip(units[1:], state["slopes"], strict=False):
            Floats(layer).check("slopes", slopes, sizes)
