"""`auto`: tries what the methods propose, then tunes what leads, and leaves time for the winner."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bunrui.data.folds import stratified_sample
from bunrui.errors import InputError
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.costs import Costs
from bunrui.fitting.search.leaderboard import Entry, Leaderboard, SearchResult
from bunrui.learners import CLASSIFIERS
from bunrui.learners.tuning import STRIDE, WITH_TIME_TO_SPARE, Proposal
from bunrui.numerics.arrays import is_sparse
from bunrui.schemas.fields import CLOSED
from bunrui.schemas.training import Scale

_SOFTNESS = 0.5
_FARTHEST_STEP = 7
_LEADERS_TUNED = 3
_SHARE_FOR_THE_WINNER = 0.65
_CAUTION = 1.4


@dataclass(kw_only=True)
class Auto:
    """Searches the classifiers, their parameters and the scaling within `budget`."""

    __pydantic_config__ = CLOSED

    algorithms: Annotated[
        Annotated[list[Literal[*CLASSIFIERS]], Field(min_length=1)] | None,  # type: ignore[valid-type]
        Field(description="The methods to choose from. By default those that usually win."),
    ] = None


class OutOfTimeError(Exception):
    pass


def search_size(seconds: float, experiment: Experiment) -> int:
    rare = experiment.metric == "average_precision" and experiment.folds.count > 1
    return 5000 if rare else int(np.clip(1000 * max(seconds, 0) ** 0.5, 300, 5000))


class AutoSearch:
    def __init__(
        self,
        experiment: Experiment,
        allowed: list[str] | None,
        scale: Scale | None,
        deadline: float,
        progress: Callable[[float], None],
    ) -> None:
        """`scale` is None unless the user has chosen it. `deadline` is on the monotonic clock."""
        self.experiment, self.allowed, self.scale = experiment, allowed, scale
        self.started, self.deadline, self.progress = time.monotonic(), deadline, progress
        self.seconds = deadline - self.started
        most, targets = search_size(self.seconds, experiment), experiment.data.targets
        classes = len(experiment.data.classes)
        least = most // 3 if experiment.metric == "average_precision" and classes == 2 else 10
        sample = stratified_sample(targets, most, experiment.seed, least)
        self.board = Leaderboard(experiment, sample, _SOFTNESS, self._check_time)
        self.costs = Costs(experiment, self.board)
        self.families: dict[Proposal, list[Candidate]] = {}
        self.proposal_of: dict[Candidate, Proposal] = {}
        self.tried: set[tuple[Proposal, int]] = set()
        self.reserve: float | None = None

    def run(self) -> None:
        proposals = [
            proposal
            for name in self.allowed or CLASSIFIERS
            for proposal in CLASSIFIERS[name].proposals(self.costs.outlook, bool(self.allowed))
        ]
        proposals.sort(key=lambda proposal: proposal.turn)
        first = [proposal for proposal in proposals if proposal.turn < WITH_TIME_TO_SPARE]
        if not first:
            raise InputError("None of algorithms takes a kernel, which these rows need.")
        if self.costs.hopeless(first[0], self.seconds / 6):
            first.sort(key=lambda proposal: not proposal.quick)
        try:
            for proposal in first:
                self._try(proposal, self.board.views)
            for leaders in range(1, _LEADERS_TUNED + 1):
                while nearby := self._steps_beside(leaders):
                    for proposal, views in nearby.items():
                        self._try(proposal, views)
            for proposal in proposals[len(first) :] if len(self.board.targets) >= 500 else ():
                self._try(proposal, self.board.views)
        except OutOfTimeError:
            pass

    def _check_time(self) -> None:
        now = time.monotonic()
        self.progress(min((now - self.started) / max(self.seconds, 1e-9), 1))
        if self.reserve is not None and now + self.reserve > self.deadline:
            raise OutOfTimeError

    def _try(self, proposal: Proposal, views: Collection[int]) -> None:
        proposal = self._fitting(proposal)
        views = [view for view in views if (proposal, view) not in self.tried]
        self.tried |= {(proposal, view) for view in views}
        if not views or (self.reserve is not None and self.costs.hopeless(proposal, self.seconds)):
            return
        self._check_time()
        for family in self._families(proposal):
            self.board.finish(self.board.screen([family], views))
        affordable = self.winners(_SHARE_FOR_THE_WINNER * self.seconds)
        if affordable:
            self.reserve = _CAUTION * self.costs.to_finish(affordable)

    def _fitting(self, proposal: Proposal) -> Proposal:
        """The proposal with a scaling that the user allows, and that makes a difference here."""
        numbers = self.experiment.data.cells.numbers
        if self.scale is not None or self.experiment.data.schema.kind != "vector":
            return replace(proposal, scale=self.scale or "none")
        if is_sparse(numbers) and proposal.scale == "rank":
            return replace(proposal, scale="minmax")
        return proposal if numbers.shape[1] else replace(proposal, scale="standard")

    def _families(self, proposal: Proposal) -> list[list[Candidate]]:
        if proposal not in self.families:
            runner, method = self.board.runner, proposal.method
            settings = method.settings(
                proposal, self.costs.outlook, runner.task(proposal.scale), runner.shared
            )
            even = self.experiment.metric not in ("accuracy", "log_loss")
            base = {"class_weight": "balanced"} if even and hasattr(method, "class_weight") else {}
            handicaps = {
                Candidate.of(
                    method.algorithm(), base | params, proposal.scale, runner.seed
                ): handicap
                for params, handicap in settings
            }
            self.families[proposal] = list(handicaps)
            self.board.handicaps |= handicaps
            self.proposal_of |= dict.fromkeys(self.families[proposal], proposal)
        candidates = self.families[proposal]
        keys = dict.fromkeys(candidate.family for candidate in candidates)
        return [[candidate for candidate in candidates if candidate.family == key] for key in keys]

    def _steps_beside(self, leaders: int) -> dict[Proposal, list[int]]:
        """Each view asks for the steps beside those of its own best few proposals."""
        proposals: dict[Proposal, list[int]] = {}
        for view in reversed(self.board.views):
            entered = [entry for entry in self.board.entries if view in entry.screened]
            entered.sort(key=lambda e: (-e.standings.get(view, -np.inf), -e.screened[view]))
            best: dict[Proposal, float] = {}
            for proposal in (self.proposal_of[entry.candidate] for entry in entered):
                if proposal.step is not None:
                    best.setdefault(replace(proposal, step=None), proposal.step)
            for proposal, step in list(best.items())[:leaders]:
                for near in (replace(proposal, step=step + change) for change in (STRIDE, -STRIDE)):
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
        for view in self.board.views:
            entered = [entry for entry in self.board.entries if view in entry.screened]
            dropped = sorted(entered, key=lambda entry: -entry.screened[view])
            if not (ranked := self.board.ranked(view) + dropped):
                return []
            in_time = (entry for entry in ranked if self.costs.to_finish([entry]) <= seconds)
            winners.append(next(in_time, None) or min(ranked, key=self.costs.of_fit))
        return winners

    def result(self, seconds: float) -> SearchResult:
        winners = self.winners(seconds)
        if not winners:
            raise next(entry.error for entry in self.board.entries if entry.error)
        best, warnings = (self.board.ranked(self.board.views[-1]) or winners[-1:])[0], []
        if best is not winners[-1]:
            warnings.append(
                f"A better {best.candidate.algorithm} was passed over for lack of time; it needs "
                f"a budget of about {2 * self.costs.to_finish([best]):.0f} seconds."
            )
        return self.board.result(winners, warnings)
