"""SMO's inner loop on one working set, in the precision of its kernel block.

Each search packs a position into the low bits of its value and takes an integer maximum, which
compiles to vector instructions where a running argmax would not.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload

from bunrui.numerics.arrays import Array

_POSITION = (1 << 10) - 1  # so a working set holds at most 1,024 rows
_LEAST_CURVATURE = 1e-12


def _key(value: Any, position: int) -> Any:
    """An integer of the value's width that sorts as the value does. Compiled code only."""


@overload(_key, inline="always")
def _typed_key(value: Any, position: Any) -> Any:
    real, whole = (np.float32, np.int32) if value == types.float32 else (np.float64, np.int64)
    sign, magnitude = np.iinfo(whole).bits - 1, np.iinfo(whole).max

    def key(value: Any, position: Any) -> Any:
        bits: Any = real(value).view(whole)
        return whole(((bits ^ ((bits >> sign) & magnitude)) & ~_POSITION) | position)

    return key


@njit(cache=True, nogil=True, error_model="numpy")
def optimise_pairs(
    block: Array,
    beta: Array,
    slopes: Array,
    lower: Array,
    upper: Array,
    tolerance: float,
    max_steps: int,
) -> tuple[int, float]:
    """Move pairs of `beta`, in place, until no pair violates optimality by `tolerance`.

    `slopes` is the gradient at the start, best given as its distance from the bias. Pairs are
    chosen by the second-order rule of Fan, Chen and Lin (2005). Returns the steps taken, and what
    they added to the dual objective.
    """
    real, size = block.dtype.type, len(beta)
    zero, barred, least, enough = real(0), real(np.inf), real(_LEAST_CURVATURE), real(tolerance)
    gradient, diagonal = slopes.astype(block.dtype), np.empty(size, block.dtype)
    cannot_rise, cannot_fall = np.empty_like(diagonal), np.empty_like(diagonal)
    highest = lowest_key = _key(-barred, 0)
    for t in range(size):
        diagonal[t] = block[t, t]
        cannot_rise[t] = zero if beta[t] < upper[t] else barred
        cannot_fall[t] = zero if beta[t] > lower[t] else barred
        highest = max(highest, _key(gradient[t] - cannot_rise[t], t))

    gain = 0.0
    for taken in range(max_steps):
        i = highest & _POSITION
        row_i, top, own = block[i], gradient[i] - cannot_rise[i], diagonal[i]
        best = steepest = _key(zero, 0)
        for t in range(size):
            slope = max(top - gradient[t] - cannot_fall[t], zero)
            curvature = max(own + diagonal[t] - row_i[t] - row_i[t], least)
            best = max(best, _key(slope * slope / curvature, t))
            steepest = max(steepest, _key(slope, 0))
        if steepest < _key(enough, 0):
            return taken, gain

        j = best & _POSITION
        row_j = block[j]
        curvature = max(own + diagonal[j] - row_i[j] - row_i[j], least)
        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min(np.float64(top - gradient[j]) / curvature, room_i, room_j)
        gain += step * (top - gradient[j] - step * curvature / 2)
        # Land on a bound exactly, or rounding would leave a support vector of weight 1e-17.
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        for moved in (i, j):
            cannot_rise[moved] = zero if beta[moved] < upper[moved] else barred
            cannot_fall[moved] = zero if beta[moved] > lower[moved] else barred

        highest, stride = lowest_key, real(step)
        for t in range(size):
            gradient[t] -= stride * (row_i[t] - row_j[t])
            highest = max(highest, _key(gradient[t] - cannot_rise[t], t))
    return max_steps, gain
