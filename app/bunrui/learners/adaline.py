from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, Task, linear_machine, thinned
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse
from bunrui.schemas.fields import Count, Positive

_UNCORRELATED = 1e-9
_NARROW = 2000
_EPOCHS_BETWEEN_CHECKS = 10


@dataclass(kw_only=True, eq=False, repr=False)
class Adaline(Classifier):
    """Batch gradient descent on the squared error from labels of ±1."""

    learning_rate: Annotated[
        Positive | None,
        Field(description="By default 1 / the error's largest curvature, which cannot diverge."),
    ] = None
    max_epochs: Annotated[Count, Field(description="The most steps, each over all rows.")] = 10_000
    class_weight: ClassWeight = None

    def learn(self, task: Task) -> Fitted:
        error = _SquaredError(task.rows, task.signs(), task.row_weights(self.class_weight))
        steepest = error.largest_curvature()
        rate = self.learning_rate or 1 / steepest
        weights, losses = np.zeros_like(error.pull), []
        with np.errstate(all="ignore"):
            for epoch in range(self.max_epochs + 1):
                gradient = error.curvature_times(weights) - error.pull
                losses.append(error.at_zero + float(np.vdot(weights, gradient - error.pull)) / 2)
                if not losses[-1] <= losses[max(epoch - 1, 0)] + 1e-9 * error.at_zero:
                    raise InputError(
                        f"Training diverged at learning_rate {rate:g}; on these rows it must be "
                        f"under {2 / steepest:.3g}.",
                        code="diverged",
                    )
                if epoch % _EPOCHS_BETWEEN_CHECKS == 0:
                    task.progress(epoch / self.max_epochs)
                    if error.is_least(gradient):
                        break
                if epoch < self.max_epochs:
                    weights -= rate * gradient
        predictor, facts = linear_machine(weights.T)
        history = [{"epoch": at, "loss": loss} for at, loss in thinned(list(enumerate(losses)))]
        facts |= {"epochs": len(losses) - 1, "history": history}
        return Fitted(predictor, facts, {"learning_rate": rate}, error.is_least(gradient))


class _SquaredError:
    """½Σ weight · (wᵀx − y)², with x₀ = 1 and a column of w for each column of y."""

    def __init__(self, rows: Matrix, signs: Array, row_weights: Array) -> None:
        self.rows, self.row_weights = rows, row_weights[:, None]
        self.pull = self._summed(signs)
        self.at_zero = float(row_weights.sum()) * signs.shape[1] / 2
        self.means = rows.T @ row_weights / row_weights.sum()
        if is_sparse(rows):
            squares = rows.power(2).T @ row_weights - row_weights.sum() * self.means**2
        else:
            squares = sum(
                row_weights[p] @ (rows[p] - self.means) ** 2 for p in batches(*rows.shape)
            )
        sizes = np.sqrt(np.append(row_weights.sum(), squares.clip(0)) * row_weights.sum())
        self.sizes = np.where(
            sizes > 1e-13 * np.abs(np.append(0, self.means)) * sizes[0], sizes, np.inf
        )
        self.curvature_times: Callable[[Array], Array] = lambda w: self._summed(rows @ w[1:] + w[0])
        if rows.shape[1] < min(_NARROW, rows.shape[0]):
            self.curvature_times = self._curvature().__matmul__  # an epoch then visits no row

    def _summed(self, values: Array) -> Array:
        values = values * self.row_weights
        return np.vstack([values.sum(axis=0), self.rows.T @ values])

    def _curvature(self) -> Array:
        curvature = np.zeros((self.rows.shape[1] + 1,) * 2)
        for part in batches(*self.rows.shape):
            lifted = np.insert(dense(self.rows[part]), 0, 1, axis=1) * np.sqrt(
                self.row_weights[part]
            )
            curvature += lifted.T @ lifted
        return curvature

    def largest_curvature(self) -> float:
        """By the power method. A step is safe if this is even half of the true value."""
        vector, size = np.random.default_rng(0).normal(size=(len(self.pull), 1)), 1.0
        for _ in range(60):
            vector = self.curvature_times(vector)
            size = float(np.abs(vector).max())
            vector /= size
        return float(np.vdot(vector, self.curvature_times(vector)) / np.vdot(vector, vector))

    def is_least(self, gradient: Array) -> bool:
        """Whether the errors have no mean and no correlation with any column."""
        centred = gradient - np.outer(np.append(0, self.means), gradient[0])
        return bool((np.abs(centred) <= _UNCORRELATED * self.sizes[:, None]).all())
