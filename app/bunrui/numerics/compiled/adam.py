"""Adam's step in one pass, where NumPy would take a dozen."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, nogil=True, error_model="numpy")
def adam_step(
    parameters: Array, gradient: Array, mean: Array, square: Array, average: Array, shares: Array
) -> None:
    real, (rate, kept, newest) = parameters.dtype.type, shares
    tiny = real(1e-18)  # subnormal numbers would slow this and every product many times over
    for at in range(len(parameters)):
        slope = gradient[at] + tiny
        mean[at] += real(0.1) * (slope - mean[at])
        square[at] += real(0.01) * (max(abs(slope), real(1e-10)) ** 2 - square[at])
        parameters[at] = kept * parameters[at] - rate * mean[at] / (
            np.sqrt(square[at]) + real(1e-8)
        )
        average[at] += newest * (parameters[at] - average[at])
