"""What a choice will cost in time, now and at each prediction. The guesses need only be rough."""

from collections.abc import Collection

import numpy as np

from bunrui.fitting.experiment import Experiment, most_scored
from bunrui.fitting.search.leaderboard import Entry, Leaderboard
from bunrui.numerics.threads import thread_count

_SECONDS_A_MULTIPLICATION = 3e-11
_A_FIT, _A_CALIBRATED_CELL = 0.004, 4e-7
_QUICK_ENOUGH, _A_CELL_READ = 6e5, 3000
"""Multiplications: for a row of 20,000 a second, and for reading each of its cells."""
# A choice must lower the loss by these shares for each doubling of its time past what is allowed.
_SAMPLING, _OVERRUN, _SLOW_SERVING = 0.03, 1.0, 0.1
_A_MEMBER = 0.001
_LEAST_SAMPLE = 200


class Costs:
    def __init__(self, experiment: Experiment, board: Leaderboard, width: float) -> None:
        self.size, self.classes = experiment.data.cells.size, len(experiment.data.classes)
        splits = experiment.folds.splits() if experiment.validated else []
        self.fold_rows, self.scored = (
            [len(s.train) for s in splits],
            sum(len(s.test) for s in splits),
        )
        self.searched, self.has_holdout = len(board.targets), experiment.has_holdout
        self.trial_rows = max(
            (len(split.train) for split in board.trials.splits), default=self.size
        )
        self.runner, self.serving_limit = board.runner, _QUICK_ENOUGH + _A_CELL_READ * width
        self.workers = max(min(experiment.executor.width, len(splits)), 1)
        self._encodings: dict[object, tuple[float, float]] = {}

    def note_encoding(self, entry: Entry) -> None:
        encoder, _, seconds = self.runner.encoded(entry.candidate.encoding)
        self._encodings[entry.candidate.encoding] = seconds / self.searched, encoder.cost

    def serving(self, entries: Collection[Entry], rows: int | None = None) -> float:
        more = (rows or self.size) / self.trial_rows
        encoding = sum(self._encodings[how][1] for how in {e.candidate.encoding for e in entries})
        return encoding + sum(e.cost * more ** e.candidate.learner.growth[1] for e in entries)

    def of_fit(self, entries: Collection[Entry], rows: int) -> float:
        """Members are fitted side by side, each on a core of its own."""
        each = [
            e.seconds * (rows / self.trial_rows) ** e.candidate.learner.growth[0] for e in entries
        ]
        encoding = rows * sum(
            self._encodings[how][0] for how in {e.candidate.encoding for e in entries}
        )
        # Trials shared the cores too, so a member speeds up once the others have ended.
        return (
            _A_FIT
            + encoding
            + 0.35 * max(each)
            + 0.65 * sum(each) / min(thread_count(), max(len(each), 2))
        )

    def fit_sizes(self, rows: int | None) -> list[int]:
        """Of each fold's fit and the final one, which a holdout's on a sample stands for."""
        final = [] if rows and self.has_holdout else [self.size]
        return [min(size, rows or size) for size in self.fold_rows + final]

    def to_finish(self, entries: Collection[Entry], rows: int | None = None) -> float:
        sizes, scored = (
            self.fit_sizes(rows),
            min(self.scored, most_scored(self.classes) if rows else self.size),
        )
        fits = [self.of_fit(entries, size) for size in sizes]
        # Folds also fit what they would have chosen themselves.
        folds = (
            sum(fits[: len(self.fold_rows)])
            * (1.5 if len(self.fold_rows) > 1 else 1)
            / self.workers
        )
        a_row = _SECONDS_A_MULTIPLICATION * self.serving(entries, rows) + _A_CALIBRATED_CELL * (
            self.classes + 10
        )
        return folds + sum(fits[len(self.fold_rows) :]) + scored * a_row

    def affordable_rows(self, entries: Collection[Entry], seconds: float) -> int | None:
        """None for all of them."""
        if self.to_finish(entries) <= seconds or self.size <= 2 * _LEAST_SAMPLE:
            return None
        most = self.fold_rows[0] if self.has_holdout else self.size
        sizes = (
            np.geomspace(most, min(max(_LEAST_SAMPLE, 3 * self.classes), most), 60)
            .round()
            .astype(int)
            .tolist()
        )
        return next((size for size in sizes if self.to_finish(entries, size) <= seconds), sizes[-1])

    def burden(self, entries: Collection[Entry], seconds: float) -> float:
        """A factor on a choice's loss, so that one that buys little for its cost loses."""
        late = max(np.log2(self.to_finish(entries) / seconds), 0)
        slow = max(np.log2(self.serving(entries) / self.serving_limit + 1e-9), 0)
        lateness = _SAMPLING if self.has_holdout else _OVERRUN
        return (1 + _A_MEMBER * len(entries)) * (1 + lateness) ** late * (1 + _SLOW_SERVING) ** slow
