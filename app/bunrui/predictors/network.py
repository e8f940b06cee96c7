"""A trained multi-layer network."""

from dataclasses import dataclass

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.network import Activation, Layers, forward
from bunrui.predictors.base import Predictor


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
