"""64-bit hashes that are the same in every process and release."""

import hashlib
from functools import lru_cache

import numpy as np

from bunrui.numerics.arrays import Array, Matrix, batches, is_sparse


def scrambled(bits: Array) -> Array:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def combined(first: Array, second: Array) -> Array:
    """A hash of ordered pairs."""
    return scrambled(scrambled(first + np.uint64(0x9E3779B97F4A7C15)) ^ second)


def bytes_hash(content: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest())


@lru_cache(4096)
def label_hash(text: str) -> int:
    return bytes_hash(text.encode())


def row_hashes(rows: Matrix, first_column: int = 0) -> Array:
    """The same for a row whether it is dense or sparse."""
    if is_sparse(rows):
        totals = np.zeros(rows.nnz + 1, np.uint64)
        np.cumsum(_cell_hashes(rows.data, first_column + rows.indices), out=totals[1:])
        return np.diff(totals[rows.indptr])
    hashes = np.zeros(len(rows), np.uint64)
    columns = first_column + np.arange(rows.shape[1])
    for part in batches(len(rows), len(columns), 1 << 16):
        hashes[part] = _cell_hashes(rows[part], columns).sum(axis=1, dtype=np.uint64)
    return hashes


def _cell_hashes(values: Array, columns: Array) -> Array:
    bits = (np.where(np.isnan(values), np.inf, values) + 0.0).view(np.uint64)
    salt = scrambled(columns.astype(np.uint64) + np.uint64(1))
    return np.where(values == 0, np.uint64(0), scrambled(scrambled(bits) ^ salt))
