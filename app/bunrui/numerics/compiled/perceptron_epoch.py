"""One pass of the perceptron rule. Rows are CSR arrays; dense rows come with no `indices`."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.rows import add_row, score_row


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
            if not amount * score_row(weights[0], values, columns) > 0:
                add_row(weights[0], values, columns, amount)
                add_row(lag[0], values, columns, amount * seen)
                mistakes += 1
        else:
            rival, rival_score = 1 if target == 0 else 0, -np.inf
            for other in range(len(weights)):
                score = score_row(weights[other], values, columns) if other != target else -np.inf
                if score > rival_score:
                    rival, rival_score = other, score
            if not score_row(weights[target], values, columns) > rival_score:
                add_row(weights[target], values, columns, rate)
                add_row(lag[target], values, columns, rate * seen)
                add_row(weights[rival], values, columns, -rate)
                add_row(lag[rival], values, columns, -rate * seen)
                mistakes += 1
        seen += 1
    return mistakes
