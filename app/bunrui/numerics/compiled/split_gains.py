"""How much cutting a value into bins would lower a loss, for many columns or pairs of them."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_SAMPLE = 128


@njit(inline="always", error_model="numpy")
def _combined(x: float, y: float, operation: int) -> float:
    if operation < 3:
        return x if operation == 0 else x - y if operation == 1 else x / y
    return x + y if operation == 3 else x * y


@njit(cache=True, nogil=True, error_model="numpy")
def split_gains(
    columns: Array, recipes: Array, gradients: Array, curvatures: Array, bins: int
) -> Array:
    """Recipes are as `predictors.trees` has them. Gradients and curvatures are rows × outputs."""
    size, outputs = gradients.shape
    gains, values, bin_of = (
        np.zeros(len(recipes)),
        np.empty(size, np.float32),
        np.empty(size, np.int32),
    )
    sample, sums = np.empty(_SAMPLE, np.float32), np.empty((bins, outputs, 2))
    for at in range(len(recipes)):
        a, b, operation = columns[recipes[at, 0]], columns[recipes[at, 1]], recipes[at, 2]
        for r in range(size):
            value = _combined(a[r], b[r], operation)
            values[r], bin_of[r] = value if value == value else -np.inf, 0
        for k in range(_SAMPLE):  # by insertion, which compiles far sooner than NumPy's sort
            value, place = values[k * size // _SAMPLE], k
            while place and sample[place - 1] > value:
                sample[place], place = sample[place - 1], place - 1
            sample[place] = value
        for k in range(1, bins):
            edge = sample[k * _SAMPLE // bins]
            for r in range(size):
                bin_of[r] += values[r] > edge
        sums[:] = 0
        for r in range(size):
            for output in range(outputs):
                sums[bin_of[r], output, 0] += gradients[r, output]
                sums[bin_of[r], output, 1] += curvatures[r, output]
        for k in range(bins):
            for output in range(outputs):
                gains[at] += sums[k, output, 0] ** 2 / (sums[k, output, 1] + 3)
    return gains
