"""Whether live answers are worse than validation promised, by more than the chance in both."""

import math
from typing import NamedTuple

import numpy as np

from bunrui.errors import quote
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Metrics

LEAST_ROWS = 30
_DEVIANCE = 9.0
"""Three standard errors, as the question is asked of several spans, and again every day."""
_TILTS = np.geomspace(1e-4, 1e4, 400)
_WRONG = np.array([0.0, 1.0])


class Decline(NamedTuple):
    deviance: float
    """Beyond what chance allows."""
    what: str


def decline(promised: Metrics, live: Array, costs: Array | None, weighted: bool) -> Decline | None:
    """The surest fall, if any. `live` is a confusion matrix, with a last row for other classes.

    Live rows have no weights, so of a `weighted` promise only the recalls can be compared.
    """
    if live.sum() < LEAST_ROWS:
        return None
    worth = _worth(promised)
    found = _recalls(promised, live, worth)
    if not weighted:
        found.append(
            _accuracy(promised, live, worth)
            if costs is None
            else _cost(promised, live, costs, worth)
        )
    return max((fall for fall in found if fall.deviance > 0), default=None)


def _worth(promised: Metrics) -> float:
    """What a validated row counts for, from the interval, which allows for groups and weights."""
    bound = max(promised.accuracy_interval, key=lambda end: abs(end - promised.accuracy))
    rows = 1.959964**2 * bound * (1 - bound) / (bound - promised.accuracy) ** 2
    return min(max(rows, 1) / promised.rows, 1)


def _accuracy(promised: Metrics, live: Array, worth: float) -> Decline:
    accuracy = live.trace() / live.sum()
    return Decline(
        _fall(promised.accuracy, worth * promised.rows, accuracy, live.sum()) - _DEVIANCE,
        f"accuracy is {accuracy:.1%}, against {promised.accuracy:.1%} in validation",
    )


def _cost(promised: Metrics, live: Array, costs: Array, worth: float) -> Decline:
    prices, cells = np.unique(np.append(costs, np.ones(len(costs))), return_inverse=True)
    before = np.bincount(cells[: costs.size], np.ravel(promised.confusion), len(prices))
    after = np.bincount(cells, live.ravel(), len(prices))
    return Decline(
        _rise(prices, worth * before, after) - _DEVIANCE,
        f"the cost is {prices @ after / after.sum():.3g} a row, against "
        f"{prices @ before / before.sum():.3g} in validation",
    )


def _recalls(promised: Metrics, live: Array, worth: float) -> list[Decline]:
    """Accuracy can hide the loss of a rare class. A loss that other classes make up for is none."""
    pairs = [
        (own, right / rows, rows)
        for own, right, rows in zip(
            promised.per_class, live.diagonal(), live.sum(axis=1), strict=False
        )
        if own.rows and rows
    ]
    net = sum(own.recall - recall for own, recall, _ in pairs)
    least = _DEVIANCE + 2 * math.log(max(len(pairs), 1))
    return [
        Decline(
            _fall(own.recall, worth * own.rows, recall, rows) - least,
            f"the recall of {quote(own.label)} is {recall:.1%}, against {own.recall:.1%} in "
            "validation",
        )
        for own, recall, rows in pairs
        if 0 < own.recall - recall < 2 * net
    ]


def _fall(before: float, before_rows: float, after: float, after_rows: float) -> float:
    right_and_wrong = np.array([[before, 1 - before], [after, 1 - after]])
    return _rise(_WRONG, before_rows * right_and_wrong[0], after_rows * right_and_wrong[1])


def _rise(values: Array, before: Array, after: Array) -> float:
    """The deviance of a rise in the mean, from each value's counts; a G-test for two values.

    A normal approximation would take one rare and costly mistake for a fall.
    """
    pooled = (before + after) / (before + after).sum()
    means = [values @ counts / counts.sum() for counts in (before, after)]
    if means[1] <= means[0] + 1e-12:
        return 0.0
    values, pooled, deviance = values[pooled > 0], pooled[pooled > 0], 0.0
    for counts, mean, side in zip((before, after), means, (-1, 1), strict=True):
        exponents = np.outer(side * _TILTS / np.ptp(values), values - mean) + np.log(pooled)
        deviance -= 2 * counts.sum() * np.logaddexp.reduce(exponents, axis=1).min()
    return float(deviance)
