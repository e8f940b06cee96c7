"""Newton's method for the linear SVM, on a hinge whose corner is rounded less and less.

With many rows of few features it needs a few passes where coordinate descent needs hundreds. The
rounded hinge's slopes are feasible dual variables, so the true duality gap still says when to stop.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, dense

_MOST_STEPS = 100
_THINNING = 8
_NARROWING, _NARROWEST = 4, 1e-7


@dataclass(frozen=True)
class Hinge:
    """½‖w‖² + Σ cost · max(0, 1 − sign · score), where the weights have their bias first."""

    rows: Matrix
    signs: Array
    costs: Array

    def margins(self, weights: Array) -> Array:
        return self.signs * (self.rows @ weights[1:] + weights[0])

    def weights_of(self, alphas: Array) -> Array:
        signed = alphas * self.signs
        return np.append(signed.sum(), signed @ self.rows)

    def primal(self, weights: Array, shortfalls: Array) -> float:
        return float(self.costs @ np.maximum(shortfalls, 0) + weights @ weights / 2)


def dual(alphas: Array, their_weights: Array) -> float:
    return float(alphas.sum() - their_weights @ their_weights / 2)


@dataclass
class Estimate:
    weights: Array
    alphas: Array
    primal: float = np.inf
    dual: float = 0.0
    corner: float = 1.0
    """How far inside the margin the hinge is rounded."""
    passes: int = 0

    def is_within(self, tolerance: float) -> bool:
        return self.dual >= (1 - tolerance) * self.primal


def newton(
    hinge: Hinge, tolerance: float, most_passes: int, progress: Callable[[int], None]
) -> Estimate:
    """The best primal and the best dual point met. They may fall short of `tolerance`."""
    size, width = hinge.rows.shape
    best = Estimate(np.zeros(width + 1), np.zeros(size))
    if size > _THINNING * max(2000, 50 * width):
        # Start from the solution for a sample. Sorted or periodic rows would defeat a stride.
        some = np.sort(np.random.default_rng(0).integers(size, size=size // _THINNING))
        sample = Hinge(hinge.rows[some], hinge.signs[some], _THINNING * hinge.costs[some])
        start = newton(sample, max(tolerance, 1e-3), most_passes, lambda _: progress(0))
        best.weights, best.corner = start.weights, start.corner
    weights, corner = best.weights, best.corner
    shortfalls = 1 - hinge.margins(weights)
    while True:
        alphas = hinge.costs * (shortfalls / corner).clip(0, 1)
        pull, primal = hinge.weights_of(alphas), hinge.primal(weights, shortfalls)
        if primal < best.primal:
            best.weights, best.primal, best.corner = weights, primal, corner
        if (bound := dual(alphas, pull)) > best.dual:
            best.alphas, best.dual = alphas, bound
        progress(best.passes)
        if best.is_within(tolerance) or best.passes >= min(most_passes, _MOST_STEPS):
            return best
        # The gap is ½‖descent‖², which steps close, plus what the rounding costs.
        descent, curved = pull - weights, np.flatnonzero((shortfalls > 0) & (shortfalls < corner))
        rounding = (hinge.costs[curved] - alphas[curved]) @ shortfalls[curved]
        bend = _bend(hinge, curved) / corner
        step = _solved(bend, descent)
        if rounding > max(tolerance * primal / 2, descent @ step):
            # Narrow the corner, and step as if the rows in it stayed there, as most of them do.
            inside = Hinge(hinge.rows[curved], hinge.signs[curved], hinge.costs[curved])
            more = (_NARROWING - 1) * inside.weights_of(alphas[curved])
            corner, step = corner / _NARROWING, _solved(_NARROWING * bend, descent + more)
        if corner < _NARROWEST or not np.isfinite(step).all():
            return best
        gains = hinge.margins(step)
        length = _best_length(hinge.costs, shortfalls, gains, corner, weights, step)
        weights, shortfalls = weights + length * step, shortfalls - length * gains
        best.passes += 1


def _bend(hinge: Hinge, curved: Array) -> Array:
    """Σ cost · xxᵀ over those rows, with x₀ = 1."""
    width = hinge.rows.shape[1] + 1
    total = np.zeros((width, width))
    for part in batches(len(curved), width, CACHE_CELLS, least=256):
        rows = np.ones((part.stop - part.start, width))
        rows[:, 1:] = dense(hinge.rows[curved[part]])
        rows *= np.sqrt(hinge.costs[curved[part], None])
        total += rows.T @ rows
    return total


def _solved(bend: Array, descent: Array) -> Array:
    """The ridge keeps collinear columns of large numbers from rounding the penalty away."""
    return np.linalg.solve(bend + np.diag(1 + 1e-13 * bend.diagonal()), descent)


def _best_length(
    costs: Array, shortfalls: Array, gains: Array, corner: float, weights: Array, step: Array
) -> float:
    """The share of the step, up to all of it, at which the rounded objective is least."""
    before, after = ((ends / corner).clip(0, 1) for ends in (shortfalls, shortfalls - gains))
    pulls, moving = costs * gains, np.flatnonzero(before != after)
    at_first = weights @ step - pulls @ before
    pulls, before = pulls[moving], before[moving]
    starts, speeds = shortfalls[moving] / corner, gains[moving] / corner

    def slope(length: float) -> float:
        change = (starts - length * speeds).clip(0, 1) - before
        return float(at_first + length * (step @ step) - pulls @ change)

    if not at_first < 0:
        return 0.0
    return brentq(slope, 0, 1, xtol=1e-300, rtol=0.01, disp=False) if slope(1) > 0 else 1.0
