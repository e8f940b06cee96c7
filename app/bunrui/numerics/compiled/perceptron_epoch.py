"""One pass of the perceptron rule. Rows are CSR arrays; dense rows come with no `indices`."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, fastmath={"reassoc", "contract"})
def _score(weights: Array, values: Array, columns: Array) -> float:
    total = 0.0
    if len(columns):
        for t in range(len(values)):
            total += weights[1 + columns[t]] * values[t]
    else:
        for t in range(len(values)):
            total += weights[1 + t] * values[t]
    return weights[0] + total


@njit(cache=True)
def _add(weights: Array, values: Array, columns: Array, amount: float) -> None:
    weights[0] += amount
    if len(columns):
        for t in range(len(values)):
            weights[1 + columns[t]] += amount * values[t]
    else:
        for t in range(len(values)):
            weights[1 + t] += amount * values[t]


@njit(cache=True, nogil=True)
def run_epoch(
    data: Array,
    indices: Array,
    indptr: Array,
    targets: Array,
    rates: Array,
    order: Array,
    weights: Array,
    lag: Array,
    seen: int,
) -> int:
    """Update `weights` in place and return the number of mistakes.

    `weights` has one row for two classes, else one a class. `lag` sums each update times the rows
    `seen` before it, so the average over all rows seen is weights − lag / seen.
    """
    mistakes = 0
    for row in order:
        values = data[indptr[row] : indptr[row + 1]]
        columns = indices[indptr[row] : indptr[row + 1]]
        target, rate = targets[row], rates[targets[row]]
        if len(weights) == 1:
            amount = rate if target == 1 else -rate
            if not amount * _score(weights[0], values, columns) > 0:
                _add(weights[0], values, columns, amount)
                _add(lag[0], values, columns, amount * seen)
                mistakes += 1
        else:
            rival, rival_score = 1 if target == 0 else 0, -np.inf
            for other in range(len(weights)):
                score = _score(weights[other], values, columns) if other != target else -np.inf
                if score > rival_score:
                    rival, rival_score = other, score
            if not _score(weights[target], values, columns) > rival_score:
                _add(weights[target], values, columns, rate)
                _add(lag[target], values, columns, rate * seen)
                _add(weights[rival], values, columns, -rate)
                _add(lag[rival], values, columns, -rate * seen)
                mistakes += 1
        seen += 1
    return mistakes
