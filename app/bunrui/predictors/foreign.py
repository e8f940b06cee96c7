"""Imported models, which vote and break ties as their sources do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import TypeAdapter

from bunrui.errors import not_in_onnx
from bunrui.kernels import parse_kernel
from bunrui.kernels.gram import Gram, PairwiseGram
from bunrui.numerics.arrays import Array, Matrix, dense
from bunrui.numerics.heap_search import first_found, visiting_order
from bunrui.numerics.onnx_builder import Value
from bunrui.predictors.base import ROUNDING, OnnxScores
from bunrui.predictors.duels import Duels, worst_duels
from bunrui.predictors.shapes import Floats, Integers, Sizes, check_arrays, require
from bunrui.predictors.vote import NeighbourVote
from bunrui.schemas.fields import Number

_LIFT = 1e-6
_INDEFINITE = ("sigmoid", "polynomial")


@dataclass(kw_only=True, eq=False)
class DuelVotes(Duels):
    """LIBSVM's rule: the most duels won. The winner's score is lifted to the top if need be."""

    kind = "duel_votes"

    ranks: Annotated[Array, Integers("outputs", below="outputs")]
    """Each class's place in the source. The later class wins a drawn duel."""
    ties: Literal["first", "confidence"]
    """Among equal votes: the earliest class, or the largest sum of decisions."""

    @cached_property
    def _gram(self) -> Gram:
        kernel = self.kernel
        if kernel["type"] not in _INDEFINITE:
            return parse_kernel(kernel).gram(self.vectors)

        def formula(x: Matrix, y: Matrix) -> Array:
            """These need not be positive definite, so they are not among our own kernels."""
            base = kernel["gamma"] * dense(x @ y.T) + kernel["coef0"]
            return np.tanh(base) if kernel["type"] == "sigmoid" else base ** kernel["degree"]

        return PairwiseGram(self.vectors, formula)

    @classmethod
    def _check_kernel(cls, kernel: Any, given: str) -> None:
        if kernel["type"] not in _INDEFINITE:
            return super()._check_kernel(kernel, given)
        TypeAdapter(list[Number]).validate_python([kernel["gamma"], kernel["coef0"]])
        return require(kernel.get("degree", 0) in range(101), "the degree is out of range")

    @cached_property
    def _rough(self) -> None:
        """Any duel may decide the vote, so none is left to float32."""

    def _duels(self, rows: Matrix) -> tuple[Array, Array]:
        """One within rounding of 0 is drawn, or the processor and the batch would decide it."""
        decisions, sizes = super()._duels(rows)
        return np.where(np.abs(decisions) < ROUNDING * sizes[:, None, None], 0, decisions), sizes

    def _snapped(self, scores: Array, noise: Array | float) -> Array:
        return scores

    def _class_scores(self, decisions: Array) -> Array:
        later = self.ranks[:, None] > self.ranks
        votes = ((decisions > 0) | ((decisions == 0) & later)).sum(axis=2)
        if self.ties == "first":
            winners = (votes - self.ranks / len(self.ranks)).argmax(axis=1)
        else:
            sums = decisions.sum(axis=2)
            winners = (votes + sums / (3 * (np.abs(sums) + 1))).argmax(axis=1)
        worst, won = worst_duels(decisions), winners[:, None] == np.arange(len(self.ranks))
        rival = np.where(won, -np.inf, worst).max(axis=1, keepdims=True)
        return np.where(won & (worst <= rival), rival + _LIFT * (1 + abs(rival)), worst)

    def onnx(self, rows: Value) -> OnnxScores:
        (worst, _, duels), later = super().onnx(rows), self.ranks[:, None] > self.ranks
        assert duels is not None
        votes = (duels > 0.0).then("Or", (duels >= 0.0) & later).number().sum(2, keep=False)
        if self.ties == "first":
            votes = votes - self.ranks / len(self.ranks)
        else:
            sums = duels.sum(2, keep=False)
            votes = votes + sums / ((sums.then("Abs") + 1.0) * 3.0)
        won = votes.first_largest().one_hot(len(self.ranks))
        rival = rows.graph.where(won, -rows.graph.far, worst).max()
        lifted = rival + (rival.then("Abs") + 1.0) * _LIFT
        return OnnxScores(rows.graph.where(won & (worst <= rival), lifted, worst), 0.0, duels)


@dataclass(kw_only=True, eq=False)
class ExactVote(NeighbourVote):
    """scikit-learn's rule: just k rows vote, and the first of the leading classes wins."""

    kind = "exact_vote"

    tree: dict[str, Array] | None
    """The source's search tree, which decides among rows tied for the last place."""

    def _raw_scores(self, rows: Matrix) -> tuple[Array, float]:
        rows = dense(rows)
        voters, distances = np.empty((len(rows), self.k), np.intp), np.empty((len(rows), self.k))
        for part, (query, row, distance, _) in self._search.search(self.placed(rows), self.k):
            found = np.bincount(query)
            places = (np.cumsum(found) - found)[:, None] + np.arange(self.k)
            voters[part], distances[part] = row[places], distance[places]
            for tied in np.flatnonzero(found > self.k):
                if np.ptp(self.targets[row[places[tied, 0] :][: found[tied]]]):
                    voters[part][tied] = self._as_the_source_finds(rows[part][tied])
        if self.metric == "cosine":
            distances = distances**2 / 2
        weights = np.ones(distances.shape)
        if self.weighting == "distance":
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        votes = np.zeros((len(rows), len(self.class_weights)))
        np.add.at(votes, (np.arange(len(rows))[:, None], self.targets[voters]), weights)
        return votes / votes.sum(axis=1, keepdims=True), 1e-12

    @cached_property
    def _placed_rows(self) -> Array:
        return self.placed(self.rows)

    def _as_the_source_finds(self, row: Array) -> Array:
        power = {"manhattan": 1.0, "chebyshev": np.inf}.get(self.metric, 2.0)
        order = (
            np.arange(len(self.rows))
            if self.tree is None
            else visiting_order(self.tree, row, power)
        )
        return first_found(self._placed_rows, self.placed(row[None])[0], power, order, self.k)

    def onnx(self, rows: Value) -> OnnxScores:
        raise not_in_onnx("an imported k-NN's choice among tied neighbours")

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        super().check(state, sizes)
        if (tree := state["tree"]) is not None:
            corners, spans = Floats("nodes", "width"), Integers("nodes", 2, below=sizes["rows"] + 1)
            check_arrays(tree, sizes, radii=Floats("nodes"), lows=corners, highs=corners)
            check_arrays(tree, sizes, order=Integers("rows", below="rows"), spans=spans)
            leaves = np.diff(tree["spans"][sizes["nodes"] // 2 :])
            require(np.abs(leaves).sum() == sizes["rows"], "the tree is not whole")
