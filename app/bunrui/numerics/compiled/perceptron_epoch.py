"""One pass of the perceptron rule. Rows are CSR arrays; dense rows come with no `indices`."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.rows import FAST, add_row, score_row


@njit(cache=True, nogil=True, fastmath=FAST)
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
    mistakes, only, only_lag = 0, weights[0], lag[0]
    for row in order:
        target, rate = targets[row], rates[targets[row]]
        if len(weights) == 1:
            amount = rate if target == 1 else -rate
            if not amount * score_row(only, data, indices, indptr, row) > 0:
                add_row(only, data, indices, indptr, row, amount)
                add_row(only_lag, data, indices, indptr, row, amount * seen)
                mistakes += 1
        else:
            rival, rival_score = 1 if target == 0 else 0, -np.inf
            for other in range(len(weights)):
                score = (
                    score_row(weights[other], data, indices, indptr, row)
                    if other != target
                    else -np.inf
                )
                if score > rival_score:
                    rival, rival_score = other, score
            if not score_row(weights[target], data, indices, indptr, row) > rival_score:
                add_row(weights[target], data, indices, indptr, row, rate)
                add_row(lag[target], data, indices, indptr, row, rate * seen)
                add_row(weights[rival], data, indices, indptr, row, -rate)
                add_row(lag[rival], data, indices, indptr, row, -rate * seen)
                mistakes += 1
        seen += 1
    return mistakes
