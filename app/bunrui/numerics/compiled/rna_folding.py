"""The inside-outside algorithm over nested base pairings."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

LEAST_LOOP = 3
_SCALE = np.exp(-1.0)  # for each base, to keep the sums inside float64


@njit(cache=True, nogil=True, error_model="numpy")
def pair_probabilities(bases: Array, weights: Array) -> tuple[Array, Array]:
    """[i, j]: the probability that i pairs with j, and that i + 1 also pairs with j − 1."""
    size = len(bases)
    inside = np.eye(size + 1)  # [i, j]: the weight of all structures on bases[i:j]
    closed = np.zeros((size, size))  # [last, k]: of those on bases[k:last + 1] that pair its ends
    for last in range(size):
        for k in range(last - LEAST_LOOP):
            closed[last, k] = weights[bases[k], bases[last]] * _SCALE**2 * inside[k + 1, last]
        for i in range(last + 1):
            total = inside[i, last] * _SCALE
            for k in range(i, last - LEAST_LOOP):
                total += inside[i, k] * closed[last, k]
            inside[i, last + 1] = total

    outside = np.zeros((size + 1, size + 1))  # the derivatives of log Z with respect to inside
    outside[0, size] = 1 / inside[0, size]
    pairs, stacks = np.zeros((2, size, size))
    for last in range(size - 1, -1, -1):
        around = np.zeros(size)
        for i in range(last + 1):
            outside[i, last] += outside[i, last + 1] * _SCALE
            for k in range(i, last - LEAST_LOOP):
                outside[i, k] += outside[i, last + 1] * closed[last, k]
                around[k] += outside[i, last + 1] * inside[i, k]
        for k in range(last - LEAST_LOOP):
            outside[k + 1, last] += around[k] * weights[bases[k], bases[last]] * _SCALE**2
            pairs[k, last] = around[k] * closed[last, k]
            stacks[k, last] = pairs[k, last] * closed[last - 1, k + 1] / inside[k + 1, last]
    return pairs, stacks
