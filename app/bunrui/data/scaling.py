"""Imputing and scaling number columns."""

import numpy as np

from bunrui.numerics.arrays import CACHE_CELLS, Array, Matrix, batches, is_sparse
from bunrui.numerics.threads import spread
from bunrui.schemas.training import Scale

_MEDIAN_ROWS, _RANKED_ROWS, _SORTED_ROWS = 100_000, 20_000, 2000
_RAMPS_A_COLUMN, _MOST_RAMPS, _ROWS_A_RAMP = 10, 500, 100
SOFT_LIMIT = 4.0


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
        columns = numbers[:, part].T.copy()
        present, each = (~np.isnan(columns)).sum(axis=1), np.arange(len(columns))
        low, high = (present - 1) // 2, present // 2
        if len(numbers) > _SORTED_ROWS:  # only the middle need be in order; NaN goes last
            for column, middle in zip(columns, high, strict=True):
                column.partition(middle)
                column[middle - 1] = column[:middle].max() if middle else column[-1]
        else:
            columns.sort()
        medians[part] = np.nan_to_num(columns[each, low] / 2 + columns[each, high] / 2)
    return medians


def dense_scaling(numbers: Array, scale: Scale) -> tuple[Array, Array]:
    if scale == "none":
        return np.zeros(numbers.shape[1]), np.ones(numbers.shape[1])
    if scale == "minmax":
        low, high = numbers.min(axis=0), numbers.max(axis=0)
        return (low + high) / 2, (high - low) / 2
    # Measured from one of its values, a constant column has exactly no spread.
    parts, first = list(batches(len(numbers), numbers.shape[1], CACHE_CELLS)), numbers[0]
    sums = spread(lambda part: np.ones(part.stop - part.start) @ (numbers[part] - first), parts)
    mean = first + sum(sums) / len(numbers)
    squares = sum(spread(lambda part: np.einsum("ij,ij->j", d := numbers[part] - mean, d), parts))
    deviation = np.sqrt(squares / len(numbers))
    if scale not in ("robust", "piecewise"):
        return mean, deviation
    low, middle, high = _quantiles(numbers, np.array([0.1, 0.5, 0.9])).T
    # A normal's deciles are 2.56 deviations apart.
    return middle, np.where(high > low, (high - low) / 2.56, deviation)


def softened(scaled: Array) -> Array:
    """Nearly unchanged near 0, and never past the limit."""
    return scaled / np.sqrt(1 + np.square(scaled / SOFT_LIMIT))


def _quantiles(numbers: Array, shares: Array) -> Array:
    ordered = np.sort(numbers[:: 1 + numbers.size // (100 * _RANKED_ROWS)].T)
    return ordered[:, (shares * (ordered.shape[1] - 1)).round().astype(np.intp)]


def ramp_ends(numbers: Array) -> tuple[Array, Array, Array]:
    """Each ramp's column, start and end. A column's ramps hold equal shares of the rows."""
    most = min(
        _RAMPS_A_COLUMN, len(numbers) // _ROWS_A_RAMP, _MOST_RAMPS // max(numbers.shape[1], 1)
    )
    knots = _quantiles(numbers, np.linspace(0.005, 0.995, most + 1))
    rises = np.diff(knots) > 0
    column, at = np.nonzero(rises & (rises.sum(axis=1, keepdims=True) > 1))
    return column, knots[column, at], knots[column, at + 1]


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
    if scale != "standard":
        return abs(numbers).max(axis=0).toarray()
    size, width = numbers.shape
    mean = numbers.sum(axis=0) / size
    squares = np.bincount(numbers.indices, (numbers.data - mean[numbers.indices]) ** 2, width)
    zeros = size - np.bincount(numbers.indices, minlength=width)
    spreads = np.sqrt((squares + zeros * mean**2) / size)
    return np.where(spreads > 1e-12 * np.abs(mean), spreads, np.abs(mean))
