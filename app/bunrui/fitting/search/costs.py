"""Guesses how long what follows the search will take. The guesses need only be rough."""

import time
from functools import cache

import numpy as np

from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.leaderboard import Entry, Leaderboard
from bunrui.learners.tuning import Outlook, Proposal, Timing
from bunrui.numerics.arrays import is_sparse

# Nanoseconds on a reference core.
_A_FIT, _A_CELL, _A_RANKED_CELL, _A_CALIBRATED_CELL = 4e6, 30.0, 80.0, 150.0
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
    def __init__(self, experiment: Experiment, board: Leaderboard) -> None:
        data, self.board = experiment.data, board
        size, classes, kind = data.cells.size, len(data.classes), data.schema.kind
        self.folds = experiment.folds.count * experiment.validated
        matrix = board.runner.task("standard").rows if kind == "vector" else None
        width, compares = (
            1.0 if matrix is None else matrix.size / matrix.shape[0],
            bool(board.trials.splits),
        )
        self.outlook = Outlook(
            kind, size, width, is_sparse(matrix), classes, experiment.metric, compares, _slowness()
        )
        scored = size if self.folds > 1 else size / 5 * self.folds
        evidence = scored * min(classes, 30) ** 2 + 20 * scored * classes
        self.assessing = 0.05 + _slowness() * _A_CALIBRATED_CELL * evidence / 1e9

    def hopeless(self, proposal: Proposal, seconds: float) -> bool:
        return (
            proposal.method.least_seconds(proposal, self.outlook) * (1 + 0.7 * self.folds) > seconds
        )

    def of_fit(self, entry: Entry) -> float:
        outlook, splits = self.outlook, self.board.trials.splits
        cell = _A_RANKED_CELL if entry.candidate.scale == "rank" else _A_CELL
        encoding = _slowness() * (_A_FIT + cell * outlook.rows * outlook.width) / 1e9
        rows = len(splits[0].train) if splits else outlook.rows
        timing = Timing(entry.seconds, rows, len(self.board.targets), entry.kept_share)
        return encoding + entry.candidate.learner.fit_seconds(outlook, timing)

    def to_finish(self, winners: list[Entry]) -> float:
        """The last winner's folds and final fit, and one fold for each winner that differs."""
        others = sum(self.of_fit(entry) for entry in winners if entry is not winners[-1])
        # A fold's fit is smaller, but it also has to predict.
        return self.of_fit(winners[-1]) * (1 + self.folds) + others + self.assessing
