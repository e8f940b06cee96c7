"""scikit-learn's `sample_weight`."""

from typing import Any

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array


def checked_weights(sample_weight: Any, rows: int) -> Array:
    weights = np.asarray(sample_weight, float)
    weights = weights if weights.ndim else np.full(rows, weights)
    if weights.shape != (rows,):
        raise InputError(f"There are {rows:,} rows, and sample_weight has shape {weights.shape}.")
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        at = int(bad.argmax())
        raise InputError(f"sample_weight[{at}] is {weights[at]:g}; a weight is finite and not < 0.")
    if not weights.any():
        raise InputError("Every weight in sample_weight is zero.")
    return weights
