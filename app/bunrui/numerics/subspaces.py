"""Principal and canonical axes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix, dense, is_sparse, squared_norms
from bunrui.numerics.threads import factorising

ROUNDING = 1e-13
MAX_ORDER = 6000
"""An eigenproblem's order is the lesser of rows and features; this one takes about 2 GB."""


def check_order(rows: Matrix, method: str, alternative: str) -> None:
    size, width = rows.shape
    if min(size, width) > MAX_ORDER:
        raise InputError(
            f"{method} needs at most {MAX_ORDER:,} rows or at most {MAX_ORDER:,} features, "
            f"and this table has {size:,} and {width:,}; try {alternative}.",
            code="too_large",
        )


def span(rows: Matrix) -> tuple[Array, Array, Callable[[Array], Array]]:
    """Centred rows in no more coordinates than there are rows, their mean, and the way back."""
    centre = rows.mean(axis=0)
    if rows.shape[1] <= rows.shape[0]:
        return dense(rows) - centre, centre, np.asarray
    shifted = rows if is_sparse(rows) else rows - centre
    gram = dense(shifted @ shifted.T)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(gram)
    kept = values > ROUNDING * len(values) * values[-1]
    if not kept.any():  # the rows are all alike
        return np.zeros((len(gram), 1)), centre, lambda axes: np.zeros((len(centre), axes.shape[1]))
    lengths, vectors = np.sqrt(values[kept]), vectors[:, kept]

    def restore(axes: Array) -> Array:
        mixture = (vectors / lengths) @ axes
        return shifted.T @ (mixture - mixture.mean(axis=0))

    return vectors * lengths, centre, restore


def signs(columns: Array) -> Array:
    """±1 to make each column's largest entry positive; the first of those that nearly tie."""
    sizes = np.abs(columns)
    first = (sizes >= sizes.max(axis=0) * (1 - 1e-9)).argmax(axis=0)
    return np.where(columns[first, np.arange(columns.shape[1])] < 0, -1.0, 1.0)


def _padded(values: Array, length: int) -> Array:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])])


class Principal(NamedTuple):
    centre: Array
    axes: Array
    """Features × components. Past the rank they are zero."""
    squares: Array
    """The sum of squares along each axis."""
    total: float


def principal_axes(rows: Matrix, components: int) -> Principal:
    from scipy import linalg

    order = min(rows.shape)
    if is_sparse(rows) and order > max(1000, 3 * components):
        return _sparse_principal_axes(rows, components)
    check_order(rows, "pca", "kernel_pca")
    with factorising(order):
        centred, centre, restore = span(rows)
        scatter, width = centred.T @ centred, centred.shape[1]
        largest = (max(width - components, 0), width - 1)
        values, vectors = linalg.eigh(scatter, subset_by_index=largest)
    if len(values) < min(width, components):  # LAPACK's subset can miss equal eigenvalues
        values, vectors = (part[..., -components:] for part in np.linalg.eigh(scatter))
    real = values > ROUNDING * values[-1]
    axes, squares = restore(vectors * real)[:, ::-1], (values * real)[::-1].clip(0)
    return Principal(
        centre, _padded(axes, components), _padded(squares, components), scatter.trace()
    )


def _sparse_principal_axes(rows: Matrix, components: int) -> Principal:
    from scipy.sparse.linalg import LinearOperator, eigsh

    (size, width), centre = rows.shape, rows.mean(axis=0)
    total = squared_norms(rows).sum() - size * centre @ centre
    # The identity keeps the iteration alive where the rows are all alike.
    level = max(total, np.finfo(float).tiny ** 0.5) * 1e-15

    def scatter(vector: Array) -> Array:
        return rows.T @ (rows @ vector - centre @ vector) + level * vector

    start = np.random.default_rng(0).normal(size=width)
    values, vectors = eigsh(
        LinearOperator((width, width), scatter, dtype=float), components, v0=start
    )
    real = values > max(ROUNDING * values[-1], 2 * level)
    return Principal(centre, (vectors * real)[:, ::-1], (values * real)[::-1].clip(0), total)


class Canonical(NamedTuple):
    centres: list[Array]
    axes: list[Array]
    """For each view, features × components. Projections of the training rows have variance 1."""
    correlations: Array


def canonical_axes(views: list[Matrix], components: int, ridge: float) -> Canonical:
    """Each view's covariance gains `ridge` times its trace along the diagonal."""
    with factorising(max(min(view.shape) for view in views)):
        centred, centres, restores = zip(*map(span, views), strict=True)
        first, second = (_whitening(rows.T @ rows, ridge) for rows in centred)
        left, values, right = np.linalg.svd(
            first.T @ (centred[0].T @ centred[1]) @ second, full_matrices=False
        )
    kept = np.flatnonzero(values > 1e-9)[:components]
    axes = [first @ left[:, kept], second @ right[kept].T]
    flips = signs(centred[0] @ axes[0])
    scaled = [
        _padded(restore(own * flips / (rows @ own).std(axis=0, ddof=1)), components)
        for rows, restore, own in zip(centred, restores, axes, strict=True)
    ]
    return Canonical(list(centres), scaled, _padded(values[kept].clip(max=1), components))


def _whitening(scatter: Array, ridge: float) -> Array:
    scatter[np.diag_indices_from(scatter)] += ridge * scatter.trace()
    spread = np.sqrt(scatter.diagonal())
    spread[spread == 0] = 1.0
    values, vectors = np.linalg.eigh(scatter / np.outer(spread, spread))
    real = values > ROUNDING * len(values)
    return vectors * real / np.sqrt(np.where(real, values, 1)) / spread[:, None]
