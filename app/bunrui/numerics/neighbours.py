"""Exact nearest-neighbour search.

A search yields, for a run of queries, every row as near as the k-th. Ties are kept, so that the
order of the rows can never decide anything.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse, squared_norms
from bunrui.numerics.distances import paired_squared_distances
from bunrui.numerics.threads import may_compile, spread

TIE = 1e-9
"""Distances this close, relatively, are equal: scaling rounds equal differences apart."""

_TILE_CELLS = 1 << 21
_MOST_TILE_CELLS = 1 << 24
_GROUP, _BLOCK = 32, 512
_MOST_COMPILED_K = 64
_WIDEST_FLOAT32 = 4096


class Neighbours(NamedTuple):
    """Parallel arrays, sorted by query and then by distance."""

    query: Array
    row: Array
    distance: Array
    share: Array
    """1, or the fraction of the places left that a row tied with the k-th gets."""


class NeighbourSearch(ABC):
    size: int

    @abstractmethod
    def _candidates(self, queries: Matrix, k: int) -> tuple[Array, Array, Array]:
        """(query, row, exact distance) for at least the rows as near as each query's k-th."""

    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]:
        for part in batches(
            queries.shape[0],
            self.size,
            _TILE_CELLS,
            least=int(np.clip(_MOST_TILE_CELLS // self.size, 16, 256)),
        ):
            yield part, nearest(*self._candidates(queries[part], k), k)


class EuclideanSearch(NeighbourSearch):
    """Shortlists by a matrix product with a proven error bound, then measures the shortlist."""

    def __init__(self, rows: Matrix) -> None:
        self.rows = rows
        self.size, width = rows.shape
        single = not is_sparse(rows) and width <= _WIDEST_FLOAT32
        self._dtype = np.float32 if single else np.float64
        # The product's error is at most this share of ‖x‖² + ‖y‖².
        self._error = 2 * (width + 8) * float(np.finfo(self._dtype).eps)
        self._stretch = (1 + 4 * TIE) / (1 - 4 * self._error)
        if is_sparse(rows):
            self._columns = rows.T.tocsr()
            self._norms = (1 - self._error) * squared_norms(rows)
            return
        sample = rows[:: 1 + self.size // 1000]
        self._centre = sample.mean(axis=0)
        # No cell may be so many units out that its square overflows float32.
        self._unit = max(float(np.ptp(sample, axis=0).max()), 1e-12 * float(np.ptp(rows)), 1e-300)
        blocks = -(-self.size // _BLOCK)
        self._blocks = np.zeros(
            (blocks, width + 1, _BLOCK if blocks > 1 else self.size), self._dtype
        )

        def fill(block: int) -> None:
            centred = (rows[block * _BLOCK : (block + 1) * _BLOCK] - self._centre) * (
                -2 / self._unit
            )
            self._blocks[block, :-1, : len(centred)] = centred.astype(self._dtype).T
            self._blocks[block, -1, : len(centred)] = (1 - self._error) / 4 * squared_norms(centred)

        spread(fill, range(blocks))

    @cached_property
    def _dense_columns(self) -> Array:
        return np.hstack(list(self._blocks))[:, : self.size]

    def _slacks(self, norms: Array) -> Array:
        """A row may be as near as the k-th if its bound is under that one's · stretch + slack."""
        # ‖y‖² ≤ 2‖x‖² + 2‖x − y‖², so far-off rows do not loosen the limit for near ones.
        return ((1 + 5 * self._error) * self._stretch - (1 - self._error)) * norms + 1e-30

    def _candidates(self, queries: Matrix, k: int) -> tuple[Array, Array, Array]:
        # Bounds are on ‖x − y‖² − (1 − error)‖x‖². A query too large for float32 gets a NaN
        # limit, which shortlists every row.
        with np.errstate(over="ignore", invalid="ignore"):
            if is_sparse(self.rows):
                norms = squared_norms(queries)
                query, row = self._shortlist(
                    self._norms - 2 * dense(queries @ self._columns), norms, k
                )
            else:
                centred = (queries - self._centre) / self._unit
                lifted, norms = (
                    np.ones((len(centred), len(self._centre) + 1), self._dtype),
                    squared_norms(centred),
                )
                lifted[:, :-1] = centred
                query, row = self._dense_shortlist(lifted, norms, k)
        return query, row, np.sqrt(paired_squared_distances(queries, self.rows, query, row))

    def _dense_shortlist(self, lifted: Array, norms: Array, k: int) -> tuple[Array, Array]:
        if (
            self._dtype == np.float32
            and may_compile()
            and k <= _MOST_COMPILED_K
            and len(lifted) >= 32
            and norms.max() < 1e30
        ):
            from bunrui.numerics.compiled.shortlist import shortlist

            return shortlist(lifted, self._blocks, self.size, k, self._stretch, self._slacks(norms))
        return self._shortlist(lifted @ self._dense_columns, norms, k)

    def _shortlist(self, bounds: Array, norms: Array, k: int) -> tuple[Array, Array]:
        minima = _group_minima(bounds, k)
        limit = np.partition(minima, k - 1, axis=1)[:, k - 1].astype(
            float
        ) * self._stretch + self._slacks(norms)
        limit[~np.isfinite(limit) | (norms > 1e30)] = np.nan
        return _not_above(bounds, minima, limit)


class TileSearch(NeighbourSearch):
    """Search under any distance, given as a function from queries to queries × rows."""

    def __init__(self, size: int, distances: Callable[[Matrix], Array]) -> None:
        self.size, self.distances = size, distances

    def _candidates(self, queries: Matrix, k: int) -> tuple[Array, Array, Array]:
        distances = self.distances(queries)
        if not np.isfinite(distances).all():
            raise InputError("The distances overflow on these rows; scale them.", code="overflow")
        minima = _group_minima(distances, k)
        limit = np.partition(minima, k - 1, axis=1)[:, k - 1] * (1 + 2 * TIE)
        query, row = _not_above(distances, minima, limit)
        return query, row, distances[query, row]


class MappedSearch(NeighbourSearch):
    """A distance that rises with another. Ranking by the other stays exact where it levels off."""

    def __init__(self, inner: NeighbourSearch, rising: Callable[[Array], Array]) -> None:
        self.inner, self.rising, self.size = inner, rising, inner.size

    def _candidates(self, queries: Matrix, k: int) -> tuple[Array, Array, Array]:
        return self.inner._candidates(queries, k)

    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]:
        for part, found in super().search(queries, k):
            yield part, found._replace(distance=self.rising(found.distance))


def _group_minima(tile: Array, k: int) -> Array:
    """The minimum of each group of columns, where column c is in group c mod the group count.

    The k-th smallest of them bounds the k-th smallest cell, for a fraction of a partition's cost.
    """
    queries, size = tile.shape
    groups = min(size, max(size // _GROUP, 8 * k))
    whole = size - size % groups
    minima = tile[:, :whole].reshape(queries, -1, groups).min(axis=1)
    np.minimum(minima[:, : size - whole], tile[:, whole:], out=minima[:, : size - whole])
    return minima


def _not_above(tile: Array, minima: Array, limit: Array) -> tuple[Array, Array]:
    size, groups = tile.shape[1], minima.shape[1]
    query, group = np.nonzero(~(minima > limit[:, None]))
    members = group[:, None] + np.arange(0, size, groups)
    cells = tile[query[:, None], np.minimum(members, size - 1)]
    pair, member = np.nonzero(~(cells > limit[query, None]) & (members < size))
    return query[pair], members[pair, member]


def nearest(query: Array, row: Array, distance: Array, k: int) -> Neighbours:
    order = np.lexsort((distance, query))
    query, row, distance = query[order], row[order], distance[order]
    counts = np.bincount(query)
    kth = distance[np.cumsum(counts) - counts + k - 1][query]
    nearer = distance < kth * (1 - TIE)
    kept = distance <= kth * (1 + TIE)
    places_left = k - np.bincount(query, nearer)
    tied_share = places_left / np.bincount(query, kept & ~nearer)
    share = np.where(nearer, 1.0, tied_share[query])
    return Neighbours(query[kept], row[kept], distance[kept], share[kept])
