"""Manhattan distances, several times faster than SciPy's."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, nogil=True)
def add_manhattan(x: Array, y: Array, columns: Array, distances: Array) -> None:
    """`columns` is room for four features of a block of y, so the inner loop runs along memory."""
    width, zero = y.shape[1], y.dtype.type(0)
    for start in range(0, len(y), columns.shape[1]):
        size, first = np.uint64(min(columns.shape[1], len(y) - start)), np.uint64(start)
        for f in range(0, width, 4):
            for j in range(size):
                for g in range(4):
                    columns[g, j] = y[first + j, np.uint64(f + g)] if f + g < width else zero
            for i in range(len(x)):
                a = x[i, f]
                b = x[i, f + 1] if f + 1 < width else zero
                c = x[i, f + 2] if f + 2 < width else zero
                d = x[i, f + 3] if f + 3 < width else zero
                for j in range(size):
                    pair = abs(a - columns[0, j]) + abs(b - columns[1, j])
                    other = abs(c - columns[2, j]) + abs(d - columns[3, j])
                    distances[i, first + j] += pair + other
