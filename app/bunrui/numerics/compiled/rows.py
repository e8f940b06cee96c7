"""One of the flat rows against weights that have their bias first. Dense rows have no `indices`.

Positions are unsigned and nothing is sliced: either would cost more than a short row's arithmetic.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

FAST = {"reassoc", "contract"}
_ONE = np.uint64(1)


@njit(inline="always")
def score_row(weights: Array, data: Array, indices: Array, indptr: Array, row: int) -> float:
    start, total = np.uint64(indptr[row]), 0.0
    size = np.uint64(indptr[row + 1]) - start
    if len(indices):
        for t in range(size):
            total += weights[np.uint64(indices[start + t]) + _ONE] * data[start + t]
    else:
        for t in range(size):
            total += weights[t + _ONE] * data[start + t]
    return weights[0] + total


@njit(inline="always")
def add_row(
    weights: Array, data: Array, indices: Array, indptr: Array, row: int, amount: float
) -> None:
    start = np.uint64(indptr[row])
    size = np.uint64(indptr[row + 1]) - start
    weights[0] += amount
    if len(indices):
        for t in range(size):
            weights[np.uint64(indices[start + t]) + _ONE] += amount * data[start + t]
    else:
        for t in range(size):
            weights[t + _ONE] += amount * data[start + t]
