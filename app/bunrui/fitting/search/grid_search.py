"""The two searches over a user's own grid."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from bunrui.fitting.executor import Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.leaderboard import Leaderboard, SearchResult, board_row
from bunrui.fitting.search.trial_runner import TrialRunner
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread

_TIE_BREAK = 1e-3


def best_validated(
    experiment: Experiment, grid: list[Candidate], progress: Callable[[float], None]
) -> SearchResult:
    board = Leaderboard(experiment, np.arange(experiment.data.cells.size), _TIE_BREAK, lambda: None)
    families: dict[bytes, list[Candidate]] = {}
    for candidate in grid:
        families.setdefault(candidate.family, []).append(candidate)
    screened = board.screen([*families.values()], board.views, lambda at: progress(0.6 * at))
    # Backwards, because the last family's Gram matrix is still at hand.
    board.finish(screened[::-1], lambda at: progress(0.6 + 0.4 * at))
    if not all(map(board.ranked, board.views)):
        raise next(entry.error for entry in board.entries if entry.error)
    return board.result([board.ranked(view)[0] for view in board.views], [])


def _risk_bounds(
    shared: tuple[TrialRunner, list[Candidate]], rows: Array, progress: Progress
) -> list[float]:
    runner, grid = shared
    tasks = {
        scale: replace(
            runner.task(scale).part(rows), full_report=True, progress=lambda _: progress(0.0)
        )
        for scale in {candidate.scale for candidate in grid}
    }
    return spread(lambda one: one.learner.learn(tasks[one.scale]).facts["risk_bound"], grid)


def lowest_bound(
    experiment: Experiment, grid: list[Candidate], progress: Callable[[float], None]
) -> SearchResult:
    """Chooses with no folds. Each outer fold chooses again, so that the metrics stay honest."""
    data, begun = experiment.data, count()
    outer = [split.train for split in experiment.folds.splits()] if experiment.validated else []

    def begin() -> Progress:
        progress(next(begun) / (len(outer) + 1))
        return lambda _: None

    shared = TrialRunner(data, experiment.seed), grid
    found = experiment.executor.map(
        _risk_bounds, shared, [*outer, np.arange(data.cells.size)], begin
    )
    winners, bounds = [grid[int(np.argmin(bounds))] for bounds in found], found[-1]
    final, none = winners[-1], np.empty(0)
    ranked = sorted(zip(bounds, grid, strict=True), key=lambda pair: pair[0])
    board = [board_row(c, bound, "chosen" if c is final else "finished") for bound, c in ranked]
    return SearchResult(
        final, {at: (c, none, none) for at, c in enumerate(winners) if c is not final}, board
    )
