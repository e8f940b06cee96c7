"""How far one histogram is from another."""

import numpy as np

from bunrui.numerics.arrays import Array

_LARGE_SHIFT = 0.2
_ENOUGH_ROWS = 30
_CHANCE = 1e-4


def shift(expected: Array, observed: Array) -> tuple[Array, Array]:
    """Along the last axis: the population stability index, and if it is large and beyond chance."""
    from scipy.special import chdtri

    trained, seen = (counts.sum(-1, keepdims=True).clip(1) for counts in (expected, observed))
    # The same small share is added to both, so that equal histograms of any size give 0.
    floor = 0.5 / np.minimum(trained, seen)
    p, q = expected / trained + floor, observed / seen + floor
    index = ((q - p) * np.log(q / p)).sum(-1) * observed.any(-1)
    used = ((expected > 0) | (observed > 0)).sum(-1)
    limits = chdtri(np.arange(-1, expected.shape[-1]).clip(1), _CHANCE)
    by_chance = limits[used] * (1 / trained + 1 / seen)[..., 0]
    return index, (seen[..., 0] >= _ENOUGH_ROWS) & (index > by_chance.clip(_LARGE_SHIFT))
