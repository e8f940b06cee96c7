"""Dual coordinate descent for the linear SVM, with shrinking (Hsieh et al. 2008)."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.rows import FAST, add_row, score_row

_EAGERNESS = 0.5


@njit(cache=True, nogil=True, fastmath=FAST)
def descend(
    data: Array,
    indices: Array,
    indptr: Array,
    signs: Array,
    costs: Array,
    curvatures: Array,
    alphas: Array,
    weights: Array,
    precision: float,
    max_visits: int,
    seed: int,
) -> int:
    """Update `alphas` and `weights` (bias first) until the rows still active are within
    `precision` of optimal. Returns how many rows were visited.
    """
    order, state = np.arange(len(signs)), np.uint64(seed)
    active, visits, above, below = len(order), 0, np.inf, -np.inf
    while visits < max_visits:
        for at in range(active - 1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = at + (np.int64(state >> np.uint64(33)) * (active - at) >> 31)
            order[at], order[other] = order[other], order[at]
        highest, lowest, at = 0.0, 0.0, 0
        visits += active
        while at < active:
            row = order[at]
            slope, alpha = (
                signs[row] * score_row(weights, data, indices, indptr, row) - 1.0,
                alphas[row],
            )
            if (alpha == 0 and slope > above) or (alpha == costs[row] and slope < below):
                active -= 1
                order[at], order[active] = order[active], row
                continue
            at += 1
            alphas[row] = min(max(alpha - slope / curvatures[row], 0.0), costs[row])
            if alphas[row] != alpha:
                highest, lowest = max(highest, slope), min(lowest, slope)
                add_row(weights, data, indices, indptr, row, (alphas[row] - alpha) * signs[row])
        if highest - lowest <= precision:
            break
        # Hsieh's bounds are the extremes themselves. Tighter ones set rows aside much sooner.
        above = _EAGERNESS * highest if highest > 0 else np.inf
        below = _EAGERNESS * lowest if lowest < 0 else -np.inf
    return visits
