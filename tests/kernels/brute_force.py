"""Kernels worked out the slow way, from features that the tests enumerate."""

import numpy as np

from bunrui.kernels import parse_kernel


def plain(name, rows, **params):
    return parse_kernel({"type": name, "normalize": False, **params})(rows, rows)


def inner_products(features):
    return np.array(
        [[sum(v * b.get(key, 0) for key, v in a.items()) for b in features] for a in features]
    )
