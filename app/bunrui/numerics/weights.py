"""Row weights as repeated rows, for whatever has no weights of its own."""

import numpy as np

from bunrui.numerics.arrays import Array

_MOST_TIMES, _FEW_ROWS = 5, 5000


def whole_repeats(weights: Array) -> Array | None:
    """Each row's position, as often as it weighs. None for fractions, or for too many copies."""
    if (weights % 1).any() or weights.sum() > max(_MOST_TIMES * len(weights), _FEW_ROWS):
        return None
    return np.arange(len(weights)).repeat(weights.astype(np.intp))


def in_proportion(weights: Array | None, size: int) -> Array:
    """Positions that come about as often as their rows weigh, and just so where possible."""
    if weights is None or not size:
        return np.arange(size)
    if (exact := whole_repeats(weights)) is not None:
        return exact
    ends, total = np.cumsum(weights), _MOST_TIMES * size
    return np.searchsorted(ends, (np.arange(total) + 0.5) * ends[-1] / total)
