from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field, StrictBool

from bunrui.errors import InputError, count
from bunrui.learners.base import Classifier
from bunrui.learners.task import ClassWeight, Fitted, RandomState, Task, linear_machine, thinned
from bunrui.numerics.arrays import Array, flat_rows, sparse_if_mostly_zero
from bunrui.schemas.fields import Count, Moderate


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
        for epoch, order in enumerate(self._orders(size)):
            mistakes.append(correct(order, weights, lag, epoch * size))
            if mistakes[-1] == 0:
                break
            task.progress((epoch + 1) / self.max_epochs)
        else:
            weights -= lag / (self.max_epochs * size)

        predictor, facts = linear_machine(weights)
        history = [{"epoch": at, "mistakes": made} for at, made in enumerate(mistakes, 1)]
        facts |= {"updates": sum(mistakes), "epochs": len(mistakes), "history": thinned(history)}
        return Fitted(predictor, facts, converged=mistakes[-1] == 0)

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
