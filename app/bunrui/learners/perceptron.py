from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from bunrui.errors import InputError, count
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task, linear_machine, thinned
from bunrui.numerics.arrays import CACHE_CELLS, Array, batches, flat_rows, sparse_if_mostly_zero
from bunrui.schemas.fields import Count, Moderate

_MOST_TEXTBOOK_ROWS = 10_000
_SETTLED = 0.02


@dataclass(kw_only=True, eq=False, repr=False)
class Perceptron(Classifier):
    """A linear machine that corrects its weights after each mistake."""

    takes_weights = False

    learning_rate: Annotated[Moderate, Field(gt=0, description="The size of a correction.")] = 1.0
    max_epochs: Annotated[Count, Field(description="The most passes over the rows.")] = 200
    initial_weights: Annotated[
        list[Moderate] | list[list[Moderate]] | None,
        Field(description="Bias first. One list for two classes, else one a class. Default zeros."),
    ] = None
    shuffle: Annotated[StrictBool, Field(description="Reorder the rows for each epoch.")] = True
    class_weight: ClassWeight = None
    random_state: RandomState = 0

    def learn(self, task: Task) -> Fitted:
        weights = self._starting_weights(task)
        lag, correct, size = np.zeros_like(weights), self._corrector(task), len(task.targets)
        mistakes: list[int] = []
        watch, converged = _Settling(task), False

        def averaged() -> Array:
            return weights - lag / (len(mistakes) * size)

        for epoch, order in enumerate(self._orders(size), 1):
            mistakes.append(correct(order, weights, lag, (epoch - 1) * size))
            if converged := mistakes[-1] == 0 or watch.has_settled(averaged, epoch):
                break
            task.progress(epoch / self.max_epochs)

        predictor, facts = linear_machine(averaged() if mistakes[-1] else weights)
        history = [{"epoch": at, "mistakes": made} for at, made in enumerate(mistakes, 1)]
        facts |= {"updates": sum(mistakes), "epochs": len(mistakes), "history": thinned(history)}
        return Fitted(predictor, facts, converged=converged)

    def updates(self, task: Task) -> Iterator[tuple[int, Array]]:
        """The corrections that `learn` makes: each mistaken row, and the weights after it."""
        weights, correct = self._starting_weights(task), self._corrector(task)
        lag = np.zeros_like(weights)
        for order in self._orders(len(task.targets)):
            clean = True
            for row in order[:, None]:
                if correct(row, weights, lag, 0):
                    clean = False
                    yield int(row[0]), weights.copy()
            if clean:
                return

    def _orders(self, size: int) -> Iterator[Array]:
        random, order = np.random.default_rng(self.random_state), np.arange(size)
        for _ in range(self.max_epochs):
            if self.shuffle:
                random.shuffle(order)
            yield order

    def _corrector(self, task: Task) -> Callable[[Array, Array, Array, int], int]:
        from bunrui.numerics.compiled.perceptron_epoch import run_epoch

        rates = self.learning_rate * task.class_weights(self.class_weight)
        rows = flat_rows(sparse_if_mostly_zero(task.rows))
        return partial(run_epoch, *rows, task.targets.astype(np.int64), rates)

    def _starting_weights(self, task: Task) -> Array:
        classes, width = len(task.classes), task.rows.shape[1] + 1
        shape = (1 if classes == 2 else classes, width)
        if self.initial_weights is None:
            return np.zeros(shape)
        given = np.atleast_2d(np.array(self.initial_weights, dtype=object))
        if given.shape != shape or isinstance(given[0, 0], list):
            raise InputError(
                f"initial_weights needs {count(shape[0], 'list')} of {width} numbers: "
                "the bias, then one weight a feature.",
                code="wrong_width",
            )
        return given.astype(float)


class _Settling:
    """On a large table, whether doubling the epochs left the averaged weights' answers alone."""

    def __init__(self, task: Task) -> None:
        self._rows, self._size = task.rows, len(task.targets)
        self._answers: Array | None = None
        # Counted against the smaller classes, so that a rare one is not overlooked.
        self._most_changes = _SETTLED * (self._size - np.bincount(task.targets).max())

    def has_settled(self, averaged: Callable[[], Array], epoch: int) -> bool:
        if self._size <= _MOST_TEXTBOOK_ROWS or epoch.bit_count() > 1:
            return False
        before, self._answers = self._answers, self._answers_of(averaged())
        return before is not None and bool((before != self._answers).sum() <= self._most_changes)

    def _answers_of(self, weights: Array) -> Array:
        if len(weights) == 1:
            return self._rows @ weights[0, 1:] > -weights[0, 0]
        parts, slopes = batches(self._size, len(weights), CACHE_CELLS), weights[:, 1:].T.copy()
        scores = (self._rows[part] @ slopes + weights[:, 0] for part in parts)
        return np.concatenate([each.argmax(axis=1) for each in scores])
