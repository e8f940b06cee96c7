"""A search's result, and the two searches over a user's own grid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from bunrui.data.folds import Folds
from bunrui.data.selection import LabelledData
from bunrui.learners.task import Task
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread
from bunrui.schemas.training import Metric, Scale
from bunrui.services.search.arena import Arena
from bunrui.services.search.candidates import Candidate
from bunrui.services.search.contest import Contest, Entry, board_row
from bunrui.services.search.trials import make_trials

_TIE_BREAK = 1e-3


@dataclass(frozen=True)
class Problem:
    data: LabelledData
    folds: Folds
    validated: bool
    metric: Metric
    positive: int | None
    seed: int

    def contest(self, sample: Array, softness: float, check_time: Callable[[], None]) -> Contest:
        trials = make_trials(self.folds, self.validated, self.data.targets, sample)
        arena = Arena(self.data.take(trials.rows), self.seed, check_time)
        return Contest(arena, trials, self.metric, self.positive, softness)


@dataclass(frozen=True)
class Choice:
    final: Candidate
    by_fold: dict[int, tuple[Candidate, Array, Array]] = field(default_factory=dict)
    """Outer folds that chose otherwise: the candidate, its inner scores and the true classes."""
    leaderboard: list[dict[str, Any]] | None = None
    warnings: list[str] = field(default_factory=list)

    @staticmethod
    def of(contest: Contest, winners: list[Entry], warnings: list[str]) -> "Choice":
        final = winners[-1].candidate
        others = {
            view: (entry.candidate, *contest.held_out(entry, view))
            for view, entry in enumerate(winners)
            if entry.candidate is not final
        }
        if not contest.trials.splits:
            warnings = [
                *warnings,
                "There are too few rows to compare candidates; the first is used.",
            ]
        return Choice(final, others, contest.leaderboard(final), warnings)


def best_validated(
    problem: Problem, grid: list[Candidate], progress: Callable[[float], None]
) -> Choice:
    contest = problem.contest(np.arange(problem.data.cells.size), _TIE_BREAK, lambda: None)
    families: dict[bytes, list[Candidate]] = {}
    for candidate in grid:
        families.setdefault(candidate.family, []).append(candidate)
    screened = []
    for family in families.values():
        screened.append(contest.screen(family, contest.views))
        progress(0.6 * len(screened) / len(families))
    for done, entries in enumerate(reversed(screened), 1):
        contest.finish(entries)
        progress(0.6 + 0.4 * done / len(families))
    if not all(map(contest.ranked, contest.views)):
        raise next(entry.error for entry in contest.entries if entry.error)
    return Choice.of(contest, [contest.ranked(view)[0] for view in contest.views], [])


def _risk_bound(tasks: dict[Scale, Task], candidate: Candidate) -> float:
    return candidate.learner.learn(tasks[candidate.scale]).facts["risk_bound"]


def lowest_bound(
    problem: Problem, grid: list[Candidate], progress: Callable[[float], None]
) -> Choice:
    """Chooses with no folds. Each outer fold chooses again, so that the metrics stay honest."""
    data, arena = problem.data, Arena(problem.data, problem.seed, lambda: None)
    outer = [split.train for split in problem.folds.splits()] if problem.validated else []
    winners = []
    for rows in [*outer, np.arange(data.cells.size)]:
        tasks = {
            scale: arena.task(scale, rows, full_report=True) for scale in {c.scale for c in grid}
        }
        bounds = spread(partial(_risk_bound, tasks), grid)
        winners.append(grid[int(np.argmin(bounds))])
        progress(len(winners) / (len(outer) + 1))
    final, none = winners[-1], np.empty(0)
    ranked = sorted(zip(bounds, grid, strict=True), key=lambda pair: pair[0])
    board = [board_row(c, bound, "chosen" if c is final else "finished") for bound, c in ranked]
    return Choice(
        final, {at: (c, none, none) for at, c in enumerate(winners) if c is not final}, board
    )
