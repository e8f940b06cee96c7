"""The cubic smoothing spline, as ridge regression with the cubic-spline kernel on [0, 1]."""

from typing import NamedTuple

import numpy as np

from bunrui.numerics.arrays import Array, batches

_LOG_SMOOTHINGS = np.linspace(-14, 4, 181)


def spline_kernel(points: Array, knots: Array) -> Array:
    """∫(x − u)₊(knot − u)₊du from 0: zero before 0, cubic up to the knot, and linear after it."""
    points = np.maximum(points, 0)[:, None]
    low, high = np.minimum(points, knots), np.maximum(points, knots)
    return low**2 * (3 * high - low) / 6


class SplineFit(NamedTuple):
    knots: Array
    weights: Array
    """Knots × outputs."""
    line: Array
    """The constant and the slope of each output."""
    smoothing: float
    degrees_of_freedom: float
    gcv: float


def smoothing_spline(x: Array, y: Array, knots: Array, smoothing: float | None) -> SplineFit:
    """Minimises Σ(y − f(x))² + smoothing · ∫f″². Generalised cross-validation chooses a None."""
    from scipy import linalg

    from bunrui.numerics.cholesky import pivoted_cholesky

    factor, pivots = pivoted_cholesky(spline_kernel(knots, knots), 1e-15)
    knots = knots[pivots]
    features = np.empty((len(x), len(knots)))
    for part in batches(*features.shape):
        features[part] = linalg.solve_triangular(
            factor, spline_kernel(x[part], knots).T, lower=True
        ).T

    # The constant and the slope go unpenalised, so take them out of both sides.
    lines, triangle = np.linalg.qr(np.column_stack([np.ones(len(x)), x]))
    features_line, y_line = lines.T @ features, lines.T @ y
    features -= lines @ features_line
    residual = y - lines @ y_line
    left, sizes, right = np.linalg.svd(features, full_matrices=False)
    along, squares = left.T @ residual, sizes**2
    weight = 1 / np.maximum((residual**2).sum(axis=0), np.finfo(float).tiny ** 0.5)
    beyond, within = ((residual - left @ along) ** 2).sum(axis=0), along**2

    def freedom(candidate: float) -> float:
        return 2 + float((squares / (squares + candidate)).sum())

    def gcv(candidate: float) -> Array:
        errors = beyond + (candidate / (squares + candidate)) ** 2 @ within
        return len(x) * errors / max(len(x) - freedom(candidate), 1e-9) ** 2

    if smoothing is None:
        # Near interpolation the criterion is 0/0, and can dip by chance.
        candidates = [c for c in len(x) * 10**_LOG_SMOOTHINGS if freedom(c) <= max(len(x) - 1, 2.5)]
        coarse = min(candidates, key=lambda candidate: gcv(candidate) @ weight)
        smoothing = min(coarse * 10 ** np.linspace(-0.1, 0.1, 81), key=lambda c: gcv(c) @ weight)
    gains = np.divide(sizes, squares + smoothing, out=0 * sizes, where=sizes > 1e-13)
    coefficients = right.T @ (gains[:, None] * along)
    return SplineFit(
        knots,
        linalg.solve_triangular(factor, coefficients, lower=True, trans="T"),
        np.linalg.solve(triangle, y_line - features_line @ coefficients),
        float(smoothing),
        freedom(max(smoothing, 1e-26)),
        float(gcv(max(smoothing, 1e-26)).mean()),
    )
