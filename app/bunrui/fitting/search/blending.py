"""One view's choice: the best of each family, and the weights that join them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from bunrui.assessment.stacking import laid_out, stack, temperatures
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.costs import Costs
from bunrui.fitting.search.leaderboard import Entry, Leaderboard
from bunrui.fitting.search.standing import standing
from bunrui.numerics.arrays import Array

_MOST_CELLS = 1_000_000
_RIDGE = 4.0
"""Shares weight among members that the rows cannot tell apart."""
_SOFTNESS = 0.5


class Rating(NamedTuple):
    temperature: float
    loss: float
    """The log loss."""
    error: float
    """By the metric; above 0, and less is better."""


class Standings:
    def __init__(self, experiment: Experiment, board: Leaderboard, view: int, costs: Costs) -> None:
        self.experiment, self.board, self.view, self.costs = experiment, board, view, costs
        rows = board.rows(view)
        self._some = slice(None, None, 1 + len(rows) * len(experiment.data.classes) // _MOST_CELLS)
        self.targets = board.targets[rows][self._some]
        self.ratings: dict[Entry, Rating] = {}
        self.kinds: dict[Hashable, list[Entry]] = {}
        """A blend takes at most one of a kind."""

    def _scores(self, entry: Entry) -> Array:
        return self.board.scores(entry, self.view)[self._some]

    def _error(self, scores: Array, loss: float) -> float:
        if self.experiment.metric == "log_loss":
            return loss
        if self.experiment.metric == "cost":  # alone, it would hang on a few dear rows
            return float(
                np.sqrt((1e-9 - standing(self.experiment, scores, self.targets, 0)) * loss)
            )
        return 1 - standing(self.experiment, scores, self.targets, _SOFTNESS) + 1e-3 * (1 + loss)

    def enter(self, kind: Hashable, family: list[Entry]) -> float:
        """Returns the family's least error."""
        ratings = [Rating(1.0, 1.0, 1.0)] * len(family)
        if len(self.targets):
            scores = [self._scores(entry) for entry in family]
            found = zip(scores, *temperatures(laid_out(scores, self.targets)), strict=True)
            ratings = [
                Rating(float(t), float(loss), self._error(own, loss)) for own, t, loss in found
            ]
        self.ratings |= zip(family, ratings, strict=True)
        self.kinds.setdefault(kind, []).extend(family)
        return min(rating.error for rating in ratings)

    def least_error(self, among: list[Entry] | None = None) -> float:
        errors = (self.ratings[entry].error for entry in (self.ratings if among is None else among))
        return min(errors, default=np.inf)

    def choice(self, most: int, seconds: float) -> dict[Entry, float]:
        """Weighted members that can be finished in about `seconds`, the weightiest first."""

        def alone(entry: Entry) -> float:
            return self.ratings[entry].error * self.costs.burden([entry], seconds)

        leaders = [min(entries, key=alone) for entries in self.kinds.values()]
        single = min(leaders, key=alone)
        if most == 1 or len(leaders) == 1 or not len(self.targets):
            return {single: 1.0}
        blend, loss = self._blended(leaders, most, seconds)
        scores = np.sum([weight * self._scores(entry) for entry, weight in blend.items()], axis=0)
        better = self._error(scores, loss) * self.costs.burden(blend, seconds) < alone(single)
        return blend if better and len(blend) > 1 else {single: 1.0}

    def _blended(
        self, members: list[Entry], most: int, seconds: float
    ) -> tuple[dict[Entry, float], float]:
        """Starts from all, and drops the one least missed for as long as that pays."""
        units, losses, _ = np.transpose([self.ratings[entry] for entry in members])
        scores = laid_out([self._scores(entry) for entry in members], self.targets)
        scores *= units[:, None, None]
        weights, steps = (losses.min() / losses) ** 8, 5
        weights /= weights.sum()
        while True:
            (weights,), (loss,), (curvature,) = stack(scores[None], weights[None], _RIDGE, steps)
            if len(members) == 1:
                break
            missed = weights**2 / (
                2 * np.linalg.inv(curvature).diagonal().clip(1e-12) * len(self.targets)
            )
            without = [
                (loss + missed[at]) * self.costs.burden(members[:at] + members[at + 1 :], seconds)
                for at in range(len(members))
            ]
            if len(members) <= most and min(without) > loss * self.costs.burden(members, seconds):
                break
            kept = np.arange(len(members)) != np.argmin(without)
            members = [entry for entry, stays in zip(members, kept, strict=True) if stays]
            scores, units, steps = scores[kept], units[kept], 2
            weights = weights[kept] * weights.sum() / weights[kept].sum()
        loss = temperatures(np.tensordot(weights.astype(np.float32), scores, 1)[None])[1][0]
        return {
            members[at]: float(f"{weights[at] * units[at]:.4g}") for at in np.argsort(-weights)
        }, loss
