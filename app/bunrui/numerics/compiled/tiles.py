"""Finishes float32 tiles of inner products into kernel values."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_FAST = {"contract", "reassoc", "nnan", "ninf", "nsz"}
_F = np.float32


@njit(inline="always")
def _exp(x: np.float32) -> np.float32:
    """Within 2e-7 for x from −70 to 1. Unlike the library's, it compiles to vector instructions."""
    x = max(x, _F(-70)) * _F(1.442695041)
    whole = np.floor(x + _F(0.5))
    f = x - whole
    upper = _F(5.550327e-2) + f * (_F(9.618438e-3) + f * (_F(1.339888e-3) + f * _F(1.535336e-4)))
    power = _F(1) + f * (_F(0.69314720) + f * (_F(0.24022648) + f * upper))
    return power * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)


@njit(cache=True, nogil=True, fastmath=_FAST - {"reassoc"})
def finish(values: Array, power: int) -> None:
    """In place: the exponential if `power` is 0, and else that power."""
    if power == 0:
        for j in range(len(values)):
            values[j] = _exp(values[j])
    elif power > 1:
        for j in range(len(values)):
            values[j] = values[j] ** power


@njit(cache=True, nogil=True, fastmath=_FAST)
def _row_sums(tile: Array, weights: Array, into: Array) -> None:
    for i in range(len(tile)):
        total = _F(0)
        for j in range(len(weights)):
            total += tile[i, j] * weights[j]
        into[i] = total


@njit(cache=True, nogil=True)
def weighted_sums(
    left: Array, rows: Array, right: Array, power: int, weights: Array, into: Array
) -> None:
    """into = finish(left[rows] @ right) @ weights, a cache-sized tile at a time."""
    step = max(128, (1 << 16) // right.shape[1])
    gathered, tile = np.empty((step, left.shape[1]), _F), np.empty((step, right.shape[1]), _F)
    for start in range(0, len(rows), step):
        size = min(step, len(rows) - start)
        for i in range(size):
            source = left[rows[start + i]]
            for f in range(len(source)):
                gathered[i, f] = source[f]
        np.dot(gathered[:size], right, tile[:size])
        finish(tile[:size].reshape(-1), power)
        _row_sums(tile[:size], weights, into[start : start + size])
