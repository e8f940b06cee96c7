"""Exact ROC AUC and average precision, without holding every row's probability of every class."""

import numpy as np

from bunrui.assessment.metrics import ranking_quality
from bunrui.numerics.arrays import Array
from bunrui.schemas.training import Metric


class RankingTally:
    """For each class, where the other rows fall among its own: at one of them, or between two."""

    def __init__(self, targets: Array, own: Array, weights: Array) -> None:
        """`own` is each row's probability of its true class."""
        self.cuts: dict[int, Array] = {}
        self.hits: dict[int, Array] = {}
        self.misses: dict[int, Array] = {}
        for position in np.unique(targets).tolist():
            rows = targets == position
            cuts, places = np.unique(own[rows], return_inverse=True)
            self.cuts[position] = np.append(cuts, np.inf)
            self.hits[position] = np.bincount(2 * places + 1, weights[rows], 2 * len(cuts) + 1)
            self.misses[position] = np.zeros(2 * len(cuts) + 1)

    def add(self, targets: Array, probabilities: Array, weights: Array) -> None:
        """Some of the same rows. Each must come once."""
        for position, cuts in self.cuts.items():
            shares = probabilities[:, position]
            places = np.searchsorted(cuts, shares)
            places = 2 * places + (cuts[places] == shares)
            np.add.at(self.misses[position], places, weights * (targets != position))

    def quality(self, metric: Metric) -> float | None:
        """The mean of each class against the rest."""
        if len(self.cuts) < 2:
            return None
        values = []
        for position, hits in self.hits.items():
            weights = np.array([hits, self.misses[position]])
            sides, places = np.nonzero(weights)
            values.append(ranking_quality(metric, places[:, None], sides, 0, weights[weights > 0]))
        return float(np.mean(np.array(values, float)))
