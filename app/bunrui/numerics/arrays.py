"""Helpers that treat dense and sparse rows alike."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bunrui.errors import InputError

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""Rows: float64 in a NumPy matrix or a SciPy CSR array, or structured items for a kernel."""

CACHE_CELLS = 1 << 17
"""Cells in a tile that should stay in the processor's cache between passes."""

BATCH_CELLS = 1 << 22
"""Cells in a tile that only has to keep memory bounded."""
_MOST_DENSE_CELLS = 100_000_000


def is_sparse(rows: Matrix) -> bool:
    return not isinstance(rows, np.ndarray) and sparse.issparse(rows)


def dense(rows: Matrix) -> Array:
    return rows.toarray() if is_sparse(rows) else rows


def squared_norms(rows: Matrix) -> Array:
    if is_sparse(rows):
        return rows.multiply(rows).sum(axis=1)
    return np.vecdot(rows, rows)


def batches(length: int, width: int, cells: int = BATCH_CELLS, least: int = 1) -> Iterator[slice]:
    """Cut `length` rows of `width` cells into runs of about `cells` cells."""
    step = max(least, cells // max(width, 1))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def class_means(rows: Matrix, targets: Array, classes: int) -> Array:
    members = sparse.csr_array(
        (np.ones(len(targets)), (targets, np.arange(len(targets)))), shape=(classes, len(targets))
    )
    # Summing offsets from one row keeps the digits that large values have in common out of the sum.
    anchor = 0.0 if is_sparse(rows) else rows[0]
    sums = dense(members @ (rows if is_sparse(rows) else rows - anchor))
    return anchor + sums / np.bincount(targets, minlength=classes)[:, None]


def overall_variance(rows: Matrix) -> float:
    """The variance of all cells taken together."""
    if not is_sparse(rows):
        return float(rows.var())
    cells = rows.shape[0] * rows.shape[1]
    mean = rows.sum() / cells
    return float((((rows.data - mean) ** 2).sum() + (cells - rows.nnz) * mean**2) / cells)


def like(rows: Matrix, model: Matrix) -> Matrix:
    """`rows`, dense or sparse as `model` is."""
    return sparse.csr_array(rows) if is_sparse(model) else dense(rows)


def sparse_if_mostly_zero(rows: Matrix) -> Matrix:
    if is_sparse(rows) or np.mean(rows[:: 1 + len(rows) // 100] != 0) > 0.25:
        return rows
    places, width = np.flatnonzero(rows != 0), rows.shape[1]
    ends = np.searchsorted(places, np.arange(len(rows) + 1) * width)
    return sparse.csr_array((rows.ravel()[places], places % width, ends), shape=rows.shape)


def flat_rows(rows: Matrix) -> tuple[Array, Array, Array]:
    """(data, indices, indptr) for compiled loops. Dense rows have no indices."""
    if is_sparse(rows):
        return rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int64)
    indptr = np.arange(len(rows) + 1, dtype=np.int64) * rows.shape[1]
    return np.require(rows, requirements=["C", "W"]).ravel(), np.empty(0, np.int32), indptr


def require_dense_size(rows: int, columns: int) -> None:
    if rows * columns > _MOST_DENSE_CELLS:
        detail = f"The model would need a matrix of over {_MOST_DENSE_CELLS:,} cells."
        raise InputError(detail, code="too_large")
