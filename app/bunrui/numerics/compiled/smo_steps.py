"""SMO's inner loop on one working set.

Each search packs a position into the low bits of its value and takes an integer maximum, which
compiles to vector instructions where a running argmax would not.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_POSITION = (1 << 12) - 1  # so a working set holds at most 4,096 rows
_MAGNITUDE = (1 << 63) - 1
_BARRED = 1e300
_LEAST_CURVATURE = 1e-12


@njit(inline="always")
def _key(value: float, position: int) -> int:
    bits = np.float64(value).view(np.int64)
    ordered = bits ^ ((bits >> 63) & _MAGNITUDE)
    return (ordered & ~_POSITION) | position  # type: ignore[return-value]


@njit(cache=True, nogil=True, error_model="numpy")
def optimise_pairs(
    block: Array,
    beta: Array,
    gradient: Array,
    lower: Array,
    upper: Array,
    tolerance: float,
    max_steps: int,
) -> int:
    """Move pairs of `beta`, in place, until no pair violates optimality by `tolerance`.

    Pairs are chosen by the second-order rule of Fan, Chen and Lin (2005). Returns the steps taken.
    """
    size = len(beta)
    diagonal = np.empty(size)
    cannot_rise = np.empty(size)
    cannot_fall = np.empty(size)
    highest = -_MAGNITUDE
    for t in range(size):
        diagonal[t] = block[t, t]
        cannot_rise[t] = 0.0 if beta[t] < upper[t] else _BARRED
        cannot_fall[t] = 0.0 if beta[t] > lower[t] else _BARRED
        highest = max(highest, _key(gradient[t] - cannot_rise[t], t))

    for taken in range(max_steps):
        i = highest & _POSITION
        row_i, top, own = block[i], gradient[i] - cannot_rise[i], diagonal[i]
        best = 0
        violators = 0
        for t in range(size):
            slope = max(top - gradient[t] - cannot_fall[t], 0.0)
            curvature = max(own + diagonal[t] - 2.0 * row_i[t], _LEAST_CURVATURE)
            best = max(best, _key(slope * slope / curvature, t))
            violators += slope >= tolerance
        if violators == 0:
            return taken

        j = best & _POSITION
        row_j = block[j]
        curvature = max(own + diagonal[j] - 2.0 * row_i[j], _LEAST_CURVATURE)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((top - gradient[j]) / curvature, room_i, room_j)
        # Land on a bound exactly, or rounding would leave a support vector of weight 1e-17.
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for moved in (i, j):
            cannot_rise[moved] = 0.0 if beta[moved] < upper[moved] else _BARRED
            cannot_fall[moved] = 0.0 if beta[moved] > lower[moved] else _BARRED

        highest = -_MAGNITUDE
        for t in range(size):
            gradient[t] -= step * (np.float64(row_i[t]) - np.float64(row_j[t]))
            highest = max(highest, _key(gradient[t] - cannot_rise[t], t))
    return max_steps
