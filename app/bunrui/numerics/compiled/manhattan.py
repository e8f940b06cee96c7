"""Manhattan distances, several times faster than SciPy's."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_COLUMNS = 512


@njit(cache=True, nogil=True)
def manhattan_tile(x: Array, columns: Array) -> Array:
    """`columns` is features × rows, so that the inner loop runs along memory."""
    width, size = columns.shape
    distances = np.zeros((len(x), size), x.dtype)
    for start in range(0, size, _COLUMNS):
        for i in range(len(x)):
            into = distances[i, start : start + _COLUMNS]
            for f in range(0, width - 3, 4):
                a, b, c, d = x[i, f], x[i, f + 1], x[i, f + 2], x[i, f + 3]
                p, q = columns[f, start:], columns[f + 1, start:]
                r, s = columns[f + 2, start:], columns[f + 3, start:]
                for j in range(len(into)):
                    into[j] += abs(a - p[j]) + abs(b - q[j]) + (abs(c - r[j]) + abs(d - s[j]))
            for f in range(width - width % 4, width):
                a, p = x[i, f], columns[f, start:]
                for j in range(len(into)):
                    into[j] += abs(a - p[j])
    return distances
