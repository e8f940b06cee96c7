"""Items in the form that a kernel compares: explicit features, or input to a compiled routine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, dense, squared_norms
from bunrui.numerics.threads import spread

Comparer: TypeAlias = Callable[[Any, Array], Array]
"""From an embedding and positions in it, to those items' kernel values with the bound ones."""

_MAX_FEATURE_COUNTS = 60_000_000
_DENSE_SHARE = 0.05


class Embedding(ABC):
    logarithmic = False
    """Whether values come as their logarithms, which normalising needs if they are huge or tiny."""

    diagonal: Array

    @abstractmethod
    def comparer(self, columns: Array) -> Comparer: ...


class SparseFeatures(Embedding):
    """Features are named by 64-bit keys, so new items need no vocabulary. Repeats add up."""

    def __init__(self, size: int, item: Array, key: Array, value: Array | None = None) -> None:
        self.keys, column = np.unique(key, return_inverse=True)
        value = np.ones(len(item)) if value is None else value
        self.matrix = sparse.csr_array((value, (item, column)), shape=(size, len(self.keys)))
        self.diagonal = squared_norms(self.matrix)

    def comparer(self, columns: Array) -> Comparer:
        theirs = self.matrix[columns].T.tocsr()
        crowded = theirs.nnz > _DENSE_SHARE * theirs.shape[0] * theirs.shape[1]
        theirs = theirs.toarray() if crowded else theirs

        def compare(other: SparseFeatures, rows: Array) -> Array:
            ours = other.matrix[rows] if other is self else self._aligned(other, rows)
            return dense(ours) @ theirs if crowded else dense(ours @ theirs)

        return compare

    def _aligned(self, other: "SparseFeatures", rows: Array) -> Any:
        cells = other.matrix[rows].tocoo()
        keys = other.keys[cells.col]
        column = np.searchsorted(self.keys, keys)
        known = column < len(self.keys)
        known[known] = self.keys[column[known]] == keys[known]
        shared = cells.data[known], (cells.row[known], column[known])
        return sparse.csr_array(shared, shape=(len(rows), len(self.keys)))


def check_feature_count(number: float, remedy: str) -> None:
    if number > _MAX_FEATURE_COUNTS:
        raise InputError(
            f"The kernel would count more than {_MAX_FEATURE_COUNTS:,} features over these rows; "
            f"{remedy}.",
            code="too_large",
        )


class Pairwise(Embedding):
    """Each item is a few arrays, laid end to end for a compiled `routine`.

    It is called as routine(ours, row, theirs, columns, *settings). `ours` and `theirs` are
    (starts, *arrays), where item i has array a from starts[i, a] to starts[i + 1, a].
    """

    def __init__(
        self,
        items: Sequence[Sequence[Array]],
        routine: Callable[..., Array],
        *settings: Any,
        logarithmic: bool = False,
    ) -> None:
        starts = np.zeros((len(items) + 1, len(items[0])), np.int64)
        np.cumsum([[len(array) for array in item] for item in items], axis=0, out=starts[1:])
        self.flat = (starts, *map(np.concatenate, zip(*items, strict=True)))
        self.routine, self.settings, self.logarithmic = routine, settings, logarithmic
        alone = np.arange(len(items))[:, None]
        self.diagonal = np.concatenate([self._row(self, at[0], at) for at in alone])

    def _row(self, other: "Pairwise", row: int, columns: Array) -> Array:
        return self.routine(other.flat, row, self.flat, columns, *self.settings)

    def comparer(self, columns: Array) -> Comparer:
        columns = np.ascontiguousarray(columns)

        def compare(other: Pairwise, rows: Array) -> Array:
            values = spread(lambda row: self._row(other, row, columns), rows)
            return np.reshape(values, (len(rows), len(columns)))

        return compare
