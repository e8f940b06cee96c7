"""A vote among the nearest stored rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from scipy import sparse

from bunrui.errors import not_in_onnx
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
from bunrui.numerics.onnx_builder import Value
from bunrui.numerics.threads import spread
from bunrui.predictors.base import OnnxScores, Predictor, Witnesses, cost_of, is_one_product
from bunrui.predictors.onnx_kernels import as_constant, onnx_distances
from bunrui.predictors.shapes import Floats, Integers, Rows, Sizes, require

Metric = Literal["euclidean", "manhattan", "chebyshev", "cosine"]
Weighting = Literal["uniform", "distance"]
_MOST_WITNESSES = 50


@dataclass(kw_only=True, eq=False)
class NeighbourVote(Predictor):
    """Scores are the classes' shares of the vote."""

    kind = "vote"

    rows: Annotated[Matrix, Rows("rows")]
    class_weights: Annotated[Array, Floats("outputs")]
    targets: Annotated[Array, Integers("rows", below="outputs")]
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
        return cost_of(self.rows) + 500 * self.k

    @property
    def is_quick(self) -> bool:
        return is_one_product(self.kernel)

    @property
    def rows_named(self) -> int:
        return len(self.targets)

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

    def centre(self) -> Array:
        return self.rows.mean(axis=0)

    def witnesses(self, row: Matrix, first: int, second: int) -> Witnesses:
        _, found = next(self._search.search(self.placed(row), self.k))
        rows, distances = found.row[:_MOST_WITNESSES], found.distance[:_MOST_WITNESSES]
        distances = distances**2 / 2 if self.metric == "cosine" else distances
        return Witnesses("neighbours", rows, self.targets[rows], "distance", distances)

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

    def onnx(self, rows: Value) -> OnnxScores:
        """Rows tied with the k-th share its place, and the nearer of tied classes wins."""
        if self.kernel is not None:
            raise not_in_onnx("knn with a kernel")
        graph, stored = rows.graph, as_constant(self.rows)
        if self.metric == "cosine":
            lengths = (rows * rows).sum().then("Sqrt")
            zero = (lengths <= 0.0).number()
            rows, stored = graph.join([rows / (lengths + zero), zero]), self.placed(stored)
        distance = onnx_distances(rows, stored, self.metric)
        if self.metric in ("euclidean", "cosine"):
            distance = distance.then("Sqrt")
        # In float32 even a stored row's own copy is a little way off, by a share of its size.
        blur = rows.less(rows.usual).then("Abs").max() * 1e-6 if graph.is_single else 0.0
        tie = graph.tolerance(TIE)
        kth = distance.then("TopK", [self.k], outputs=2, largest=0).max()
        # onnxruntime's optimiser would drop a factor of 1 ± tie, which is 1 in float32.
        nearer = (distance < kth - kth * tie - blur).number()
        tied = (distance <= kth + kth * tie + blur).number() - nearer
        share = nearer - tied * (nearer.sum() - float(self.k)) / tied.sum()
        weight = share * self.class_weights[self.targets].astype(float)
        if self.metric == "cosine":
            distance = distance * distance / 2.0
        if self.weighting == "distance":
            weight = weight * graph.where(distance > 0.0, distance.min() / distance, 1.0)
        membership = graph.value(self.targets[:, None]).one_hot(len(self.class_weights)).number()
        votes = weight @ membership
        shares = votes / votes.sum()
        top = shares.max()
        leading = shares >= top - tie
        mean_distance = graph.where(leading, ((weight * distance) @ membership) / votes, graph.far)
        least = mean_distance.min()
        nearest = mean_distance <= least + least * tie + blur
        return OnnxScores(graph.where(nearest, top, graph.where(leading, top - tie, shares)), 0.0)

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        super().check(state, sizes)
        require(type(state["k"]) is int and 1 <= state["k"] <= sizes["rows"], "k is out of range")


def _on_unit_sphere(rows: Matrix) -> Matrix:
    """Rows whose squared distances are twice their cosine distances.

    A zero row goes to an axis of its own, at right angles to all others.
    """
    lengths = np.sqrt(squared_norms(rows))[:, None]
    zero = (lengths == 0).astype(float)
    if is_sparse(rows):
        return sparse.hstack([rows.multiply(1 / (lengths + zero)), zero], format="csr")
    return np.hstack([rows / (lengths + zero), zero])
