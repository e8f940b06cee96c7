"""Minimises Σ weight · log loss + ‖W‖² / 2C by limited-memory BFGS. Two classes need one column."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve, get_blas_funcs

from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse
from bunrui.numerics.threads import spread

_MEMORY = 6
_MOST_WHITENED_FEATURES = 1200
_WORK_FOR_FLOAT32 = 1_000_000


class SoftmaxRegression:
    """`weights` has the biases as its last row. Each `solve` starts from the one before."""

    def __init__(self, rows: Matrix, targets: Array, row_weights: Array, biases: Array) -> None:
        (size, width), outputs = rows.shape, len(biases)
        small = rows.size * outputs < _WORK_FOR_FLOAT32 or max(rows.max(), -rows.min()) > 1e4
        self.dtype: Any = np.float64 if small else np.float32
        # Centred, a dense column far from zero is no longer a near copy of the bias.
        self.centre = np.zeros(width) if is_sparse(rows) else rows.mean(axis=0)
        step = -(-size // 2) if is_sparse(rows) else max(256, (1 << 19) // max(width, 4 * outputs))
        self.parts = [
            (self._lifted(rows[part]), targets[part], row_weights[part].astype(self.dtype))
            for part in batches(size, 1, size if small else step)
        ]
        self.weights: Array = np.zeros((width + 1, outputs), self.dtype)
        self.weights[-1] = biases
        self.penalised: Array = np.append(np.ones(width), 0).astype(self.dtype)[:, None]
        self.total = float(row_weights.sum())
        self.curvature: Any = None
        if not is_sparse(rows) and width <= _MOST_WHITENED_FEATURES:
            some = self.parts[:: 1 + size * width**2 // 10**10]
            sums = sum(spread(lambda part: (part[0].T @ part[0]).astype(float), some))
            self.curvature = sums * (0.2 / outputs * self.total / sum(len(p[1]) for p in some))

    def _lifted(self, rows: Matrix) -> Matrix:
        ones = np.ones((rows.shape[0], 1), self.dtype)
        if is_sparse(rows):
            return sparse.hstack([rows.astype(self.dtype), sparse.csr_array(ones)], "csr")
        return np.concatenate([rows - self.centre, ones], axis=1, dtype=self.dtype)

    def _loss(self, weights: Array, cost: float) -> tuple[float, Array]:
        def of(part: tuple[Matrix, Array, Array]) -> tuple[float, Array]:
            rows, targets, row_weights = part
            scores = dense(rows @ weights)
            if scores.shape[1] == 1:
                losses = np.logaddexp(0, scores[:, 0] * (1 - 2 * targets).astype(self.dtype))
                errors = 0.5 + 0.5 * np.tanh(scores / 2) - targets[:, None].astype(self.dtype)
            else:
                scores -= scores.max(axis=1, keepdims=True)
                own = np.arange(len(targets)), targets
                losses, errors = -scores[own], np.exp(scores.clip(-40, out=scores), out=scores)
                losses += np.log(totals := errors.sum(axis=1))
                errors /= totals[:, None]
                errors[own] -= 1
            errors *= row_weights[:, None]
            return float(losses.astype(float) @ row_weights), rows.T @ errors

        gradient = weights * (self.penalised / cost)
        value = float(np.vdot(gradient, weights)) / 2
        for loss, slope in spread(of, self.parts):
            value, gradient = value + loss, np.add(gradient, slope, out=gradient)
        return value, gradient

    def _preconditioner(self, cost: float) -> Callable[[Array], Array]:
        if self.curvature is None:
            return lambda gradient: gradient
        ridge = self.penalised[:, 0] / cost + 1e-5 * self.curvature.diagonal() + 1e-12
        factor = cho_factor(self.curvature + np.diag(ridge), check_finite=False)
        inverse = cho_solve(factor, np.eye(len(ridge)), check_finite=False).astype(self.dtype)
        return inverse.__matmul__

    def solve(
        self, cost: float, tolerance: float, go_on: Callable[[int], bool]
    ) -> tuple[list[float], bool]:
        """The objective at each step, and whether three steps gained under `tolerance` of it."""
        (value, gradient), scaled = self._loss(self.weights, cost), self._preconditioner(cost)
        values, memory = [value], deque[tuple[Array, Array, float]](maxlen=_MEMORY)
        while go_on(len(values) - 1):
            direction = _direction(gradient, memory, scaled)
            fall, length = float(np.vdot(gradient, direction)), 1.0
            if not memory and fall > value:
                length = value / fall
            for _ in range(30):
                weights = self.weights - (step := length * direction)
                lower, slope = self._loss(weights, cost)
                if lower <= value - 1e-4 * length * fall:
                    break
                length /= 3
            else:
                return values, True  # at the limit of its precision
            if (bend := float(np.vdot(step, change := gradient - slope))) > 0:
                memory.append((step, change, bend))
            self.weights, value, gradient = weights, lower, slope
            values.append(value)
            if values[max(len(values) - 4, 0)] - value <= tolerance * value and len(values) > 3:
                return values, True
        return values, False


def _direction(
    gradient: Array, memory: deque[tuple[Array, Array, float]], scaled: Callable[[Array], Array]
) -> Array:
    """The two loops of Nocedal (1980)."""
    axpy, direction, shares = get_blas_funcs("axpy", (gradient,)), gradient.copy(), []
    for step, change, bend in reversed(memory):
        shares.append(float(np.vdot(step, direction)) / bend)
        axpy(change.ravel(), direction.ravel(), a=-shares[-1])
    direction = scaled(direction)
    if memory:
        _, change, bend = memory[-1]
        direction *= bend / (float(np.vdot(change, scaled(change))) or 1.0)
    for (step, change, bend), share in zip(memory, reversed(shares), strict=True):
        axpy(step.ravel(), direction.ravel(), a=share - float(np.vdot(change, direction)) / bend)
    return direction
