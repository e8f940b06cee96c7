"""A feed-forward network with a softmax output: its forward pass, gradients and optimiser."""

from collections.abc import Sequence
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
    layers: Layers, activation: Activation, rows: Matrix, masks: Sequence[Array] = ()
) -> tuple[list[Matrix], list[Array]]:
    """Each layer's input, and each layer's sums before activation; the last are the logits.

    `masks` multiply the hidden layers' outputs, for dropout.
    """
    inputs, sums = [rows], [rows @ layers.weights[0] + layers.biases[0]]
    for depth, slopes in enumerate(layers.slopes):
        inputs.append(_activate(activation, sums[-1], slopes))
        if masks:
            inputs[-1] *= masks[depth]
        sums.append(inputs[-1] @ layers.weights[depth + 1] + layers.biases[depth + 1])
    return inputs, sums


def row_losses(logits: Array, targets: Array) -> Array:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(targets)), targets]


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
    masks: Sequence[Array] = (),
) -> float:
    """Write the loss's gradient into `gradients`, and return the loss."""
    inputs, sums = forward(layers, activation, rows, masks)
    loss, delta = cross_entropy(sums[-1], targets, row_weights)
    for depth in reversed(range(len(inputs))):
        gradients.weights[depth][:] = inputs[depth].T @ delta
        gradients.biases[depth][:] = delta.sum(axis=0)
        if depth == 0:
            break
        delta = delta @ layers.weights[depth].T
        if masks:
            delta *= masks[depth - 1]
        below, slopes = sums[depth - 1], layers.slopes[depth - 1]
        if activation == "prelu":
            gradients.slopes[depth - 1][:] = (delta * np.minimum(below, 0)).sum(axis=0)
        delta *= _derivative(activation, below, slopes)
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


def _derivative(activation: Activation, sums: Array, slopes: Array) -> Array:
    match activation:
        case "relu":
            return sums > 0
        case "prelu":
            return np.where(sums > 0, 1, slopes)
        case "sigmoid":
            return 0.25 - 0.25 * np.tanh(0.5 * sums) ** 2
        case "tanh":
            return 1 - np.tanh(sums) ** 2


class Adam:
    """Kingma and Ba's optimiser, which also keeps a running average of the parameters.

    The average is over about the last eighth of the steps. It does what a falling rate would,
    with no need to know the end beforehand.
    """

    def __init__(self, parameters: Array, learning_rate: float, decay: float = 0.0) -> None:
        self.parameters, self.learning_rate, self.steps = parameters, learning_rate, 0
        self.mean, self.mean_square = np.zeros_like(parameters), np.zeros_like(parameters)
        self.average, self.decay = parameters.copy(), decay

    def step(self, gradient: Array) -> None:
        from bunrui.numerics.compiled.adam import adam_step

        self.steps += 1
        rate = self.learning_rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        shares = rate, 1 - self.learning_rate * self.decay, 8 / (self.steps + 7)
        arrays = self.parameters, gradient, self.mean, self.mean_square, self.average
        adam_step(*(array.reshape(-1) for array in arrays), np.array(shares, gradient.dtype))
