"""`auto`: tries what the methods propose, in their turns, while time is left to finish the best."""

import math
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bunrui.data.folds import stratified_sample
from bunrui.errors import InputError
from bunrui.fitting import background_compiler
from bunrui.fitting.executor import Deadline, OutOfTimeError, Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.plan import MOST_MEMBERS, Plan
from bunrui.fitting.search.blending import Standings
from bunrui.fitting.search.candidates import Candidate
from bunrui.fitting.search.costs import Costs
from bunrui.fitting.search.leaderboard import Entry, Leaderboard, SearchResult, board_row
from bunrui.fitting.search.standing import standing
from bunrui.fitting.search.trials import make_trials
from bunrui.learners import CLASSIFIERS
from bunrui.learners.tuning import STRIDE, Outlook, Proposal
from bunrui.numerics.arrays import is_sparse
from bunrui.numerics.compiling import NotCompiledError, compiled_only
from bunrui.numerics.threads import thread_count
from bunrui.schemas.fields import CLOSED, Count
from bunrui.schemas.training import Scale

_FARTHEST_STEP, _LAST_TURN = 7, 100
_DOING_WELL = 1.15
"""A kind within this of the least error is worth more trials."""
# For each second of the budget, the rows and the cells that the search takes.
_ROWS_A_SECOND, _CELLS_A_SECOND, _LEAST_ROWS = 4000, 350_000, 300
# Shares: of the spare time, for one proposal; and of all the time, for a search on a sample.
_A_PROPOSAL, _THE_ONLY_PROPOSAL, _A_SAMPLED_SEARCH = 0.35, 0.8, 0.35
_SECONDS_OF_USE, _AND_A_ROW = 1.2, 0.012
"""On a small table, searching for longer finds only luck."""


@dataclass(kw_only=True)
class Auto:
    """Searches the classifiers and their settings within `budget`, and blends the best."""

    __pydantic_config__ = CLOSED

    algorithms: Annotated[
        Annotated[list[Literal[*CLASSIFIERS]], Field(min_length=1)] | None,  # type: ignore[valid-type]
        Field(description="The methods to choose from. By default those that usually win."),
    ] = None
    max_members: Annotated[
        Count, Field(le=MOST_MEMBERS, description="Of a blend; 1 gives a single method.")
    ] = 6


class AutoSearch:
    def __init__(
        self,
        experiment: Experiment,
        auto: Auto,
        scale: Scale | None,
        end: Deadline,
        progress: Progress,
    ) -> None:
        """`scale` is None unless the user has chosen it. By `end`, the winner is to be fitted."""
        self.experiment, self.auto, self.scale, self.end = experiment, auto, scale, end
        self.seconds, self.progress, data = max(end.left, 0.1), progress, experiment.data
        self.outlook = self._outlook()
        sample = stratified_sample(data.targets, self._search_size(), experiment.seed, least=10)
        splits = (
            4
            if len(sample) < 8000
            else int(np.clip(thread_count() * experiment.executor.width, 2, 4))
        )
        trials = make_trials(
            experiment.folds, experiment.validated, data.targets, sample, splits, data.weights
        )
        self.board = Leaderboard(experiment, trials, stops_early=True, check_time=self._check_time)
        self.costs = Costs(experiment, self.board, self.outlook.width)
        self.outlook = self.outlook._replace(
            rows=self.costs.trial_rows, compares=bool(trials.splits)
        )
        shared = len(trials.views) > 1 and trials.views[0] is trials.views[-1]
        self.views = [
            Standings(experiment, self.board, at, self.costs) for at in self.board.views[shared:]
        ]
        self.families: dict[Proposal, list[Entry]] = {}
        self.allowed: dict[Proposal, float] = {}
        """The seconds that a trial had, for proposals that were cut short."""
        self.is_sampled = len(sample) < 0.5 * data.cells.size and experiment.has_holdout
        self.useful = Deadline(
            _A_SAMPLED_SEARCH * self.seconds
            if self.is_sampled
            else _SECONDS_OF_USE + _AND_A_ROW * len(sample)
        )
        self.reserve = 0.0
        """The seconds that finishing today's choice would take."""
        self.postponed: list[tuple[Proposal, list[Standings]]] = []
        """Those whose loops were still being compiled when their turn came."""

    def _outlook(self) -> Outlook:
        data = self.experiment.data
        cells, size, is_vector = data.cells, data.cells.size, data.schema.kind == "vector"
        stored = (
            sum(block.size for block in (cells.numbers, *cells.texts)) / size if is_vector else 1
        )
        width = stored + sum(min(len(levels), 6) for levels in data.schema.levels)
        sparse = is_sparse(cells.numbers) or stored > 20 * len(data.schema.names)
        numbers = 0 if sparse else len(data.schema.numeric_slots)
        seconds = self.seconds / 10, size, self.seconds / 4
        return Outlook(
            data.schema.kind,
            size,
            max(width, 1),
            numbers,
            sparse,
            len(data.classes),
            True,
            *seconds,
        )

    def _proposals(self, outlook: Outlook) -> list[Proposal]:
        asked = self.auto.algorithms
        proposals = [
            p
            for name in asked or CLASSIFIERS
            for p in CLASSIFIERS[name].proposals(outlook, bool(asked))
        ]
        if not proposals:
            raise InputError(
                "None of algorithms takes these rows; a structure needs a kernel method."
            )
        return sorted(map(self._allowed, proposals), key=lambda proposal: proposal.turn)

    def _allowed(self, proposal: Proposal) -> Proposal:
        """With a scaling that the user allows, and that makes a difference here."""
        if proposal.method.in_own_units or self.outlook.kind != "vector":
            return replace(proposal, scale="none")
        has_numbers = self.experiment.data.cells.numbers.shape[1]
        return replace(
            proposal, scale=self.scale or (proposal.scale if has_numbers else "standard")
        )

    def _search_size(self) -> int:
        outlook = self.outlook
        width = min(outlook.width, 300 + outlook.width / 5)  # trees keep only the best of many
        a_row = outlook.outputs + width * (1 if outlook.sparse else min(outlook.outputs, 10) ** 0.5)
        size = min(outlook.rows, self.seconds * min(_ROWS_A_SECOND, _CELLS_A_SECOND / a_row))
        while size > _LEAST_ROWS:
            first = self._proposals(trial := outlook._replace(rows=int(0.6 * size)))[0]
            if first.method.trial_seconds(first, trial) <= outlook.seconds:
                break
            size /= 1.3
        return int(max(size, _LEAST_ROWS))

    def run(self) -> None:
        has_choice = self.outlook.compares and not self.auto.algorithms
        with suppress(OutOfTimeError):
            queue = [(proposal, self.views) for proposal in self._proposals(self.outlook)]
            self._work_through(queue, waits=not has_choice)
            self._work_through(list(self.postponed), waits=not self.views[-1].ratings)
        if not self.views[-1].ratings:
            raise next(e.error for family in self.families.values() for e in family if e.error)

    def _work_through(self, queue: list[tuple[Proposal, list[Standings]]], waits: bool) -> None:
        while queue and (self.outlook.compares or not self.views[-1].ratings):
            try:
                with compiled_only():  # or the compiler's time would pass for the method's
                    queue += self._try(*queue[0])
            except NotCompiledError as missing:
                if waits or not background_compiler.is_running():
                    missing.compile()
                    continue
                self.postponed.append(queue[0])
            queue = sorted(queue[1:], key=lambda waiting: waiting[0].turn)

    def _left_out(self) -> list[str]:
        names = {p.method.algorithm() for p, _ in self.postponed if p not in self.families}
        return [
            f"The search left out {', '.join(sorted(names))}, whose loops were still being "
            "compiled. That is needed once after an install or an upgrade; train again in a "
            "minute, or after `bunrui compile`."
        ] * bool(names)

    def _spare_seconds(self) -> float:
        return min(self.end.left - self.reserve * (not self.is_sampled), self.useful.left)

    def _check_time(self, _: float = 0.0) -> None:
        self.progress(min(1 - self.end.left / self.seconds, 1))
        if self.reserve and self._spare_seconds() < -0.03 * self.seconds:
            raise OutOfTimeError

    def _trial_seconds(self, share: float) -> float:
        """What each trial of the next proposal may take, so that it could also be finished."""
        lanes, costs = thread_count() * self.experiment.executor.width, self.costs
        waves = max(math.ceil(len(self.board.trials.splits) / lanes), 1)
        spare, left = self._spare_seconds(), self.end.left
        if self.is_sampled:
            return max(max(share, 0.5) * spare / waves, 0.0)
        finishing = sum(costs.fit_sizes(None)) / costs.trial_rows / thread_count()
        if costs.has_holdout:  # it may well take the place of a member, and that one's time
            return max(min(share * spare / waves, left / (waves + 1.4 * finishing)), 0.0)
        whole = share * (left - self.reserve) / (waves + finishing)
        return max(min(whole, max(share, 0.5) * self.useful.left / waves), 0.0)

    def _try(
        self, proposal: Proposal, views: list[Standings]
    ) -> list[tuple[Proposal, list[Standings]]]:
        """Returns what to try after it, and for which views."""
        kind, known = replace(proposal, step=None, again=False), self.families.get(proposal)
        views = [view for view in views if not (known and known[0] in view.ratings)]
        if proposal.follows_up:
            views = [view for view in views if self._does_well(view, proposal)]
        if proposal.again:
            views = [v for v in views if v.least_error(v.kinds[kind]) <= 1.01 * v.least_error()]
        if (
            not views
            or not (family := self._run(proposal) if known is None else known)
            or family[0].error
        ):
            return []
        gaining = []
        for view in views:
            before = view.least_error(view.kinds.get(kind, []))
            if view.enter(kind, family) < min(before, _DOING_WELL * view.least_error()):
                gaining.append(view)
        if self.views[-1] in views:
            self.reserve = self.costs.to_finish(
                self.views[-1].choice(self.auto.max_members, max(self.end.left, 0.01))
            )
        if proposal in self.allowed and not proposal.again:
            unfinished = [v for v in gaining if v.least_error(family[-1:]) == v.least_error(family)]
            return [(replace(proposal, again=True, follows_up=False, turn=_LAST_TURN), unfinished)]
        if proposal.step is None or not gaining:
            return []
        steps = (proposal.step + change for change in (STRIDE, -STRIDE))
        return [
            (replace(proposal, step=s, turn=proposal.turn + 3), gaining)
            for s in steps
            if abs(s) < _FARTHEST_STEP
        ]

    def _does_well(self, view: Standings, proposal: Proposal) -> bool:
        own = [entry for entry in view.ratings if type(entry.candidate.learner) is proposal.method]
        return view.least_error(own) <= _DOING_WELL**0.5 * view.least_error()

    def _run(self, proposal: Proposal) -> list[Entry]:
        """Empty if it would take too long. Until one has run, none is too long."""
        share = _A_PROPOSAL if self.reserve and not proposal.again else _THE_ONLY_PROPOSAL
        method, runner, seconds = proposal.method, self.board.runner, self._trial_seconds(share)
        if proposal.again and seconds < 1.5 * self.allowed[replace(proposal, again=False)]:
            return []
        outlook = self.outlook._replace(seconds=seconds)
        if self.reserve and method.trial_seconds(proposal, outlook) >= seconds:
            return []
        self._check_time()
        even = self.experiment.metric == "balanced_accuracy" or (
            self.experiment.metric,
            self.experiment.positive,
        ) == ("f1", None)
        base: dict[str, Any] = (
            {"class_weight": "balanced"} if even and hasattr(method, "class_weight") else {}
        )
        settings = method.settings(
            proposal, outlook, runner.rows((proposal.scale, method.encoding), self._check_time)
        )
        family = [
            Entry(Candidate.of(method.algorithm(), base | own, proposal.scale, runner.seed))
            for own in settings
        ]
        self.costs.note_encoding(family[0])
        began = time.monotonic()
        self.board.run([(family, range(len(self.board.trials.splits)))], seconds=seconds)
        self.families[proposal] = [family[0], *(entry for entry in family[1:] if entry.cost)]
        if len(self.families[proposal]) < len(family) and time.monotonic() - began > seconds:
            self.allowed[proposal] = seconds
        return self.families[proposal]

    def result(self, seconds: float) -> SearchResult:
        """Each view's choice, such that all can be validated, and the last fitted, in `seconds`."""
        seconds, final = max(seconds, 0.01), self.views[-1]
        choices = [view.choice(self.auto.max_members, seconds) for view in self.views]
        rows = self.costs.affordable_rows(
            choices[-1], seconds * (1 if self.costs.has_holdout else 1.3)
        )
        plans = [
            Plan(
                tuple((entry.candidate, weight) for entry, weight in own.items()),
                rows,
                len(own) > 1 or rows is not None,
            )
            for own in choices
        ]
        entries = [entry for family in self.families.values() for entry in family]
        entries.sort(
            key=lambda entry: final.ratings[entry].error if entry in final.ratings else math.inf
        )
        found = self.board.result(
            plans, entries, [self._listed(entry, choices[-1]) for entry in entries[:200]]
        )
        return replace(found, warnings=found.warnings + self._left_out())

    def _listed(self, entry: Entry, chosen: Collection[Entry]) -> dict[str, Any]:
        rating, score = self.views[-1].ratings.get(entry), None
        if self.experiment.metric == "log_loss":
            score = rating and rating.loss
        elif rating is not None:
            targets = self.board.targets[self.board.rows(-1)]
            score = abs(standing(self.experiment, self.board.scores(entry, -1), targets, 0))
        return board_row(
            entry, score, "chosen" if entry in chosen else "finished" if rating else "dropped"
        )
