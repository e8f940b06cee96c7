"""Finishes float32 tiles of inner products into kernel values."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.lanes import exp2

_LOG2_E = np.float32(np.log2(np.e))


@njit(cache=True, nogil=True)
def finish(values: Array, power: int) -> None:
    """In place: the exponential if `power` is 0, and else that power."""
    if power == 0:
        for j in range(len(values)):
            values[j] = exp2(values[j] * _LOG2_E)
    elif power > 1:
        for j in range(len(values)):
            values[j] = values[j] ** power
