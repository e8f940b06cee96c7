"""Chooses and weighs the n-grams of free text by TF-IDF."""

import numpy as np
from scipy import sparse

from bunrui.numerics.arrays import Array, Matrix, squared_norms

_MOST_NGRAMS = 20_000
_ROWS_TO_DROP_SINGLES = 200


def fit_ngrams(counts: Matrix, columns: int) -> tuple[Array, Array]:
    """The buckets kept, in order, and their weights. `columns` of text share the width."""
    buckets, rows = np.unique(counts.indices, return_counts=True)
    kept = np.sort(np.argsort(-rows, kind="stable")[: _MOST_NGRAMS // columns])
    if counts.shape[0] >= _ROWS_TO_DROP_SINGLES and (rows > 1).any():
        kept = kept[rows[kept] > 1]
    if not len(kept):
        return np.zeros(1, np.int64), np.ones(1)
    return buckets[kept], 1 + np.log((1 + counts.shape[0]) / (1 + rows[kept]))


def weighted_ngrams(counts: Matrix, buckets: Array, weights: Array) -> Matrix:
    """Each row has length 1, or 0 if it has no known n-gram."""
    cells = counts.tocoo()
    column = np.searchsorted(buckets, cells.col).clip(max=len(buckets) - 1)
    known = buckets[column] == cells.col
    row, column = cells.row[known], column[known]
    values = (1 + np.log(cells.data[known])) * weights[column]
    matrix = sparse.csr_array((values, (row, column)), shape=(counts.shape[0], len(buckets)))
    matrix.data /= np.repeat(np.sqrt(squared_norms(matrix)), np.diff(matrix.indptr))
    return matrix
