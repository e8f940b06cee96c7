"""The two searches over a user's own grid."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from bunrui.fitting.executor import Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.leaderboard import Entry, Leaderboard, SearchResult, board_row
from bunrui.fitting.search.standing import standing
from bunrui.fitting.search.trial_runner import TrialRunner
from bunrui.fitting.search.trials import make_trials
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread

_TIE_BREAK = 1e-3
_HOPELESS = 1.5
"""Standard errors behind the leader after the first trials."""


def best_validated(
    experiment: Experiment, grid: list[Candidate], progress: Progress
) -> SearchResult:
    """A race: each view drops those that fall far behind in the first trials."""
    data, entries = experiment.data, [Entry(candidate) for candidate in grid]
    trials = make_trials(
        experiment.folds,
        experiment.validated,
        data.targets,
        np.arange(data.cells.size),
        weights=data.weights,
    )
    if trials.splits:  # of equals the earlier wins, which must not hang on the order given
        entries.sort(key=lambda entry: _plainness(entry.candidate.params, entry.candidate.scale))
    board, first = (
        Leaderboard(experiment, trials, stops_early=False),
        min(trials.screening, len(trials.splits)),
    )
    families: dict[bytes, list[Entry]] = {}
    for entry in entries:
        families.setdefault(entry.candidate.family, []).append(entry)

    def standings(
        among: list[Entry], view: int, before: float, softness: float
    ) -> dict[Entry, float]:
        targets, able = board.targets[board.rows(view, before)], [e for e in among if not e.error]
        if not able:
            raise next(entry.error for entry in among if entry.error)
        found = {
            e: standing(experiment, board.scores(e, view, before), targets, softness) for e in able
        }
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))  # the earlier of equals first

    board.run(
        [(family, range(first)) for family in families.values()], lambda at: progress(0.6 * at)
    )
    kept = []
    for view in board.views:
        screened = standings(entries, view, first, _TIE_BREAK)
        best, targets = max(screened.values()), board.targets[np.unique(board.rows(view, first))]
        least = best - _HOPELESS * _standard_error(experiment, best, targets)
        kept.append([entry for entry in entries if screened.get(entry, -np.inf) >= least])
    wanted = [
        (
            [entry for entry in family if any(entry in own for own in kept)],
            sorted(
                {
                    at
                    for view, own in zip(trials.views, kept, strict=True)
                    if {*own} & {*family}
                    for at in view
                }
            ),
        )
        for family in reversed(families.values())  # the last one's Gram matrix is still at hand
    ]
    board.run(wanted, lambda at: progress(0.6 + 0.4 * at))
    winners = [
        next(iter(standings(own, view, np.inf, _TIE_BREAK))) for view, own in enumerate(kept)
    ]
    finished, early = standings(kept[-1], -1, np.inf, 0), standings(entries, -1, first, 0)
    listed = [
        board_row(
            e,
            abs(finished.get(e, early.get(e, 0))),
            "chosen" if e is winners[-1] else "finished" if e in finished else "dropped",
        )
        for e in dict.fromkeys([*finished, *early, *entries])
    ]
    return board.result([Plan.of(entry.candidate) for entry in winners], entries, listed)


def _plainness(*values: object) -> list[tuple[float, str]]:
    """A key by which smaller settings come first."""
    key: list[tuple[float, str]] = []
    for value in values:
        if isinstance(value, dict | list):
            key += _plainness(*(value.values() if isinstance(value, dict) else value))
        else:
            key.append((value, "") if isinstance(value, int | float) else (0, str(value)))
    return key


def _standard_error(experiment: Experiment, value: float, targets: Array) -> float:
    if not len(counts := np.bincount(targets)):
        return 0.0
    if (metric := experiment.metric) == "cost":  # as if all of it came from the dearest mistake
        dearest = 1.0 if experiment.costs is None else experiment.costs.max()
        return float((dearest * (dearest / counts.sum() - value) / counts.sum()) ** 0.5)
    size = counts.sum() if metric in ("accuracy", "log_loss") else 2 * counts[counts > 0].min()
    variance = -value if metric == "log_loss" else value * (1 - value)
    return float(((max(variance, 0) + 1 / size) / size) ** 0.5)


def _risk_bounds(
    shared: tuple[TrialRunner, list[Candidate]], rows: Array, progress: Progress
) -> list[float]:
    runner, grid = shared
    tasks = {
        how: replace(runner.rows(how, progress).fold((rows, rows[:0]))[0], full_report=True)
        for how in {candidate.encoding for candidate in grid}
    }
    return spread(lambda one: one.learner.learn(tasks[one.encoding]).facts["risk_bound"], grid)


def lowest_bound(
    experiment: Experiment, grid: list[Candidate], progress: Callable[[float], None]
) -> SearchResult:
    """Chooses with no folds. Each outer fold chooses again, so that the metrics stay honest."""
    data, begun = experiment.data, count()
    outer = [split.train for split in experiment.folds.splits()] if experiment.validated else []

    def begin() -> Progress:
        progress(next(begun) / (len(outer) + 1))
        return lambda _: None

    shared = TrialRunner(data, experiment.seed, None, None), grid
    found = experiment.executor.map(
        _risk_bounds, shared, [*outer, np.arange(data.cells.size)], begin
    )
    winners, bounds = [grid[int(np.argmin(bounds))] for bounds in found], found[-1]
    final, none = winners[-1], np.empty(0)
    ranked = sorted(zip(bounds, grid, strict=True), key=lambda pair: pair[0])
    board = [
        board_row(Entry(c), bound, "chosen" if c is final else "finished") for bound, c in ranked
    ]
    return SearchResult(
        Plan.of(final),
        {at: (Plan.of(c), none, none) for at, c in enumerate(winners) if c is not final},
        board,
    )
