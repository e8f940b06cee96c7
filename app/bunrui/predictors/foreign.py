"""Imported models, which vote and break ties as their sources do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.kernels.gram import Gram, PairwiseGram
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.heap_search import first_found, visiting_order
from bunrui.predictors.duels import Duels
from bunrui.predictors.vote import NeighbourVote

LIFT = 1e-6


@dataclass(kw_only=True, eq=False)
class DuelVotes(Duels):
    """LIBSVM's rule: the most duels won. The winner's score is lifted to the top if need be."""

    kind = "duel_votes"

    ranks: Array
    """Each class's place in the source. The later class wins a drawn duel."""
    ties: Literal["first", "confidence"]
    """Among equal votes: the earliest class, or the largest sum of decisions."""

    @cached_property
    def _gram(self) -> Gram:
        kernel = self.kernel
        if kernel["type"] not in ("sigmoid", "polynomial"):
            return parse_kernel(kernel).gram(self.vectors)

        def formula(x: Matrix, y: Matrix) -> Array:
            """These need not be positive definite, so they are not among our own kernels."""
            base = kernel["gamma"] * dense(x @ y.T) + kernel["coef0"]
            return np.tanh(base) if kernel["type"] == "sigmoid" else base ** kernel["degree"]

        return PairwiseGram(self.vectors, formula)

    def _raw_scores(
        self, rows: Matrix, duels: Array | None = None, roughly: bool = False
    ) -> tuple[Array, Array]:
        scores = np.empty((rows.shape[0], len(self.ranks)))
        later = self.ranks[:, None] > self.ranks
        for part in batches(len(scores), max(len(self.alphas), self.biases.size), 1 << 18):
            decisions = self.decisions(rows[part])
            votes = ((decisions > 0) | ((decisions == 0) & later)).sum(axis=2)
            if self.ties == "first":
                winners = (votes - self.ranks / len(self.ranks)).argmax(axis=1)
            else:
                sums = decisions.sum(axis=2)
                winners = (votes + sums / (3 * (np.abs(sums) + 1))).argmax(axis=1)
            worst = (decisions + self._no_own_duel).min(axis=2)
            won = winners[:, None] == np.arange(len(self.ranks))
            rival = np.where(won, -np.inf, worst).max(axis=1, keepdims=True)
            scores[part] = np.where(won & (worst <= rival), rival + LIFT * (1 + abs(rival)), worst)
            if duels is not None:
                duels[part] = decisions
        return scores, np.zeros((len(scores), 1))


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
