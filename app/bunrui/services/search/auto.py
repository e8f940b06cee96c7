"""`auto`: tries the menu, then tunes what leads, and leaves time to validate and fit the winner."""

import math
import time
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from bunrui.data.folds import stratified_sample
from bunrui.errors import InputError
from bunrui.learners import CLASSIFIERS
from bunrui.numerics.arrays import is_sparse
from bunrui.schemas.training import Scale
from bunrui.services.search.candidates import Candidate
from bunrui.services.search.choice import Choice, Problem
from bunrui.services.search.contest import Entry
from bunrui.services.search.costs import Costs
from bunrui.services.search.menu import COSTS, NEIGHBOURS, Line, opening_lines

_SOFTNESS = 0.5
_STEP, _FARTHEST_STEP = 1.5, 7
_LINES_TUNED = 3
_SHARE_FOR_THE_WINNER = 0.65
_CAUTION = 1.4


class OutOfTimeError(Exception):
    pass


def search_size(seconds: float, problem: Problem) -> int:
    rare = problem.metric == "average_precision" and problem.folds.count > 1
    return 5000 if rare else int(np.clip(1000 * max(seconds, 0) ** 0.5, 300, 5000))


def _handicap(line: Line, candidate: Candidate) -> float:
    """In standard errors. Of many near-equals the best is mostly lucky, so plain settings lead."""
    if line.algorithm != "svm":
        return 0.3
    return 0.1 * (abs(math.log(candidate.params["C"] / 2, 3)) + abs((line.step or 0) - 0.5) / _STEP)


class AutoSearch:
    def __init__(
        self,
        problem: Problem,
        allowed: list[str] | None,
        scale: Scale | None,
        deadline: float,
        progress: Callable[[float], None],
    ) -> None:
        """`scale` is None unless the user has chosen it. `deadline` is on the monotonic clock."""
        self.problem, self.allowed, self.scale = problem, allowed, scale
        self.started, self.deadline, self.progress = time.monotonic(), deadline, progress
        self.seconds = deadline - self.started
        most, targets = search_size(self.seconds, problem), problem.data.targets
        classes = len(problem.data.classes)
        least = most // 3 if problem.metric == "average_precision" and classes == 2 else 10
        sample = stratified_sample(targets, most, problem.seed, least)
        self.contest = problem.contest(sample, _SOFTNESS, self._check_time)
        self.costs = Costs(problem, self.contest)
        self.families: dict[Line, list[Candidate]] = {}
        self.line_of: dict[Candidate, Line] = {}
        self.tried: set[tuple[Line, int]] = set()
        self.reserve: float | None = None

    def run(self) -> None:
        first, last = opening_lines(self.problem.data.schema.kind, self.allowed)
        if not first:
            raise InputError("None of algorithms takes a kernel, which these rows need.")
        if self.costs.is_large(self.seconds):  # have a quick answer in hand first
            quick = "linear_svm" if self.costs.sparse else "fisher"
            first.sort(key=lambda line: line.algorithm != quick)
        try:
            for line in first:
                self._try(line, self.contest.views)
            for leaders in range(1, _LINES_TUNED + 1):
                while proposals := self._neighbouring_lines(leaders):
                    for line, views in proposals.items():
                        self._try(line, views)
            for line in last if self.contest.arena.data.cells.size >= 500 else ():
                self._try(line, self.contest.views)
        except OutOfTimeError:
            pass

    def _check_time(self) -> None:
        now = time.monotonic()
        self.progress(min((now - self.started) / max(self.seconds, 1e-9), 1))
        if self.reserve is not None and now + self.reserve > self.deadline:
            raise OutOfTimeError

    def _try(self, line: Line, views: Collection[int]) -> None:
        line = self._fitting(line)
        views = [view for view in views if (line, view) not in self.tried]
        self.tried |= {(line, view) for view in views}
        if not views or (self.reserve is not None and self.costs.hopeless(line, self.seconds)):
            return
        self._check_time()
        for family in self._families(line):
            self.contest.finish(self.contest.screen([family], views))
        affordable = self.winners(_SHARE_FOR_THE_WINNER * self.seconds)
        if affordable:
            self.reserve = _CAUTION * self.costs.to_finish(affordable)

    def _fitting(self, line: Line) -> Line:
        """The line with a scaling that the user allows, and that makes a difference here."""
        numbers = self.problem.data.cells.numbers
        if self.scale is not None or self.problem.data.schema.kind != "vector":
            return line._replace(scale=self.scale or "none")
        if is_sparse(numbers) and line.scale == "rank":
            return line._replace(scale="minmax")
        return line if numbers.shape[1] else line._replace(scale="standard")

    def _families(self, line: Line) -> list[list[Candidate]]:
        if line not in self.families:
            self.families[line] = [
                Candidate.of(line.algorithm, params, line.scale, self.problem.seed)
                for params in self._params(line)
            ]
            for candidate in self.families[line]:
                self.contest.handicaps[candidate] = _handicap(line, candidate)
            self.line_of |= dict.fromkeys(self.families[line], line)
        candidates = self.families[line]
        keys = dict.fromkeys(candidate.family for candidate in candidates)
        return [[candidate for candidate in candidates if candidate.family == key] for key in keys]

    def _params(self, line: Line) -> list[dict[str, Any]]:
        base = dict(line.variant)
        if line.kernel is not None:
            base = {"kernel": {"type": line.kernel, **base}}
        if line.kernel is not None and line.step is not None:
            distances = self.contest.arena.distances(line.scale, line.kernel)
            typical = float(distances[:: 1 + len(distances) // 200].mean(dtype=float))
            base["kernel"]["gamma"] = float(
                f"{2**line.step / (typical if 0 < typical < np.inf else 1):.3g}"
            )
        varied: list[dict[str, Any]] = {
            "svm": [{"C": cost} for cost in COSTS],
            "knn": [{"k": k} for k in NEIGHBOURS],
        }.get(line.algorithm, [{}])  # type: ignore[assignment]
        if not self.contest.trials.splits:
            varied = [{"svm": {"C": 10.0}, "knn": {"k": 1}}.get(line.algorithm, {})]  # type: ignore[list-item]
        even = self.problem.metric not in ("accuracy", "log_loss")
        if even and hasattr(CLASSIFIERS[line.algorithm], "class_weight"):
            base["class_weight"] = "balanced"
            if line.algorithm == "svm" and self.problem.metric == "average_precision":
                varied = [{"C": cost / 10} for cost in COSTS]
        return [base | own for own in varied]

    def _neighbouring_lines(self, leaders: int) -> dict[Line, list[int]]:
        """Each view asks for the gammas beside those of its own best few kernels."""
        proposals: dict[Line, list[int]] = {}
        for view in reversed(self.contest.views):
            entered = [entry for entry in self.contest.entries if view in entry.screened]
            entered.sort(key=lambda e: (-e.standings.get(view, -np.inf), -e.screened[view]))
            best: dict[Line, float] = {}
            for line in (self.line_of[entry.candidate] for entry in entered):
                if line.step is not None:
                    best.setdefault(line._replace(step=None), line.step)
            for line, step in list(best.items())[:leaders]:
                for near in (line._replace(step=step + change) for change in (_STEP, -_STEP)):
                    if (near, view) not in self.tried and abs(near.step or 0) < _FARTHEST_STEP:
                        proposals.setdefault(near, []).append(view)
        return proposals

    def winners(self, seconds: float) -> list[Entry]:
        """Each view's best, such that all can be finished in time; or else the quickest."""
        for each in seconds * 0.75 ** np.arange(6):
            winners = self._winners_within(each)
            if not winners or self.costs.to_finish(winners) <= seconds:
                break
        return winners

    def _winners_within(self, seconds: float) -> list[Entry]:
        winners = []
        for view in self.contest.views:
            entered = [entry for entry in self.contest.entries if view in entry.screened]
            dropped = sorted(entered, key=lambda entry: -entry.screened[view])
            if not (ranked := self.contest.ranked(view) + dropped):
                return []
            in_time = (entry for entry in ranked if self.costs.to_finish([entry]) <= seconds)
            winners.append(next(in_time, None) or min(ranked, key=self.costs.of_fit))
        return winners

    def choice(self, seconds: float) -> Choice:
        winners = self.winners(seconds)
        if not winners:
            raise next(entry.error for entry in self.contest.entries if entry.error)
        best, warnings = (self.contest.ranked(self.contest.views[-1]) or winners[-1:])[0], []
        if best is not winners[-1]:
            warnings.append(
                f"A better {best.candidate.algorithm} was passed over for lack of time; it needs "
                f"a budget of about {2 * self.costs.to_finish([best]):.0f} seconds."
            )
        return Choice.of(self.contest, winners, warnings)
