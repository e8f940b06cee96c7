"""The probability that two Markov chains read the same labels from start to stop.

A chain is: the labels of the states it may start in, which come first; each state's chance of
stopping; and for each step, sorted by what it reads: that, its (source, target), and its chance.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_PRECISION = 1e-11


@njit(cache=True)
def _chain(flat: tuple[Array, ...], item: int) -> tuple[Array, Array, Array, Array, Array]:
    a, z = flat[0][item], flat[0][item + 1]
    steps = slice(a[2], z[2])
    return (
        flat[1][a[0] : z[0]],
        flat[2][a[1] : z[1]],
        flat[3][steps],
        flat[4][steps],
        flat[5][steps],
    )


@njit(cache=True)
def _joint_steps(x: tuple[Array, ...], y: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    """The pairs of steps that read the same, grouped by the pair of states that they leave."""
    lows, highs = np.empty(len(x[2]), np.int64), np.empty(len(x[2]), np.int64)
    width, low, high = len(y[1]), 0, 0
    ends = np.zeros(len(x[1]) * width + 1, np.int64)
    for a in range(len(lows)):
        while low < len(y[2]) and y[2][low] < x[2][a]:
            low += 1
        while high < len(y[2]) and y[2][high] <= x[2][a]:
            high += 1
        lows[a], highs[a] = low, high
        for b in range(low, high):
            ends[x[3][a, 0] * width + y[3][b, 0] + 1] += 1
    for pair in range(1, len(ends)):
        ends[pair] += ends[pair - 1]
    targets, chances = np.empty(ends[-1], np.uint32), np.empty(ends[-1])
    for a in range(len(lows)):
        for b in range(lows[a], highs[a]):
            source = x[3][a, 0] * width + y[3][b, 0]
            targets[ends[source]] = x[3][a, 1] * width + y[3][b, 1]
            chances[ends[source]] = x[4][a] * y[4][b]
            ends[source] += 1
    return ends[:-1], targets, chances


@njit(cache=True, nogil=True)
def matching_walks(
    ours: tuple[Array, ...], row: int, theirs: tuple[Array, ...], columns: Array
) -> Array:
    x, values = _chain(ours, row), np.empty(len(columns))
    for at in range(len(columns)):
        y = _chain(theirs, columns[at])
        ends, targets, chances = _joint_steps(x, y)
        both_stop, agree = np.empty(len(ends)), np.empty(len(ends))  # from each pair onwards
        moving, size, least, width = np.empty(len(ends), np.int64), 0, np.inf, len(y[1])
        for a in range(len(x[1])):
            for b in range(width):
                pair = a * width + b
                both_stop[pair] = agree[pair] = x[1][a] * y[1][b]
                least, moving[size] = min(least, agree[pair]), pair
                size += ends[pair] > (ends[pair - 1] if pair else 0)
        change = 1.0
        while change > _PRECISION * least:  # Gauss-Seidel, rising to the solution
            change, step = 0.0, 0
            for pair in moving[:size]:
                total = both_stop[pair]
                while step < ends[pair]:
                    total += chances[step] * agree[targets[step]]
                    step += 1
                change = max(change, total - agree[pair])
                agree[pair] = total
        total = 0.0
        for a in range(len(x[0])):
            for b in range(len(y[0])):
                total += agree[a * width + b] * (x[0][a] == y[0][b])
        values[at] = total / (len(x[0]) * len(y[0]))
    return values
