"""Chooses and weighs the n-grams of free text by TF-IDF."""

import numpy as np
from scipy import sparse

from bunrui.data.wording import BUCKETS, WORD_BUCKETS, Words
from bunrui.numerics.arrays import Array, Matrix

_ROWS_TO_DROP_SINGLES = 200
_CELLS_TO_REPAY_A_TABLE = 50_000


def fit_ngrams(counts: Matrix, words: int, characters: int) -> tuple[Array, Array]:
    """The commonest buckets of each kind, in order, and their weights."""
    rows = np.bincount(counts.indices, minlength=BUCKETS)
    seen = np.flatnonzero(rows > (counts.shape[0] >= _ROWS_TO_DROP_SINGLES and rows.max() > 1))
    ranked = seen[np.argsort(-rows[seen], kind="stable")]
    kinds = ranked[ranked < WORD_BUCKETS][:words], ranked[ranked >= WORD_BUCKETS][:characters]
    if not len(kept := np.sort(np.concatenate(kinds))):
        return np.zeros(1, np.int64), np.ones(1)
    return kept, 1 + np.log((1 + counts.shape[0]) / (1 + rows[kept]))


def weighted_ngrams(counts: Matrix, buckets: Array, weights: Array) -> Matrix:
    """A row's words have length 1, as do its characters, or 0 if none is known."""
    known, column, ends = _known(counts, buckets)
    values = (1 + np.log(counts.data[known], dtype=float)) * weights[column]
    kind = np.arange(0, 2 * counts.shape[0], 2).repeat(np.diff(ends)) + (
        buckets[column] >= WORD_BUCKETS
    )
    values /= np.sqrt(np.bincount(kind, values * values))[kind]
    return sparse.csr_array((values, column, ends), shape=(counts.shape[0], len(buckets)))


def word_shares(words: Words, buckets: Array) -> Matrix:
    """Words × buckets. The words of a text that have the same n-gram share it."""
    known, column, ends = _known(words.buckets, buckets)
    counts, rows = words.buckets.data[known], words.rows.repeat(np.diff(ends))
    same = np.unique(rows * len(buckets) + column, return_inverse=True)[1]
    shares = counts / np.bincount(same, counts)[same]
    return sparse.csr_array((shares, column, ends), shape=(len(words.rows), len(buckets)))


def _known(counts: Matrix, buckets: Array) -> tuple[Array, Array, Array]:
    """The stored cells that are among the buckets, their places there, and where rows end."""
    if counts.nnz > _CELLS_TO_REPAY_A_TABLE:
        table = np.zeros(BUCKETS, np.int32)
        table[buckets] = np.arange(len(buckets))
        column = table[counts.indices]
    else:
        column = np.searchsorted(buckets, counts.indices).clip(max=len(buckets) - 1)
    known = np.flatnonzero(buckets[column] == counts.indices)
    return known, column[known], np.searchsorted(known, counts.indptr).astype(column.dtype)
