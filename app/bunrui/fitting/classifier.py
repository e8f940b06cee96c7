"""From a request to a chosen, validated and fitted classifier."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bunrui.assessment.decision import Decision, Policy
from bunrui.assessment.drift import Histograms
from bunrui.data.folds import Folds, fingerprints, forward_folds, make_folds
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.fitting.executor import Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.fits import Result, Stages, fit_classifier, prepared
from bunrui.fitting.search.auto import Auto, AutoSearch, OutOfTimeError
from bunrui.fitting.search.candidates import Candidate, grid
from bunrui.fitting.search.grid_search import best_validated, lowest_bound
from bunrui.fitting.search.leaderboard import SearchResult
from bunrui.fitting.validation import Validated, validate
from bunrui.learners.task import Task
from bunrui.model.model import Model, imputation_warnings
from bunrui.model.sample import Sample
from bunrui.schemas.training import Metric, Threshold, TrainRequest

_RARE = 0.1
_IMPORTANCE_EFFORT = 3e9
_EFFORT_A_SECOND = 1e8
# Shares of auto's budget.
_SEARCH_ENDS_BY, _RESTARTS_PAST, _REFUSED_PAST = 0.95, 1.12, 1.2
_WORTH_A_RESTART = 0.06
_PLANNED = 0.9
"""Of the time that the search leaves."""
_MUCH_QUICKER = 3


class ClassifierTraining:
    def __init__(self, data: LabelledData, request: TrainRequest, stages: Stages) -> None:
        self.data, self.request, self.stages = data, request, stages
        self.hashes = fingerprints(data.cells)
        self.frequencies = np.bincount(data.targets) / len(data.targets)
        self.positive = self._positive()
        rare = (
            request.algorithm == "auto"
            and len(data.classes) == 2
            and self.frequencies.min() < _RARE
        )
        metric: Metric = request.metric or ("average_precision" if rare else "accuracy")
        wants_cut = self.positive is not None and (
            metric == "f1" or (rare and "accuracy" not in metric)
        )
        folds = self._folds()
        validated = request.validation != "none" and folds.count > 0
        self.threshold: Threshold | None = request.threshold
        if self.threshold is None and wants_cut and validated:
            self.threshold = "f1"
        if not (validated or isinstance(self.threshold, float | int | None)):
            raise InputError("This threshold is chosen on held-out rows, so it needs validation.")
        self.experiment = Experiment(
            data, folds, validated, metric, self.positive, request.seed, stages.executor
        )

    def _positive(self) -> int | None:
        request, classes = self.request, self.data.classes
        if len(classes) > 2:
            if request.positive is not None or request.threshold is not None:
                raise InputError(f"positive and threshold need two classes, not {len(classes)}.")
            return None
        if request.positive is None:
            return int(self.frequencies[1] <= self.frequencies[0])
        return next(iter(Task(None, classes=classes).by_class({request.positive: 0}, "positive")))

    def _folds(self) -> Folds:
        request, data = self.request, self.data
        if request.validation == "none" and request.algorithm != "auto" and not request.search:
            return Folds("none", 0, np.empty(0), np.empty(0), np.empty(0))
        validation = 5 if request.validation == "none" else request.validation
        if data.moments is not None:
            return forward_folds(data.moments, data.targets, validation)
        return make_folds(self.hashes, data.targets, validation, request.seed, data.groups)

    def named(self) -> Result:
        request = self.request
        candidates = [self._prepared(candidate) for candidate in grid(request)]
        for candidate in candidates:
            self.stages.require_room(candidate.learner, self.data, len(self.data.classes))
        if not request.search:
            return self._finish(SearchResult(candidates[0]))
        self.stages.expect(weight := 1 + len(candidates) // 2 + self.experiment.folds.count)
        search = lowest_bound if request.search_by == "bound" else best_validated
        return self._finish(
            search(self.experiment, candidates, self.stages.begin("searching", weight))
        )

    def _prepared(self, candidate: Candidate) -> Candidate:
        return Candidate(*prepared(candidate.learner, self.data, candidate.scale))

    def automatic(self, auto: Auto, started: float) -> Result:
        request, budget = self.request, self.request.budget
        self.stages.require_room(None, self.data, len(self.data.classes))
        self.stages.expect(weight := 2 * (self.experiment.folds.count + 1))
        scale = request.scale if "scale" in request.model_fields_set else None
        progress = self.stages.begin("searching", weight)
        search = AutoSearch(
            self.experiment, auto.algorithms, scale, started + _SEARCH_ENDS_BY * budget, progress
        )
        search.run()
        quickest = search.costs.to_finish(winners) if (winners := search.winners(0)) else 0
        spent = time.monotonic() - started
        if quickest > max(_REFUSED_PAST * budget - spent, 1):
            raise InputError(
                f"These rows need a budget of about {2 * (spent + quickest):.0f} seconds, "
                f"not {budget:g}; raise it, or name an algorithm.",
                code="budget_too_small",
            )
        allowed = _PLANNED * max(budget - spent, 0)
        found, effort = search.result(allowed), _EFFORT_A_SECOND * budget

        def check_time(may_end_in: float) -> None:
            """Gives up only if going on would end later than starting again."""
            if (
                time.monotonic() + quickest > started + max(_RESTARTS_PAST * budget, 1)
                and may_end_in > quickest + _WORTH_A_RESTART * budget
            ):
                raise OutOfTimeError

        has_fallback = _MUCH_QUICKER * quickest < search.costs.to_finish(search.winners(allowed))
        try:
            return self._finish(found, effort, check_time if has_fallback else None)
        except OutOfTimeError:
            return self._finish(search.result(0), 0)

    def _finish(
        self,
        found: SearchResult,
        effort: float = _IMPORTANCE_EFFORT,
        check_time: Callable[[float], None] | None = None,
    ) -> Result:
        data, validated = self.data, None
        warnings = data.warnings + imputation_warnings(data.schema, data.cells) + found.warnings
        if self.experiment.validated:
            self.stages.expect(self.experiment.folds.count + len(found.by_fold))
            validated = validate(
                self.experiment,
                found,
                self._policy,
                lambda: self._begin("validating", check_time),
                min(effort, _IMPORTANCE_EFFORT),
            )
            warnings += validated.warnings
        elif self.request.validation != "none":
            warnings.append("There are too few rows to validate the model, so it has no metrics.")
        final = found.final
        (fit,) = self.stages.executor.map(
            fit_classifier,
            data,
            [(final, None, self.request.seed)],
            lambda: self._begin("fitting", check_time),
        )
        fit = fit._replace(model=self._equipped(fit.model, validated))
        if found.leaderboard is not None:
            fit.fitted.facts["leaderboard"] = found.leaderboard[:200]
            fit.fitted.facts["searched_by"] = self.request.search_by
        return Result(
            final.learner,
            data,
            final.scale,
            *fit,
            metric=self.experiment.metric,
            metrics=validated.metrics if validated else None,
            importance=validated.importance if validated else None,
            scored=validated.scored if validated else None,
            settings={"threshold": "f1", "metric": self.experiment.metric}
            if self.threshold == "f1"
            else {},
            warnings=warnings,
        )

    def _policy(self, candidate: Candidate) -> Policy:
        uneven = self.frequencies.max() > 1.25 * self.frequencies.min()
        favours = candidate.learner.favours_some_classes(bool(uneven))
        return Policy(self.frequencies, self.positive, self.threshold, favours)

    def _begin(self, stage: str, check_time: Callable[[float], None] | None) -> Progress:
        report = self.stages.begin(stage)

        def progress(share: float) -> None:
            report(share)
            if check_time is not None:
                check_time(self.stages.seconds_left())

        return progress

    def _equipped(self, model: Model, validated: Validated | None) -> Model:
        """With all that the final model needs beyond its scores."""
        data, seed = self.data, self.request.seed
        model.scores(data.cells.take(slice(16)))  # a model that cannot must never be stored
        if validated is None:
            cut = self.threshold if isinstance(self.threshold, float | int) else None
            decision = Decision(positive=self.positive, threshold=cut)
            sample, predicted = Sample.of(data, self.hashes, seed), data.targets
        else:
            decision, predicted = validated.decision, validated.predicted
            sample = Sample.of(data, self.hashes, seed, validated.rows, validated.probabilities)
        labels = np.bincount(predicted, minlength=len(data.classes))
        return replace(
            model,
            decision=decision,
            seen=np.unique(self.hashes),
            positions=None if data.cells.size == data.table_size else data.positions,
            sample=sample,
            histograms=Histograms.of(data.schema, data.cells, labels),
        )
