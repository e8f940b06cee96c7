"""Probabilities from a model's evidence: a score a class, or a decision for each pair of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bunrui.numerics.arrays import Array

_MOST_CELLS = 2_000_000
_NEWTON_STEPS = 30
_LEAST_SLOPE = 1e-3
_PULL_TO_COMMON_SLOPE = 0.5


def softmax(logits: Array) -> Array:
    logits = logits.astype(float, copy=False)
    powers = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -700))
    return powers / powers.sum(axis=1, keepdims=True)


@dataclass(kw_only=True)
class Calibration:
    """softmax(slope · score + biases). Duels first become scores, each with a slope of its own."""

    slope: float = 1.0
    biases: Array | float = 0.0
    duel_slopes: Array | float = 3.0

    @classmethod
    def fit(
        cls, evidence: Array, targets: Array, frequencies: Array, may_be_unbiased: bool = False
    ) -> Self:
        """`frequencies` are the classes' shares of all rows, scored or not."""
        step = 1 + len(targets) * len(frequencies) // _MOST_CELLS
        evidence, targets = evidence[::step], targets[::step]
        duel_slopes = _duel_slopes(evidence, targets) if evidence.ndim == 3 else 0.0
        scores = _coupled(evidence, duel_slopes) if evidence.ndim == 3 else evidence
        slope, biases, loss = _fit_softmax(scores, targets, frequencies, np.log(frequencies))
        if may_be_unbiased and len(frequencies) > 2:
            # Each bias is one more thing to get wrong, so it must gain its share, as Akaike has it.
            *plain, own = _fit_softmax(scores, targets, frequencies, None)
            slope, biases = plain if own <= loss + len(frequencies) - 1 else (slope, biases)
        return cls(slope=slope, biases=biases, duel_slopes=duel_slopes)

    def scores(self, evidence: Array) -> Array:
        return _coupled(evidence, self.duel_slopes) if evidence.ndim == 3 else evidence

    def probabilities(self, evidence: Array) -> Array:
        scores = self.scores(evidence)
        return softmax(self.slope * (scores - scores.max(axis=1, keepdims=True)) + self.biases)


def agreeing(shares: Array, best: Array, weights: Array | None = None) -> Array:
    """Where other classes are likelier than the label, they and it share alike, label first."""
    weights = np.ones(shares.shape[1]) if weights is None else weights
    worth = shares * weights
    above = worth >= worth[np.arange(len(best)), best, None] * (1 - 1e-10)
    if len(rows := np.flatnonzero(above.sum(axis=1) > 1)):
        above = above[rows]
        level = (shares[rows] * above).sum(axis=1) / (above @ (1 / weights))
        shares[rows] = np.where(above, level[:, None] / weights, shares[rows])
        shares[rows, best[rows]] *= 1 + 1e-9
        shares[rows] /= shares[rows].sum(axis=1, keepdims=True)
    return shares


def _coupled(duels: Array, slopes: Array | float) -> Array:
    """log p, up to a constant, from p ∝ 1 / Σ odds of losing each duel (Price et al. 1995)."""
    losing = -slopes * duels  # a class's duel with itself is 0, and stands for the 1 in that sum
    worst = losing.max(axis=2)
    return -worst - np.log(np.exp(losing - worst[:, :, None]).sum(axis=2))


def _duel_slopes(duels: Array, targets: Array) -> Array:
    """A logistic slope for each pair, drawn towards that of all pairs together."""
    classes = duels.shape[1]
    row, rival = np.nonzero(targets[:, None] != np.arange(classes))
    margins, own = duels[row, targets[row], rival].astype(float), targets[row]
    pair = np.minimum(own, rival) * classes + np.maximum(own, rival)
    sure = 1 - 1 / (len(targets) + 2)

    def newton(group: Array, slopes: Array, pull: float) -> Array:
        prior = slopes.copy()
        for _ in range(10):
            won = 0.5 + 0.5 * np.tanh(slopes[group] * margins / 2)
            gradient = np.bincount(group, (sure - won) * margins, len(slopes))
            curvature = np.bincount(group, won * (1 - won) * margins**2, len(slopes))
            step = (gradient + pull * (prior - slopes)) / (curvature + pull)
            slopes = np.maximum(slopes + step.clip(-slopes / 2, slopes), _LEAST_SLOPE)
        return slopes

    common = newton(0 * pair, np.ones(1), 1e-3)[0]
    slopes = newton(pair, np.full(classes**2, common), _PULL_TO_COMMON_SLOPE).reshape(classes, -1)
    return np.triu(slopes) + np.triu(slopes, 1).T


def _fit_softmax(
    scores: Array, targets: Array, frequencies: Array, usual: Array | None
) -> tuple[Any, Any, float]:
    """Newton's method on the log loss, with Platt's softened targets so that it stays finite.

    Gives the slope, the biases and the loss. Few rows say little about the biases, so they are
    drawn towards the `usual`, and with None there are none.
    """
    size, classes = scores.shape
    scores = scores - scores.max(axis=1, keepdims=True)
    unit = float(-scores.mean()) or 1.0
    scores, counts = scores / unit, np.bincount(targets, minlength=classes)
    doubt = 2 / (size + 2)
    wanted = np.tile(doubt * frequencies, (size, 1))
    wanted[np.arange(size), targets] += 1 - doubt
    prior, pull = 0.0 if usual is None else usual, np.append(1e-6, np.where(counts > 0, 0.3, 1e3))
    if usual is None or classes > 200:  # too many to solve for
        pull[1:] = np.inf

    def loss(point: Array) -> tuple[float, Array]:
        shares = softmax(point[0] * scores + prior + point[1:])
        return float(pull.clip(max=1e3) @ point**2 / 2 - (wanted * np.log(shares)).sum()), shares

    point = np.append(1.0, np.zeros(classes))
    value, shares = loss(point)
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(scores, shares, wanted, point, pull)
        for _ in range(20):
            tried = np.append(max(point[0] - step[0], _LEAST_SLOPE), point[1:] - step[1:])
            lower, their_shares = loss(tried)
            if lower <= value:
                break
            step /= 2
        else:
            break
        gain, point, value, shares = value - lower, tried, lower, their_shares
        if gain < 1e-6 * size:
            break
    return float(point[0] / unit), prior + point[1:], value


def _newton_step(scores: Array, shares: Array, wanted: Array, point: Array, pull: Array) -> Array:
    centred, error = scores - np.vecdot(shares, scores)[:, None], shares - wanted
    gradient = np.append(np.vdot(error, scores), error.sum(axis=0)) + pull.clip(max=1e3) * point
    free = np.isfinite(pull)
    free[0] = point[0] > _LEAST_SLOPE or gradient[0] < 0
    hessian = np.diag(pull + np.append(np.vdot(shares, centred**2), shares.sum(axis=0)))
    if free[1]:
        hessian[0, 1:] = hessian[1:, 0] = (shares * centred).sum(axis=0)
        hessian[1:, 1:] -= shares.T @ shares
    step = np.zeros(len(point))
    step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
    return step
