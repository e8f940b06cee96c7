"""Every candidate's trials. Each view of them has only those that one choice may use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np

from bunrui.errors import InputError
from bunrui.fitting.executor import Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.trial_runner import TrialOrder, TrialRunner
from bunrui.fitting.search.trials import Trials
from bunrui.numerics.arrays import Array

FEW_ROWS = "There are too few rows to compare candidates; the first is used."


@dataclass(eq=False)
class Entry:
    candidate: Candidate
    scores: dict[int, Array] = field(default_factory=dict)
    """By trial."""
    seconds: float = 0.0
    """Of one trial's fit."""
    cost: float = 0.0
    """Of its predictor there."""
    error: InputError | None = None


@dataclass(frozen=True)
class SearchResult:
    final: Plan
    by_fold: dict[int, tuple[Plan, Array, Array]] = field(default_factory=dict)
    """Outer folds that chose otherwise: the plan, its inner scores and the true classes."""
    leaderboard: list[dict[str, Any]] | None = None
    warnings: list[str] = field(default_factory=list)


class Leaderboard:
    def __init__(
        self,
        experiment: Experiment,
        trials: Trials,
        stops_early: bool,
        check_time: Progress = lambda _: None,
    ) -> None:
        self.check_time = check_time
        data, self.trials, self.executor = experiment.data, trials, experiment.executor
        own = (
            (experiment.folds.of_row[trials.rows], data.cells.size) if stops_early else (None, None)
        )
        self.runner = TrialRunner(data.take(trials.rows), experiment.seed, *own)
        self.targets, self.views = self.runner.data.targets, range(len(trials.views))

    def run(
        self,
        wanted: Sequence[tuple[list[Entry], Sequence[int]]],
        progress: Progress = lambda _: None,
        seconds: float = math.inf,
    ) -> None:
        """Each family on its trials. They share work, so they part only to fill idle workers."""
        runs, parts = [], max(self.executor.width // len(wanted), 1)
        for entries, trials in wanted:
            lacking = [
                at for at in trials if any(at not in e.scores and not e.error for e in entries)
            ]
            rising = sorted(
                entries, key=lambda e: e.candidate.params.get(e.candidate.learner.path or "") or 0
            )
            runs += [(rising, lacking[at::parts]) for at in range(min(parts, len(lacking)))]
        orders = [
            TrialOrder(
                [e.candidate for e in entries], [self.trials.splits[at] for at in trials], seconds
            )
            for entries, trials in runs
        ]
        begun = count()

        def begin() -> Progress:
            progress(next(begun) / len(runs))
            return self.check_time

        results = self.executor.map(TrialRunner.run, self.runner, orders, begin)
        for (entries, trials), result in zip(runs, results, strict=True):
            for place, entry in enumerate(entries):
                if isinstance(result, InputError):
                    entry.error = result
                    continue
                # Where a path ended early, its last scores stand for the rest.
                entry.scores |= {
                    at: path[: place + 1][-1].scores
                    for at, path in zip(trials, result, strict=True)
                }
                if reached := [path[place] for path in result if place < len(path)]:
                    entry.seconds, entry.cost = np.mean([trial[1:] for trial in reached], axis=0)

    def rows(self, view: int, before: float = np.inf) -> Array:
        usable = self.trials.views[view].items()
        tests = [self.trials.splits[at].test[counted] for at, counted in usable if at < before]
        return np.concatenate([np.empty(0, np.intp), *tests])

    def scores(self, entry: Entry, view: int, before: float = np.inf) -> Array:
        usable, none = (
            self.trials.views[view].items(),
            np.empty((0, len(self.runner.data.classes)), np.float32),
        )
        return np.concatenate(
            [none, *(entry.scores[at][counted] for at, counted in usable if at < before)]
        )

    def result(
        self, plans: list[Plan], entries: list[Entry], board: list[dict[str, Any]]
    ) -> SearchResult:
        """`plans` has one for each view."""
        entry_of = {entry.candidate: entry for entry in entries}
        others = {
            view: (
                plan,
                np.sum(
                    [weight * self.scores(entry_of[c], view) for c, weight in plan.members], axis=0
                ),
                self.targets[self.rows(view)],
            )
            for view, plan in enumerate(plans)
            if plan != plans[-1]
        }
        chosen_first = sorted(board, key=lambda row: row["status"] != "chosen")
        return SearchResult(
            plans[-1], others, chosen_first, [] if self.trials.splits else [FEW_ROWS]
        )


def board_row(entry: Entry, score: float | None, status: str) -> dict[str, Any]:
    candidate = entry.candidate
    kernel = candidate.params.get("kernel") or {}
    brief = {
        name: value for name, value in kernel.items() if name not in ("edges", "nodes", "tree")
    }
    params = candidate.params | ({"kernel": brief} if kernel else {})
    settings = {"algorithm": candidate.algorithm, "params": params, "scale": candidate.scale}
    if entry.error is not None:
        return settings | {"score": None, "status": "failed", "error": entry.error.detail}
    return settings | {"score": score, "status": status}
