"""A search's result, and the two searches over a user's own grid."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from bunrui.data.folds import Folds
from bunrui.data.selection import LabelledData
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread
from bunrui.schemas.training import Metric
from bunrui.services.pool import Pool, Progress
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
    pool: Pool

    def contest(self, sample: Array, softness: float, check_time: Callable[[], None]) -> Contest:
        trials = make_trials(self.folds, self.validated, self.data.targets, sample)
        arena = Arena(self.data.take(trials.rows), self.seed, check_time)
        return Contest(arena, trials, self.metric, self.positive, softness, self.pool)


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
    screened = contest.screen([*families.values()], contest.views, lambda at: progress(0.6 * at))
    # Backwards, because the last family's Gram matrix is still at hand.
    contest.finish(screened[::-1], lambda at: progress(0.6 + 0.4 * at))
    if not all(map(contest.ranked, contest.views)):
        raise next(entry.error for entry in contest.entries if entry.error)
    return Choice.of(contest, [contest.ranked(view)[0] for view in contest.views], [])


def _risk_bounds(
    shared: tuple[Arena, list[Candidate]], rows: Array, progress: Progress
) -> list[float]:
    arena, grid = shared
    tasks = {
        scale: replace(arena.task(scale, rows, full_report=True), progress=lambda _: progress(0.0))
        for scale in {candidate.scale for candidate in grid}
    }
    return spread(lambda one: one.learner.learn(tasks[one.scale]).facts["risk_bound"], grid)


def lowest_bound(
    problem: Problem, grid: list[Candidate], progress: Callable[[float], None]
) -> Choice:
    """Chooses with no folds. Each outer fold chooses again, so that the metrics stay honest."""
    data, begun = problem.data, count()
    outer = [split.train for split in problem.folds.splits()] if problem.validated else []

    def begin() -> Progress:
        progress(next(begun) / (len(outer) + 1))
        return lambda _: None

    shared = Arena(data, problem.seed), grid
    found = problem.pool.map(_risk_bounds, shared, [*outer, np.arange(data.cells.size)], begin)
    winners, bounds = [grid[int(np.argmin(bounds))] for bounds in found], found[-1]
    final, none = winners[-1], np.empty(0)
    ranked = sorted(zip(bounds, grid, strict=True), key=lambda pair: pair[0])
    board = [board_row(c, bound, "chosen" if c is final else "finished") for bound, c in ranked]
    return Choice(
        final, {at: (c, none, none) for at, c in enumerate(winners) if c is not final}, board
    )
