"""Races candidates. Each view keeps standings of its own, from the trials that it may use."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

import numpy as np

from bunrui.assessment.calibration import Calibration
from bunrui.assessment.metrics import quality
from bunrui.errors import InputError
from bunrui.fitting.executor import Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.trial_runner import TrialRunner
from bunrui.fitting.search.trials import make_trials
from bunrui.numerics.arrays import Array

_HOPELESS = 1.5
"""Standard errors behind the leader after the first trials."""


@dataclass
class Entry:
    candidate: Candidate
    scores: dict[int, Array] = field(default_factory=dict)
    """By trial."""
    seconds: float = 0.0
    """For one trial."""
    kept_share: float | None = None
    screened: dict[int, float] = field(default_factory=dict)
    """By view: the standing after the first trials."""
    standings: dict[int, float] = field(default_factory=dict)
    """By view, for those that kept it to the end."""
    error: InputError | None = None


@dataclass(frozen=True)
class SearchResult:
    final: Candidate
    by_fold: dict[int, tuple[Candidate, Array, Array]] = field(default_factory=dict)
    """Outer folds that chose otherwise: the candidate, its inner scores and the true classes."""
    leaderboard: list[dict[str, Any]] | None = None
    warnings: list[str] = field(default_factory=list)


class Leaderboard:
    def __init__(
        self, experiment: Experiment, sample: Array, softness: float, check_time: Callable[[], None]
    ) -> None:
        """`softness` is how much a row's margin counts beside its being right."""
        data = experiment.data
        self.trials = trials = make_trials(
            experiment.folds, experiment.validated, data.targets, sample
        )
        self.runner = TrialRunner(data.take(trials.rows), experiment.seed, check_time)
        self.metric, self.positive, self.executor = (
            experiment.metric,
            experiment.positive,
            experiment.executor,
        )
        self.targets, self.softness = self.runner.data.targets, softness
        self.entries: list[Entry] = []
        self.handicaps: dict[Candidate, float] = {}
        """In standard errors."""
        self.views = range(len(trials.views))

    def screen(
        self,
        families: Sequence[Sequence[Candidate]],
        views: Collection[int],
        progress: Progress = lambda _: None,
    ) -> list[list[Entry]]:
        """Run the first trials, and enter the families in these views."""
        known = {entry.candidate: entry for entry in self.entries}
        entered = [[known.get(one) or Entry(one) for one in family] for family in families]
        first = range(min(self.trials.screening, len(self.trials.splits)))
        self._run([(entries, first) for entries in entered], progress)
        for entry in chain(*entered):
            if entry.candidate not in known:
                self.entries.append(entry)
            for view in views if entry.error is None else ():
                entry.screened[view] = self.value(entry, view, self.softness, self.trials.screening)
        return entered

    def finish(
        self, families: Sequence[Sequence[Entry]], progress: Progress = lambda _: None
    ) -> None:
        """Run the other trials for those that some view has not given up."""
        hopeful = {view: self._hopeful(view) for view in self.views}
        errors = [
            self._standard_error(view, self.entries[0].screened.get(view, 0.5))
            for view in self.views
        ]
        keeping = {
            entry.candidate: [
                view for view, value in entry.screened.items() if value >= hopeful[view]
            ]
            for entry in chain(*families)
        }
        wanted = []
        for entries in families:
            kept = [entry for entry in entries if keeping[entry.candidate]]
            views = {view for entry in kept for view in keeping[entry.candidate]}
            wanted.append((kept, sorted({at for view in views for at in self.trials.views[view]})))
        self._run(wanted, progress)
        for entry in chain(*families):
            for view in keeping[entry.candidate] if entry.error is None else ():
                handicap = self.handicaps.get(entry.candidate, 0) * errors[view]
                entry.standings[view] = self.value(entry, view, self.softness) - handicap

    def _run(self, wanted: Sequence[tuple[list[Entry], Sequence[int]]], progress: Progress) -> None:
        """A family's trials share a Gram matrix, so they part only to fill idle workers."""
        runs, parts = [], max(self.executor.width // len(wanted), 1)
        for entries, trials in wanted:
            lacking = [
                at for at in trials if any(at not in e.scores and not e.error for e in entries)
            ]
            runs += [(entries, lacking[at::parts]) for at in range(min(parts, len(lacking)))]
        orders = [
            ([entry.candidate for entry in entries], [self.trials.splits[at] for at in trials])
            for entries, trials in runs
        ]
        begun, check_time = count(), self.runner.check_time

        def begin() -> Progress:
            progress(next(begun) / len(runs))
            return lambda _: check_time()

        for (entries, trials), run in zip(
            runs, self.executor.map(TrialRunner.run, self.runner, orders, begin), strict=True
        ):
            for place, entry in enumerate(entries):
                if isinstance(run, InputError):
                    entry.error = run
                    continue
                entry.scores |= {
                    at: of[place].scores for at, of in zip(trials, run.trials, strict=True)
                }
                entry.seconds = run.seconds / len(trials)
                entry.kept_share = run.trials[-1][place].kept_share

    def _hopeful(self, view: int) -> float:
        best = max((entry.screened.get(view, -np.inf) for entry in self.entries), default=-np.inf)
        return best - _HOPELESS * self._standard_error(view, best, self.trials.screening)

    def _standard_error(self, view: int, value: float, before: float = np.inf) -> float:
        counts = np.bincount(self.targets[np.unique(self._rows(view, before))])
        if not len(counts) or not np.isfinite(value):
            return 0.0
        size = (
            counts.sum()
            if self.metric in ("accuracy", "log_loss")
            else 2 * counts[counts > 0].min()
        )
        variance = -value if self.metric == "log_loss" else value * (1 - value)
        return float(((max(variance, 0) + 1 / size) / size) ** 0.5)

    def _rows(self, view: int, before: float = np.inf) -> Array:
        usable = self.trials.views[view].items()
        tests = [self.trials.splits[at].test[counted] for at, counted in usable if at < before]
        return np.concatenate([np.empty(0, np.intp), *tests])

    def held_out(self, entry: Entry, view: int, before: float = np.inf) -> tuple[Array, Array]:
        """The scores that a view may use, and their rows' true classes."""
        usable = self.trials.views[view].items()
        if not entry.scores.keys() >= self.trials.views[view].keys():
            before = min(before, self.trials.screening)
        scores = [entry.scores[at][counted] for at, counted in usable if at < before]
        none = np.empty((0, len(self.runner.data.classes)))
        return np.concatenate([none, *scores]), self.targets[self._rows(view, before)]

    def value(self, entry: Entry, view: int, softness: float, before: float = np.inf) -> float:
        scores, targets = self.held_out(entry, view, before)
        if not len(targets):
            return 0.0
        best, metric = scores.argmax(axis=1), self.metric
        if metric == "f1" and self.positive is not None:
            metric = "average_precision"  # the threshold for the best F1 comes afterwards
        if metric == "log_loss":
            frequencies = np.bincount(self.targets) / len(self.targets)
            scores = Calibration.fit(scores, targets, frequencies).probabilities(scores)
        elif metric in ("roc_auc", "average_precision"):
            scores = scores - scores.mean(axis=1, keepdims=True)
        exact = quality(metric, targets, best, scores, self.positive)
        if metric not in ("accuracy", "balanced_accuracy") or not softness:
            return exact
        own = np.arange(len(targets)), targets
        margins, scores[own] = scores[own], -np.inf
        margins -= scores.max(axis=1)
        soft = 0.5 + 0.5 * np.tanh(4 * margins / (np.abs(margins).mean() or 1))
        weights = None if metric == "accuracy" else 1 / np.bincount(targets)[targets]
        return (1 - softness) * exact + softness * float(np.average(soft, weights=weights))

    def ranked(self, view: int) -> list[Entry]:
        """Those that finished, best first, and the earlier of equals."""
        finished = [entry for entry in self.entries if view in entry.standings]
        return sorted(finished, key=lambda entry: -entry.standings[view])

    def result(self, winners: list[Entry], warnings: list[str]) -> SearchResult:
        """`winners` has one for each view."""
        final = winners[-1].candidate
        others = {
            view: (entry.candidate, *self.held_out(entry, view))
            for view, entry in enumerate(winners)
            if entry.candidate is not final
        }
        few = ["There are too few rows to compare candidates; the first is used."]
        return SearchResult(
            final, others, self._listed(final), warnings + few * (not self.trials.splits)
        )

    def _listed(self, chosen: Candidate) -> list[dict[str, Any]]:
        final = self.views[-1]
        others = [entry for entry in self.entries if final not in entry.standings]
        others.sort(key=lambda entry: -entry.screened.get(final, -np.inf))
        board = []
        for entry in [*self.ranked(final), *others]:
            finished = final in entry.standings
            before = np.inf if finished else self.trials.screening
            score = None if entry.error else abs(self.value(entry, final, 0.0, before))
            status = "failed" if entry.error else "finished" if finished else "dropped"
            board.append(
                board_row(entry.candidate, score, "chosen" if entry.candidate is chosen else status)
            )
            board[-1] |= {"error": entry.error.detail} if entry.error else {}
        return sorted(board, key=lambda row: row["status"] != "chosen")


def board_row(candidate: Candidate, score: float | None, status: str) -> dict[str, Any]:
    kernel = candidate.params.get("kernel") or {}
    brief = {
        name: value for name, value in kernel.items() if name not in ("edges", "nodes", "tree")
    }
    params = candidate.params | ({"kernel": brief} if kernel else {})
    settings = {"algorithm": candidate.algorithm, "params": params, "scale": candidate.scale}
    return settings | {"score": score, "status": status}
