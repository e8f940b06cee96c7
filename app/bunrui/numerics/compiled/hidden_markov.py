"""The forward-backward algorithm."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, nogil=True, error_model="numpy")
def posteriors(
    symbols: Array, ends: Array, start: Array, transitions: Array, emissions: Array
) -> tuple[Array, Array, float]:
    """For sequences laid end to end: p(state) at each place, expected transitions, log likelihood.

    `emissions` is symbols × states.
    """
    states = len(start)
    shares, scales = np.zeros((len(symbols), states)), np.empty(len(symbols))
    moves, first = np.zeros((states, states)), 0
    backward, onward = np.empty(states), np.empty(states)
    for end in ends:
        for t in range(first, end):
            for s in range(states):
                arriving = start[s] if t == first else 0.0
                for r in range(states if t > first else 0):
                    arriving += shares[t - 1, r] * transitions[r, s]
                shares[t, s] = arriving * emissions[symbols[t], s]
            scales[t] = shares[t].sum()
            for s in range(states):
                shares[t, s] /= scales[t]
        backward[:] = 1.0
        for t in range(end - 2, first - 1, -1):
            for s in range(states):
                onward[s] = emissions[symbols[t + 1], s] * backward[s] / scales[t + 1]
            for r in range(states):
                backward[r] = 0.0
                for s in range(states):
                    backward[r] += transitions[r, s] * onward[s]
                    moves[r, s] += shares[t, r] * transitions[r, s] * onward[s]
                shares[t, r] *= backward[r]
        first = end
    return shares, moves, float(np.log(scales).sum())
