"""An estimator's probabilities, calibrated on held-out rows when they are first asked for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bunrui.errors import InputError
from bunrui.kernels.items import hashes
from bunrui.learners.task import Fitted, Task
from bunrui.numerics.arrays import Array, Matrix
from bunrui.numerics.calibration import Calibration, agreeing
from bunrui.numerics.weights import in_proportion
from bunrui.predictors.base import Predictor

_MOST_COPIED_CELLS, _WATCHED_ROWS = 20_000, 32
_FOLDS, _MOST_ROWS_FOR_FOLDS = 5, 5000
_MOST_COPIES = 10
"""With more of each row on average, new rows will repeat them too, so they need not stay apart."""


@dataclass(frozen=True)
class _Pending:
    learn: Callable[[Task], Fitted]
    favours_some_classes: Callable[[bool], bool]
    task: Task
    watched: Array


class Probabilities:
    """Until then it holds the training rows: a copy if they are few, and otherwise the caller's."""

    def __init__(self, state: _Pending | Calibration | InputError) -> None:
        self._state = state

    @classmethod
    def later(
        cls, learn: Callable[[Task], Fitted], favours: Callable[[bool], bool], task: Task
    ) -> "Probabilities":
        if isinstance(task.rows, np.ndarray) and task.rows.size <= _MOST_COPIED_CELLS:
            return cls(_Pending(learn, favours, replace(task, rows=task.rows.copy()), np.empty(0)))
        return cls(_Pending(learn, favours, task, _watched(task.rows).copy()))

    def of(self, predictor: Predictor, rows: Matrix) -> Array:
        """The class with the largest score has the largest probability."""
        scores, evidence = predictor.assess(rows)
        return agreeing(self._calibration().probabilities(evidence), scores.argmax(axis=1))

    def _calibration(self) -> Calibration:
        if isinstance(state := self._state, _Pending):
            if state.watched.size and not np.array_equal(
                state.watched, _watched(state.task.rows), equal_nan=True
            ):
                state = InputError(
                    "The training rows were changed before predict_proba had calibrated on them; "
                    "fit on a copy, or call predict_proba first."
                )
            else:
                state = _calibrated(state)
            self._state = state
        if isinstance(state, InputError):
            raise InputError(state.detail)
        return state

    def __reduce__(self) -> tuple[Any, ...]:
        """Calibrates first, so that a pickle holds no rows that the method does not need."""
        with suppress(InputError):
            self._calibration()
        return type(self), (self._state,)

    def __deepcopy__(self, _: object) -> "Probabilities":
        return type(self)(self._state)


def _watched(rows: Matrix) -> Array:
    """Only a dense array can still be the caller's own."""
    if not isinstance(rows, np.ndarray):
        return np.empty(0)
    return rows[:: 1 + len(rows) // _WATCHED_ROWS]


def _calibrated(pending: _Pending) -> Calibration:
    """As the server does it: on five folds, or on a fifth of a large table."""
    task = replace(pending.task, full_report=False, final_size=len(pending.task.targets))
    everything = np.arange(len(task.targets))
    try:
        evidence, held = _scored(pending.learn, task, _splits(task))
    except ValueError:  # too few rows to hold any out; Platt's softened targets keep it modest
        evidence, held = _scored(pending.learn, task, [(everything, everything)])
    often = in_proportion(None if task.weights is None else task.weights[held], len(held))
    totals = np.bincount(task.targets, task.weights)
    favours = pending.favours_some_classes(bool(totals.max() > 1.25 * totals.min()))
    found = Calibration.fit(
        evidence[often], task.targets[held[often]], totals / totals.sum(), not favours
    )
    # Without the biases, the classes are as common as the fit took them to be.
    return replace(found, biases=0.0) if favours else found


def _splits(task: Task) -> list[tuple[Array, Array]]:
    """By the rows' content, so that their order decides nothing and copies stay together."""
    keys, targets = hashes(task.rows), task.targets
    distinct, groups = np.unique(keys, return_inverse=True)
    if len(keys) > _MOST_COPIES * len(distinct):
        groups = np.argsort(np.lexsort((targets, keys)))
    strata = np.zeros(groups.max() + 1, np.intp)
    np.maximum.at(strata, groups, targets)
    folds = (np.argsort(np.argsort(strata, kind="stable")) % _FOLDS)[groups]
    # Every fit needs every class, so one that lies in a single fold always trains.
    lone = np.bincount(np.unique(targets * _FOLDS + folds) // _FOLDS) < 2
    folds[np.isin(groups, groups[lone[targets]])] = -1
    if len(np.unique(targets[folds >= 0])) < 2:
        raise InputError("There are too few rows for folds.")
    used = np.unique(folds[folds >= 0])[: 1 if len(keys) > _MOST_ROWS_FOR_FOLDS else _FOLDS]
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in used]


def _scored(
    learn: Callable[[Task], Fitted], task: Task, splits: list[tuple[Array, Array]]
) -> tuple[Array, Array]:
    """The held-out rows' evidence, and their positions."""
    parts = [
        learn(task.part(fit)).predictor.assess(task.rows[held], roughly=True)[1]
        for fit, held in splits
    ]
    return np.concatenate(parts), np.concatenate([held for _, held in splits])
