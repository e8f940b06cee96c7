"""A feed-forward network with a softmax output: its forward pass, gradients and optimiser."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from bunrui.numerics.arrays import Array, Matrix

Activation = Literal["relu", "prelu", "sigmoid", "tanh"]


@dataclass
class Layers:
    weights: list[Array]
    biases: list[Array]
    slopes: list[Array]
    """Each hidden unit's slope below zero; only `prelu` uses them."""

    @classmethod
    def viewing(cls, flat: Array, sizes: list[int]) -> Self:
        """Layers that share one vector's memory, weights first, so Adam updates it in one go."""
        shapes = [*pairwise(sizes), *[(n,) for n in sizes[1:]], *[(n,) for n in sizes[1:-1]]]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        parts = zip(np.split(flat, ends[:-1]), shapes, strict=True)
        views, depth = [part.reshape(shape) for part, shape in parts], len(sizes) - 1
        return cls(views[:depth], views[depth : 2 * depth], views[2 * depth :])


def parameter_count(sizes: list[int]) -> int:
    return sum(a * b for a, b in pairwise(sizes)) + sum(sizes[1:]) + sum(sizes[1:-1])


def initial_parameters(
    sizes: list[int], activation: Activation, random: np.random.Generator, dtype: DTypeLike
) -> Array:
    """Glorot's uniform start."""
    flat = np.empty(parameter_count(sizes), dtype)
    layers = Layers.viewing(flat, sizes)
    for weights, biases in zip(layers.weights, layers.biases, strict=True):
        bound = np.sqrt((24 if activation == "sigmoid" else 6) / sum(weights.shape))
        weights[:] = random.uniform(-bound, bound, weights.shape)
        biases[:] = random.uniform(-bound, bound, biases.shape)
    for slopes in layers.slopes:
        slopes[:] = 0.25
    return flat


def forward(
    layers: Layers, activation: Activation, rows: Matrix
) -> tuple[list[Matrix], list[Array]]:
    """Each layer's input, and each layer's sums before activation; the last are the logits."""
    inputs, sums = [rows], [rows @ layers.weights[0] + layers.biases[0]]
    for weights, biases, slopes in zip(
        layers.weights[1:], layers.biases[1:], layers.slopes, strict=True
    ):
        inputs.append(_activate(activation, sums[-1], slopes))
        sums.append(inputs[-1] @ weights + biases)
    return inputs, sums


def cross_entropy(logits: Array, targets: Array, row_weights: Array) -> tuple[float, Array]:
    """The weighted mean loss, and its gradient with respect to the logits."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    gradient = np.exp(shifted)
    totals = gradient.sum(axis=1)
    own = np.arange(len(targets)), targets
    loss = row_weights @ (np.log(totals) - shifted[own]) / len(targets)
    gradient /= totals[:, None]
    gradient[own] -= 1
    gradient *= row_weights[:, None] / len(targets)
    return float(loss), gradient


def backpropagate(
    layers: Layers,
    activation: Activation,
    rows: Matrix,
    targets: Array,
    row_weights: Array,
    gradients: Layers,
) -> float:
    """Write the loss's gradient into `gradients`, and return the loss."""
    inputs, sums = forward(layers, activation, rows)
    loss, delta = cross_entropy(sums[-1], targets, row_weights)
    for depth in reversed(range(len(inputs))):
        gradients.weights[depth][:] = inputs[depth].T @ delta
        gradients.biases[depth][:] = delta.sum(axis=0)
        if depth == 0:
            break
        delta = delta @ layers.weights[depth].T
        below, slopes = sums[depth - 1], layers.slopes[depth - 1]
        if activation == "prelu":
            gradients.slopes[depth - 1][:] = (delta * np.minimum(below, 0)).sum(axis=0)
        delta *= _derivative(activation, below, inputs[depth], slopes)
    return loss


def _activate(activation: Activation, sums: Array, slopes: Array) -> Array:
    match activation:
        case "relu":
            return np.maximum(sums, 0)
        case "prelu":
            return np.maximum(sums, 0) + slopes * np.minimum(sums, 0)
        case "sigmoid":
            return 0.5 + 0.5 * np.tanh(0.5 * sums)  # the logistic function, without overflow
        case "tanh":
            return np.tanh(sums)


def _derivative(activation: Activation, sums: Array, outputs: Array, slopes: Array) -> Array:
    match activation:
        case "relu":
            return sums > 0
        case "prelu":
            return np.where(sums > 0, 1, slopes)
        case "sigmoid":
            return outputs * (1 - outputs)
        case "tanh":
            return 1 - outputs * outputs


class Adam:
    """Kingma and Ba's optimiser, with their constants."""

    def __init__(self, parameters: Array, learning_rate: float) -> None:
        self.parameters, self.learning_rate, self.steps = parameters, learning_rate, 0
        self.mean, self.mean_square = np.zeros_like(parameters), np.zeros_like(parameters)

    def step(self, gradient: Array) -> None:
        self.steps += 1
        self.mean += 0.1 * (gradient - self.mean)
        self.mean_square += 0.001 * (gradient * gradient - self.mean_square)
        rate = self.learning_rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.parameters -= rate * self.mean / (np.sqrt(self.mean_square) + 1e-8)
