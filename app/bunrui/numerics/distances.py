"""Distances that never lose a small difference between large values."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from bunrui.numerics.arrays import (
    CACHE_CELLS,
    Array,
    Matrix,
    batches,
    dense,
    is_sparse,
    squared_norms,
)
from bunrui.numerics.threads import spread

# Below this share of ‖x‖² + ‖y‖², the expansion has cancelled five of its sixteen digits.
_CANCELLED = 1e-5
_MANHATTAN_BLOCK = 512


def read_only(rows: Array, dtype: DTypeLike) -> Array:
    """In the one form that a loop is compiled for, whether or not `rows` can be written to."""
    view = np.require(rows, dtype, ["C", "A", "E"]).view()
    view.flags.writeable = False
    return view


def _taken(rows: Matrix, places: Array) -> Matrix:
    """`take` is the quicker, but would first copy all of a matrix that lies by columns."""
    is_plain = isinstance(rows, np.ndarray) and rows.flags.c_contiguous
    return rows.take(places, axis=0) if is_plain else rows[places]


def paired_squared_distances(x: Matrix, y: Matrix, in_x: Array, in_y: Array) -> Array:
    """‖x[in_x[i]] − y[in_y[i]]‖², from the differences themselves."""
    width = 1 + y.nnz // y.shape[0] if is_sparse(y) else y.shape[1]
    distances = np.empty(len(in_x))
    for part in batches(len(in_x), width, CACHE_CELLS // 4):
        distances[part] = squared_norms(_taken(x, in_x[part]) - _taken(y, in_y[part]))
    return distances


def squared_distances(x: Matrix, y: Matrix) -> Array:
    """All pairs by one matrix product; those that it cancelled are measured again."""
    norms = squared_norms(x)[:, None] + squared_norms(y)
    distances = norms - 2 * dense(x @ y.T)
    in_x, in_y = np.nonzero(distances < _CANCELLED * norms)
    distances[in_x, in_y] = paired_squared_distances(x, y, in_x, in_y)
    return distances


def manhattan_distances(x: Matrix, y: Matrix) -> Array:
    if not is_sparse(y):
        from bunrui.numerics.compiled.manhattan import add_manhattan

        tile = np.zeros((x.shape[0], len(y)), y.dtype)
        columns = np.empty((4, _MANHATTAN_BLOCK), y.dtype)
        add_manhattan(read_only(dense(x), y.dtype), read_only(y, y.dtype), columns, tile)
        return tile
    # ‖x‖₁, corrected at each cell that a row of y has.
    owners = sparse.csr_array((np.ones(y.nnz), np.arange(y.nnz), y.indptr), (y.shape[0], y.nnz))
    distances = np.empty((x.shape[0], y.shape[0]))
    for part in batches(x.shape[0], max(y.nnz, y.shape[1])):
        rows = dense(x[part])
        beside = rows[:, y.indices]
        outside = np.abs(rows).sum(axis=1, keepdims=True) - np.abs(beside) @ owners.T
        distances[part] = np.maximum(outside, 0) + np.abs(beside - y.data) @ owners.T
    return distances


def all_distances(rows: Matrix, manhattan: bool, between_tiles: Callable[[], None]) -> Array:
    """Manhattan or squared distances between all rows, in float32, which is enough to tune by."""
    size = rows.shape[0]
    if not is_sparse(rows):
        rows = rows - rows.mean(axis=0)
        # Far from their mean, float32 would round away the differences between close rows.
        spreads = rows.std(axis=0)
        if 1e-9 < spreads.max() < 1e9 and (manhattan or spreads.max() < 100 * np.median(spreads)):
            rows = rows.astype(np.float32)
    distances, norms = np.empty((size, size), np.float32), squared_norms(rows)

    def fill(part: slice) -> None:
        between_tiles()
        ours, theirs = rows[part], rows[: part.stop]
        if manhattan:
            tile = manhattan_distances(ours, theirs)
        else:
            tile = dense(-2 * ours @ theirs.T) + norms[: part.stop]
            tile += norms[part, None]
        tile = tile.clip(0, 1e37, out=tile)
        distances[part, : part.stop], distances[: part.stop, part] = tile, tile.T

    spread(fill, reversed(list(batches(size, 1, 128))))
    np.fill_diagonal(distances, 0)
    return distances


def scipy_distances(x: Array, y: Array, metric: str) -> Array:
    from scipy.spatial.distance import cdist  # slow to import, and rarely needed

    return cdist(x, y, metric)
