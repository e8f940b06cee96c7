"""Imputing and scaling number columns."""

import numpy as np

from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, is_sparse
from bunrui.schemas.training import Scale

_MEDIAN_ROWS, _RANKED_ROWS = 100_000, 20_000


def imputed(numbers: Array, medians: Array) -> Array:
    missing = np.isnan(numbers)
    return np.where(missing, medians, numbers) if missing.any() else numbers


def column_medians(numbers: Matrix) -> Array:
    medians = np.zeros(numbers.shape[1])
    if is_sparse(numbers):
        return medians
    sample = numbers[:: 1 + len(numbers) // _MEDIAN_ROWS]
    if len(sample) < len(numbers) and not np.isnan(sample).all(axis=0).any():
        numbers = sample
    for part in batches(numbers.shape[1], len(numbers)):
        ordered = numbers[:, part].T.copy()
        ordered.sort()  # NaN goes last
        present, each = (~np.isnan(ordered)).sum(axis=1), np.arange(len(ordered))
        middle = ordered[each, (present - 1) // 2] / 2 + ordered[each, present // 2] / 2
        medians[part] = np.nan_to_num(middle)
    return medians


def dense_scaling(numbers: Array, scale: Scale) -> tuple[Array, Array]:
    if scale == "none":
        return np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
    if scale == "minmax":
        low, high = numbers.min(axis=0), numbers.max(axis=0)
        return (low + high) / 2, (high - low) / 2
    # Measured from one of its values, a constant column has exactly no spread.
    parts, first = list(batches(len(numbers), numbers.shape[1], CACHE_CELLS)), numbers[0]
    offsets = (numbers[part] - first for part in parts)
    mean = first + sum(np.ones(len(offset)) @ offset for offset in offsets) / len(numbers)
    squares = sum(np.einsum("ij,ij->j", d, d) for part in parts for d in [numbers[part] - mean])
    return mean, np.sqrt(squares / len(numbers))


def rank_scaling(numbers: Array) -> list[Array]:
    """Up to 65 values of each column, and their mean ranks on a uniform of variance 1."""
    ordered = np.sort(numbers[:: 1 + len(numbers) // _RANKED_ROWS].T)
    size, quantiles = ordered.shape[1], []
    places = np.linspace(0, size - 1, 65).round().astype(np.intp)
    for column in ordered:
        values = np.unique(column[places])
        ranks = (np.searchsorted(column, values) + np.searchsorted(column, values, "right")) / 2
        quantiles.append(np.stack([values, (ranks / size - 0.5) * 12**0.5]))
    return quantiles


def by_rank(numbers: Array, quantiles: list[Array]) -> Array:
    scaled = np.empty(numbers.shape)
    for at, (values, ranks) in enumerate(quantiles):
        scaled[:, at] = np.interp(numbers[:, at], values, ranks)
    return scaled


def sparse_spreads(numbers: Matrix, scale: Scale) -> Array:
    """Scaling that keeps zeros at zero."""
    if scale == "none":
        return np.ones(numbers.shape[1])
    if scale in ("minmax", "rank"):
        return abs(numbers).max(axis=0).toarray()
    size, width = numbers.shape
    mean = numbers.sum(axis=0) / size
    squares = np.bincount(numbers.indices, (numbers.data - mean[numbers.indices]) ** 2, width)
    zeros = size - np.bincount(numbers.indices, minlength=width)
    spreads = np.sqrt((squares + zeros * mean**2) / size)
    return np.where(spreads > 1e-12 * np.abs(mean), spreads, np.abs(mean))
