"""A vote among the nearest stored rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from bunrui.kernels import parse_kernel
from bunrui.numerics.arrays import Array, Matrix, batches, is_sparse, like, squared_norms
from bunrui.numerics.distances import manhattan_distances, scipy_distances
from bunrui.numerics.neighbours import (
    TIE,
    EuclideanSearch,
    Neighbours,
    NeighbourSearch,
    TileSearch,
    nearest,
)
from bunrui.numerics.threads import spread
from bunrui.predictors.base import Predictor, cost_of

Metric = Literal["euclidean", "manhattan", "chebyshev", "cosine"]
Weighting = Literal["uniform", "distance"]


@dataclass(kw_only=True, eq=False)
class NeighbourVote(Predictor):
    """Scores are the classes' shares of the vote."""

    kind = "vote"
    matrices = ("rows",)

    rows: Matrix
    targets: Array
    class_weights: Array
    k: int
    weighting: Weighting
    metric: Metric
    kernel: dict[str, Any] | None = None

    @cached_property
    def _search(self) -> NeighbourSearch:
        rows, size = self.rows, len(self.targets)
        if self.kernel is not None:
            return parse_kernel(self.kernel).search(rows)
        if self.metric == "manhattan":
            return TileSearch(size, lambda queries: manhattan_distances(queries, rows))
        if self.metric == "chebyshev":
            return TileSearch(size, lambda queries: scipy_distances(queries, rows, "chebyshev"))
        return EuclideanSearch(self.placed(rows))

    @property
    def cost(self) -> int:
        return cost_of(self.rows, self.kernel) + 500 * self.k

    def placed(self, rows: Matrix) -> Matrix:
        rows = like(rows, self.rows)
        return _on_unit_sphere(rows) if self.metric == "cosine" else rows

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        scores = np.empty((rows.shape[0], len(self.class_weights)))
        search, placed = self._search, self.placed(rows)

        def fill(share: slice) -> None:
            for part, neighbours in search.search(placed[share], self.k):
                scores[share][part] = self._vote(neighbours, part.stop - part.start)

        spread(fill, batches(len(scores), 1, 512))
        return scores, 0.0

    def scores_for_each(self, ks: list[int], rows: Matrix) -> list[Array]:
        """The scores under each k, from one search."""
        scores = np.empty((len(ks), rows.shape[0], len(self.class_weights)))
        for part, (query, row, distance, _) in self._search.search(self.placed(rows), max(ks)):
            for own, k in zip(scores, ks, strict=True):
                own[part] = self._vote(nearest(query, row, distance, k), part.stop - part.start)
        return list(scores)

    def neighbours(self, row: Matrix) -> tuple[Array, Array]:
        """One row's voters, nearest first, and their distances."""
        _, found = next(self._search.search(self.placed(row), self.k))
        return found.row, found.distance**2 / 2 if self.metric == "cosine" else found.distance

    def _vote(self, neighbours: Neighbours, queries: int) -> Array:
        query, row, distance, share = neighbours
        if self.metric == "cosine":
            distance = distance**2 / 2
        classes, voter = len(self.class_weights), self.targets[row]
        weight = share * self.class_weights[voter]
        if self.weighting == "distance":
            least = distance[np.searchsorted(query, query)]
            # Relative to the nearest, so that exact matches take the whole vote.
            weight *= np.divide(least, distance, out=np.ones(len(row)), where=distance > 0)

        def tally(values: Array) -> Array:
            totals = np.bincount(query * classes + voter, values, queries * classes)
            return totals.reshape(queries, classes)

        votes = tally(weight)
        shares = votes / votes.sum(axis=1, keepdims=True)
        top = shares.max(axis=1, keepdims=True)
        leading = shares >= top - TIE
        mean_distance = np.where(leading, tally(weight * distance) / votes.clip(1e-300), np.inf)
        nearer = mean_distance <= mean_distance.min(axis=1, keepdims=True) * (1 + TIE)
        # A leader that loses on distance scores just under the top: the label stays the argmax.
        return np.where(nearer, top, np.where(leading, top - TIE, shares))


def _on_unit_sphere(rows: Matrix) -> Matrix:
    """Rows whose squared distances are twice their cosine distances.

    A zero row goes to an axis of its own, at right angles to all others.
    """
    lengths = np.sqrt(squared_norms(rows))[:, None]
    zero = (lengths == 0).astype(float)
    if is_sparse(rows):
        return sparse.hstack([rows.multiply(1 / (lengths + zero)), zero], format="csr")
    return np.hstack([rows / (lengths + zero), zero])
