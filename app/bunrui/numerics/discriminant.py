"""Fisher's generalised eigenproblem, S_B w = λ S_W w."""

from dataclasses import dataclass

import numpy as np

from bunrui.numerics.arrays import (
    Array,
    Matrix,
    batches,
    class_means,
    dense,
    squared_norms,
)
from bunrui.numerics.subspaces import ROUNDING, span

# The spread assumed where classes have none: small enough for that direction to decide, and large
# enough that the other directions still tell apart the classes that it leaves together.
_NO_SPREAD = 1e-8


@dataclass(frozen=True)
class Discriminant:
    axes: Array
    """Features × axes, best first. Classes have unit spread along each."""
    ratios: Array
    """Between-class over within-class variance along each axis."""
    centre: Array
    means: Array
    """Classes × axes."""
    shrinkage: float


def discriminant(
    rows: Matrix, targets: Array, classes: int, shrinkage: float | None
) -> Discriminant:
    """Shrinks S_W towards a multiple of the identity; by Ledoit and Wolf's estimate if None."""
    size, width = rows.shape
    shares = np.bincount(targets, minlength=classes) / size
    if width > size:
        coordinates, centre, restore = span(rows)
        means = class_means(coordinates, targets, classes)
    else:
        coordinates, restore = rows, np.asarray
        means = class_means(rows, targets, classes)
        centre = means[0] + shares @ (means - means[0])
    scatter, fourth_moment = _within_scatter(coordinates, targets, means)
    offsets = means - means[0] - shares @ (means - means[0])
    within = scatter / max(size - classes, 1)

    if shrinkage is None:
        enough_rows = size - classes >= width
        separable = enough_rows and _whitening(within, offsets, shares)[1]
        shrinkage = 0.0 if separable else _ledoit_wolf(scatter / size, fourth_moment, size, width)
    level = np.trace(within) / width
    shrunk = (1 - shrinkage) * within + shrinkage * level * np.eye(len(within))
    axes, ratios = _best_axes(_whitening(shrunk, offsets, shares)[0], offsets, shares)
    return Discriminant(restore(axes), ratios, centre, offsets @ axes, shrinkage)


def ridge_discriminant(rows: Array, targets: Array, classes: int, ridge: float) -> Discriminant:
    """S_W gains `ridge` times the rows' total variance along its diagonal."""
    from scipy import linalg

    shares, means = np.bincount(targets) / len(rows), class_means(rows, targets, classes)
    offsets = means - shares @ means
    within = _within_scatter(rows, targets, means)[0] / len(rows)
    total = within.trace() + shares @ squared_norms(offsets)
    within[np.diag_indices_from(within)] += ridge * (total if total > 1e-100 else 1.0)
    whitening, _ = linalg.lapack.dtrtri(linalg.cholesky(within, overwrite_a=True))
    axes, ratios = _best_axes(whitening, offsets, shares)
    return Discriminant(axes, ratios, shares @ means, offsets @ axes, 0.0)


def _best_axes(whitening: Array, offsets: Array, shares: Array) -> tuple[Array, Array]:
    classes = len(shares)
    between = np.sqrt(shares)[:, None] * (offsets @ whitening)
    _, spreads, directions = np.linalg.svd(between, full_matrices=False)
    axes = whitening @ directions[: classes - 1].T
    axes *= np.where((offsets[-1] - offsets[0]) @ axes < 0, -1, 1)
    return axes, spreads[: classes - 1] ** 2


def _within_scatter(rows: Matrix, targets: Array, means: Array) -> tuple[Array, float]:
    """Σrrᵀ over the residuals r, and the mean of (‖r‖² / its own mean)²."""
    size, width = rows.shape
    scatter, norms = np.zeros((width, width)), np.empty(size)
    for part in batches(size, width):
        residuals = dense(rows[part]) - means[targets[part]]
        scatter += residuals.T @ residuals
        norms[part] = squared_norms(residuals)
    return scatter, float(np.mean((norms / (norms.mean() or 1.0)) ** 2))


def _ledoit_wolf(covariance: Array, fourth_moment: float, size: int, width: int) -> float:
    squared = float(np.sum((covariance / (np.trace(covariance) or 1.0)) ** 2))
    from_identity = squared - 1 / width
    if from_identity <= ROUNDING:
        return 0.0
    return float(np.clip((fourth_moment - squared) / size / from_identity, 0.0, 1.0))


def _whitening(within: Array, offsets: Array, shares: Array) -> tuple[Array, bool]:
    """A map to unit within-class spread, and whether some direction separates with none."""
    # Working in units of each feature's spread keeps a feature's scale out of the rank decision.
    spread = np.sqrt(np.diag(within) + shares @ offsets**2)
    spread[spread == 0] = 1.0
    values, vectors = np.linalg.eigh(within / np.outer(spread, spread))
    flat = values <= ROUNDING * max(values[-1], 1.0)
    separates = bool((np.abs(offsets / spread @ vectors[:, flat]) > 1e-5).any())
    return vectors / np.sqrt(np.where(flat, _NO_SPREAD, values)) / spread[:, None], separates
