"""What the kernels on structured items share: normalising, and one Gram matrix for all folds."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field, StrictBool

from bunrui.errors import InputError
from bunrui.kernels.base import Kernel
from bunrui.kernels.embeddings import Embedding
from bunrui.kernels.gram import Gram
from bunrui.kernels.items import Items, Pool
from bunrui.numerics.arrays import Array, batches
from bunrui.numerics.threads import spread
from bunrui.schemas.json_text import json_bytes

Normalize: TypeAlias = Annotated[
    StrictBool, Field(description="Divide by √(k(x, x) · k(y, y)), so that size does not count.")
]

_KEPT_CELLS = 10_000**2


@dataclass(frozen=True, kw_only=True)
class ItemKernel(Kernel):
    normalize: Normalize = True

    @abstractmethod
    def _embed(self, pool: Pool) -> Embedding: ...

    @cached_property
    def key(self) -> bytes:
        return json_bytes(self.describe())

    def embedding(self, pool: Pool) -> Embedding:
        return pool.remembered(self.key, lambda: self._checked(pool))

    def _checked(self, pool: Pool) -> Embedding:
        embedding = self._embed(pool)
        if len(huge := np.flatnonzero(~(self._own_values(embedding) < 1e100))):
            remedy = "" if self.normalize else "; set normalize to true"
            raise InputError(
                f"{pool.where(huge[0])} is so large that the {self.type} kernel overflows{remedy}.",
                code="too_large",
            )
        return embedding

    def _own_values(self, embedding: Embedding) -> Array:
        own = embedding.diagonal
        with np.errstate(all="ignore"):
            if embedding.logarithmic:
                return np.exp(own - own if self.normalize else own)
            return own / np.where(own > 0, own, 1) if self.normalize else own

    def training_rows(self, rows: Items, positions: Array | None) -> Items:
        pool = rows.pool
        cells = len(pool.given) ** 2
        if self.key not in pool.matrices and cells <= _KEPT_CELLS:
            while cells * (len(pool.matrices) + 1) > _KEPT_CELLS:
                del pool.matrices[next(iter(pool.matrices))]
            pool.matrices[self.key] = self._whole_matrix(pool)
        return rows

    def _whole_matrix(self, pool: Pool) -> Array:
        size = len(pool.given)
        matrix, everything = np.empty((size, size)), np.arange(size)
        self.embedding(pool)

        def fill(part: slice) -> None:
            tile = self.comparer(pool, everything[: part.stop])(pool, everything[part])
            matrix[part, : part.stop], matrix[: part.stop, part] = tile, tile.T

        spread(fill, reversed(list(batches(size, 1, max(size // 24, 64)))))
        return matrix

    def comparer(self, pool: Pool, columns: Array) -> Callable[[Pool, Array], Array]:
        theirs = self.embedding(pool)
        compare = theirs.comparer(columns)

        def finished(other: Pool, rows: Array) -> Array:
            ours = self.embedding(other)
            values, a, b = compare(ours, rows), ours.diagonal[rows, None], theirs.diagonal[columns]
            if theirs.logarithmic:
                return np.exp(values - (a + b) / 2 if self.normalize else values)
            if not self.normalize:
                return values
            return values / np.sqrt(np.where(a > 0, a, 1)) / np.sqrt(np.where(b > 0, b, 1))

        return finished

    def gram(self, rows: Items) -> Gram:
        return _ItemGram(self, rows)

    def diagonal(self, rows: Items) -> Array:
        return self._own_values(self.embedding(rows.pool))[rows.index]


class _ItemGram(Gram):
    def __init__(self, kernel: ItemKernel, items: Items) -> None:
        self.kernel, self.pool, self.index = kernel, items.pool, items.index
        self.size = len(items.index)

    def _bound(self, columns: Array) -> Callable[[Pool, Array], Array]:
        matrix = self.pool.matrices.get(self.kernel.key)
        if matrix is None:
            return self.kernel.comparer(self.pool, columns)
        return lambda pool, rows: (
            matrix[np.ix_(rows, columns)]
            if pool is self.pool
            else self.kernel.comparer(self.pool, columns)(pool, rows)
        )

    @cached_property
    def _all_columns(self) -> Callable[[Pool, Array], Array]:
        return self._bound(self.index)

    def against(self, queries: Items) -> Array:
        return self._all_columns(queries.pool, queries.index)

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        bound = self._bound(self.index[columns])
        return lambda rows: bound(self.pool, self.index[rows])
