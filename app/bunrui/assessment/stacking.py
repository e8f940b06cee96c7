"""Weights under which a sum of several models' scores has the least log loss."""

from typing import NamedTuple

import numpy as np

from bunrui.numerics.arrays import Array


class Stacked(NamedTuple):
    weights: Array
    loss: Array
    """The mean log loss."""
    curvature: Array


def laid_out(scores: list[Array], targets: Array) -> Array:
    """Models × classes × rows, each score less that of its row's true class."""
    stacked = np.array([own.T for own in scores], np.float32)
    stacked -= stacked[:, targets, np.arange(len(targets))][:, None]
    return stacked.clip(-1e15, 1e15, out=stacked)


def stack(scores: Array, weights: Array, ridge: float, steps: int) -> Stacked:
    """Newton's method from `weights`, which it keeps above 0, for several problems side by side.

    `scores` is problems × models × classes × rows. A little doubt in each label keeps the weights
    finite where no row is wrong.
    """
    problems, models, classes, size = scores.shape
    flat, aims = scores.reshape(problems, models, -1), scores.mean(axis=2).sum(axis=2) / (size + 2)
    for step in range(steps + 1):
        logits = (weights[:, None].astype(np.float32) @ flat).reshape(problems, classes, size)
        logits -= (top := logits.max(axis=1, keepdims=True))
        shares = np.exp(np.maximum(logits, -60, out=logits), out=logits)
        shares /= (totals := shares.sum(axis=1, keepdims=True))
        weighted = scores * shares[:, None]
        means = weighted.sum(axis=2)
        curvature = (
            weighted.reshape(flat.shape) @ flat.mT
            - means @ means.mT
            + (ridge + 1e-2) * np.eye(models)
        )
        if step < steps:
            gradient = means.sum(axis=2) - aims + ridge * weights
            # A weight that has all but reached 0, and is still falling, is left there.
            free = (gradient < 0) | (weights > 0.02 * weights.max(axis=1, keepdims=True))
            system = np.where(free[:, None] & free[:, :, None], curvature, np.eye(models))
            change = np.linalg.solve(system, (gradient * free)[..., None])[..., 0]
            weights = np.clip(
                weights - change, weights / 4, weights + 1 + weights.sum(1, keepdims=True)
            )
    losses = (np.log(totals) + top).sum(axis=(1, 2), dtype=float) - np.vecdot(aims, weights)
    return Stacked(weights, losses / size, curvature)


def temperatures(scores: Array) -> tuple[Array, Array]:
    """For each model alone, its best weight and its log loss under that."""
    units = np.sqrt(np.square(scores).mean(axis=(1, 2))) + 1e-30
    found = stack((scores / units[:, None, None])[:, None], np.full((len(scores), 1), 1.5), 0.0, 6)
    return found.weights[:, 0] / units, found.loss
