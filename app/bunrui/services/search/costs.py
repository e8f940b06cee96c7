"""Guesses, from the trials, how long a candidate takes on all the rows. They need only be rough."""

import time
from functools import cache

import numpy as np

from bunrui.numerics.arrays import is_sparse
from bunrui.numerics.threads import thread_count
from bunrui.services.search.choice import Problem
from bunrui.services.search.contest import Contest, Entry
from bunrui.services.search.menu import Line

_GROWTH = {"knn": 1.7, "kernel_fisher": 2.0, "svm": 2.0}
# Nanoseconds on a reference core: for a kernel value, and for each of its features.
_VALUE, _FEATURE = 4.0, {"rbf": 0.04, "laplacian": 0.2}
_SPARSE_FEATURE = 1.0
_A_DUEL, _A_FIT, _A_CELL = 4e5, 4e6, 30.0
_A_RANKED_CELL = 80.0
_A_CALIBRATED_CELL = 150.0
_REFERENCE_SECONDS = 0.9e-3


@cache
def _slowness() -> float:
    """This machine against the reference, by one tile of an rbf kernel."""
    rows, times = np.full((512, 64), 0.1, np.float32), []
    for _ in range(9):
        started = time.perf_counter()
        np.exp(rows @ rows.T.copy())
        times.append(time.perf_counter() - started)
    return float(np.clip(np.median(times) / _REFERENCE_SECONDS, 0.5, 2))


class Costs:
    def __init__(self, problem: Problem, contest: Contest) -> None:
        self.contest, self.size = contest, problem.data.cells.size
        self.classes = len(problem.data.classes)
        self.folds = problem.folds.count * problem.validated
        matrix = contest.arena.matrix("standard") if problem.data.schema.kind == "vector" else None
        scored = self.size if self.folds > 1 else self.size / 5 * self.folds
        evidence = scored * min(self.classes, 30) ** 2 + 20 * scored * self.classes
        self.assessing = 0.05 + _slowness() * _A_CALIBRATED_CELL * evidence / 1e9
        self.sparse = is_sparse(matrix)
        self.width = 1.0 if matrix is None else matrix.size / matrix.shape[0]

    def _svm(self, kernel: str, support_share: float, cost: float) -> float:
        feature = _SPARSE_FEATURE if self.sparse else _FEATURE[kernel]
        value = _VALUE * (1 + 4 * self.sparse) + feature * self.width
        duels = 1 if self.classes == 2 else 2 * (1 - 1 / self.classes)
        values = duels * self.size**2 * support_share * (1 + cost * support_share**2) ** 0.4
        shared = values * value / thread_count() ** 0.6
        return _slowness() * (shared + _A_DUEL * self.classes * (self.classes - 1) / 2) / 1e9

    def is_large(self, seconds: float) -> bool:
        return self.hopeless(Line("svm", kernel="rbf"), seconds / 6)

    def hopeless(self, line: Line, seconds: float) -> bool:
        if line.kernel not in _FEATURE:
            return False
        return self._svm(line.kernel, 0.2 / self.classes**0.5, 1) * (1 + 0.7 * self.folds) > seconds

    def of_fit(self, entry: Entry) -> float:
        candidate, splits = entry.candidate, self.contest.trials.splits
        cell = _A_RANKED_CELL if candidate.scale == "rank" else _A_CELL
        overhead = _slowness() * (_A_FIT + cell * self.size * self.width) / 1e9
        share = entry.support_share
        kernel = (candidate.params.get("kernel") or {}).get("type")
        if share is not None and kernel in _FEATURE:
            # Where classes part cleanly, a larger table needs a smaller share of support vectors.
            share *= (self.contest.arena.data.cells.size / self.size) ** (0.4 * (1 - share))
            return overhead + self._svm(kernel, share, candidate.params["C"])
        if share is not None:  # the items' Gram matrix is the cost, and is shared
            return (
                overhead + 2 * entry.seconds * (self.size / self.contest.arena.data.cells.size) ** 2
            )
        growth = self.size / (len(splits[0].train) if splits else self.size)
        return overhead + entry.seconds * growth ** _GROWTH.get(candidate.algorithm, 1.0)

    def to_finish(self, winners: list[Entry]) -> float:
        """The last winner's folds and final fit, and one fold for each winner that differs."""
        others = sum(self.of_fit(entry) for entry in winners if entry is not winners[-1])
        # A fold's fit is smaller, but it also has to predict.
        return self.of_fit(winners[-1]) * (1 + self.folds) + others + self.assessing
