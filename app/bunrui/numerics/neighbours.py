"""Exact nearest-neighbour search.

A search yields, for a run of queries, every row as near as the k-th. Ties are kept, so that the
order of the rows can never decide anything.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse, squared_norms
from bunrui.numerics.distances import paired_squared_distances
from bunrui.numerics.rounded_rows import WIDEST, RoundedRows, Shortlists

TIE = 1e-9
"""Distances this close, relatively, are equal: scaling rounds equal differences apart."""

_TILE_CELLS = 1 << 21
_MOST_TILE_CELLS = 1 << 24
_GROUP = 32


class Neighbours(NamedTuple):
    """Parallel arrays, sorted by query and then by distance."""

    query: Array
    row: Array
    distance: Array
    share: Array
    """1, or the fraction of the places left that a row tied with the k-th gets."""


class NeighbourSearch(ABC):
    @abstractmethod
    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]: ...


class EuclideanSearch(NeighbourSearch):
    """Shortlists by products with a proven error bound, then measures the shortlist."""

    def __init__(self, rows: Matrix) -> None:
        self.rows = rows
        rounds = not is_sparse(rows) and rows.shape[1] <= WIDEST
        with np.errstate(over="ignore", invalid="ignore"):
            self._index = RoundedRows(rows) if rounds else _WideRows(rows)

    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]:
        for part, query, row in self._index.shortlists(queries, k, TIE):
            squares = paired_squared_distances(queries, self.rows, part.start + query, row)
            yield part, nearest(query, row, np.sqrt(squares), k)


class _WideRows:
    """Sparse rows, and dense ones too wide to round, shortlist by a product in float64."""

    def __init__(self, rows: Matrix) -> None:
        self._centre = None if is_sparse(rows) else rows[:: 1 + len(rows) // 1000].mean(axis=0)
        rows = self._centred(rows)
        self._columns = rows.T.tocsr() if is_sparse(rows) else rows.T
        # The product's error is at most this share of ‖x‖² + ‖y‖².
        self._error = 2 * (rows.shape[1] + 8) * float(np.finfo(float).eps)
        self._norms = (1 - self._error) * squared_norms(rows)

    def _centred(self, rows: Matrix) -> Matrix:
        return rows if self._centre is None else rows - self._centre

    def shortlists(self, queries: Matrix, k: int, tie: float) -> Shortlists:
        for part in _tiles(queries.shape[0], len(self._norms)):
            yield part, *self._shortlist(queries[part], k, tie)

    @np.errstate(over="ignore", invalid="ignore")
    def _shortlist(self, queries: Matrix, k: int, tie: float) -> tuple[Array, Array]:
        queries, error = self._centred(queries), self._error
        # Bounds are on ‖x − y‖² − (1 − error)‖x‖².
        bounds = self._norms - 2 * dense(queries @ self._columns)
        minima = _group_minima(bounds, k)
        # ‖y‖² ≤ 2‖x‖² + 2‖x − y‖², so far-off rows do not loosen the limit for near ones.
        stretch = (1 + 4 * tie) / (1 - 4 * error)
        slacks = ((1 + 5 * error) * stretch - (1 - error)) * squared_norms(queries) + 1e-300
        limit = np.partition(minima, k - 1, axis=1)[:, k - 1] * stretch + slacks
        limit[~np.isfinite(limit)] = np.nan  # which shortlists every row
        return _not_above(bounds, minima, limit)


class TileSearch(NeighbourSearch):
    """Search under any distance, given as a function from queries to queries × rows."""

    def __init__(self, size: int, distances: Callable[[Matrix], Array]) -> None:
        self.size, self.distances = size, distances

    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]:
        for part in _tiles(queries.shape[0], self.size):
            yield part, _nearest_in(self.distances(queries[part]), k)


class MappedSearch(NeighbourSearch):
    """A distance that rises with another. Ranking by the other stays exact where it levels off."""

    def __init__(self, inner: NeighbourSearch, rising: Callable[[Array], Array]) -> None:
        self.inner, self.rising = inner, rising

    def search(self, queries: Matrix, k: int) -> Iterator[tuple[slice, Neighbours]]:
        for part, found in self.inner.search(queries, k):
            yield part, found._replace(distance=self.rising(found.distance))


def _tiles(queries: int, rows: int) -> Iterator[slice]:
    return batches(queries, rows, _TILE_CELLS, int(np.clip(_MOST_TILE_CELLS // rows, 16, 256)))


def _nearest_in(distances: Array, k: int) -> Neighbours:
    if not np.isfinite(distances).all():
        raise InputError("The distances overflow on these rows; scale them.", code="overflow")
    minima = _group_minima(distances, k)
    limit = np.partition(minima, k - 1, axis=1)[:, k - 1] * (1 + 2 * TIE)
    query, row = _not_above(distances, minima, limit)
    return nearest(query, row, distances[query, row], k)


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
    order = np.argsort(distance)  # and then a radix sort, which together beat lexsort
    order = order[np.argsort(query[order].astype(np.min_scalar_type(query.max())), kind="stable")]
    query, row, distance = query[order], row[order], distance[order]
    counts = np.bincount(query)
    kth = distance[np.cumsum(counts) - counts + k - 1][query]
    nearer = distance < kth * (1 - TIE)
    kept = distance <= kth * (1 + TIE)
    places_left = k - np.bincount(query, nearer)
    tied_share = places_left / np.bincount(query, kept & ~nearer)
    share = np.where(nearer, 1.0, tied_share[query])
    return Neighbours(query[kept], row[kept], distance[kept], share[kept])
