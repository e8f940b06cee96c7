"""From a request to a chosen, validated and fitted classifier."""

import time
from collections.abc import Callable

import numpy as np

from bunrui.assessment.decision import Decision, Policy
from bunrui.assessment.drift import Histograms
from bunrui.data.folds import Folds, fingerprints, forward_folds, make_folds
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.learners.task import Task
from bunrui.schemas.training import Metric, Threshold, TrainRequest
from bunrui.services.fitting import Result, Stages, fit_classifier, prepared
from bunrui.services.pipeline import Pipeline, imputation_warnings
from bunrui.services.pool import Progress
from bunrui.services.sample import Sample
from bunrui.services.search.auto import AutoSearch, OutOfTimeError
from bunrui.services.search.candidates import Candidate, grid
from bunrui.services.search.choice import Choice, Problem, best_validated, lowest_bound
from bunrui.services.search.menu import Auto
from bunrui.services.validation import Validated, validate

_RARE = 0.1
_IMPORTANCE_EFFORT = 3e9
_EFFORT_A_SECOND = 1e8
_OVERRUN = 1.12


class Classifying:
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
        self.problem = Problem(
            data, folds, validated, metric, self.positive, request.seed, stages.pool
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
            return self._finish(Choice(candidates[0]))
        self.stages.expect(weight := 1 + len(candidates) // 2 + self.problem.folds.count)
        search = lowest_bound if request.search_by == "bound" else best_validated
        return self._finish(
            search(self.problem, candidates, self.stages.begin("searching", weight))
        )

    def _prepared(self, candidate: Candidate) -> Candidate:
        return Candidate(
            candidate.algorithm, *prepared(candidate.learner, self.data, candidate.scale)
        )

    def automatic(self, auto: Auto, started: float) -> Result:
        request, budget = self.request, self.request.budget
        self.stages.require_room(None, self.data, len(self.data.classes))
        self.stages.expect(weight := 2 * (self.problem.folds.count + 1))
        scale = request.scale if "scale" in request.model_fields_set else None
        progress = self.stages.begin("searching", weight)
        search = AutoSearch(self.problem, auto.algorithms, scale, started + 0.95 * budget, progress)
        search.run()
        quickest = search.costs.to_finish(winners) if (winners := search.winners(0)) else 0
        left = started + budget - time.monotonic()
        if quickest > max(left + 0.2 * budget, 1):
            raise InputError(
                f"These rows need a budget of about {2 * (budget - left + quickest):.0f} seconds, "
                f"not {budget:g}; raise it, or name an algorithm.",
                code="budget_too_small",
            )
        allowed = 0.9 * max(left, 0)
        choice, effort = search.choice(allowed), _EFFORT_A_SECOND * budget

        def check_time(may_end_in: float) -> None:
            """Gives up only if going on would end later than starting again."""
            if (
                time.monotonic() + quickest > started + max(_OVERRUN * budget, 1)
                and may_end_in > quickest + 0.06 * budget
            ):
                raise OutOfTimeError

        # Starting again with the quickest only helps if it is much quicker.
        has_fallback = 3 * quickest < search.costs.to_finish(search.winners(allowed))
        try:
            return self._finish(choice, effort, check_time if has_fallback else None)
        except OutOfTimeError:
            return self._finish(search.choice(0), 0)

    def _finish(
        self,
        choice: Choice,
        effort: float = _IMPORTANCE_EFFORT,
        check_time: Callable[[float], None] | None = None,
    ) -> Result:
        data, validated = self.data, None
        warnings = data.warnings + imputation_warnings(data.schema, data.cells) + choice.warnings
        if self.problem.validated:
            self.stages.expect(self.problem.folds.count + len(choice.by_fold))
            validated = validate(
                self.problem,
                choice,
                self._policy,
                lambda: self._begin("validating", check_time),
                min(effort, _IMPORTANCE_EFFORT),
            )
            warnings += validated.warnings
        elif self.request.validation != "none":
            warnings.append("There are too few rows to validate the model, so it has no metrics.")
        final = choice.final
        (fit,) = self.stages.pool.map(
            fit_classifier,
            data,
            [(final, None, self.request.seed)],
            lambda: self._begin("fitting", check_time),
        )
        self._equip(fit.pipeline, validated)
        if choice.leaderboard is not None:
            fit.fitted.facts["leaderboard"] = choice.leaderboard[:200]
            fit.fitted.facts["searched_by"] = self.request.search_by
        return Result(
            final.learner,
            data,
            final.scale,
            *fit,
            metric=self.problem.metric,
            metrics=validated.metrics if validated else None,
            importance=validated.importance if validated else None,
            scored=validated.scored if validated else None,
            settings={"threshold": "f1", "metric": self.problem.metric}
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

    def _equip(self, pipeline: Pipeline, validated: Validated | None) -> None:
        """Adds all that the final model needs beyond its scores."""
        data, seed = self.data, self.request.seed
        pipeline.scores(data.cells.take(slice(16)))  # a model that cannot must never be stored
        pipeline.seen = np.unique(self.hashes)
        pipeline.positions = None if data.cells.size == data.table_size else data.positions
        if validated is None:
            cut = self.threshold if isinstance(self.threshold, float | int) else None
            pipeline.decision = Decision(positive=self.positive, threshold=cut)
            pipeline.sample, predicted = Sample.of(data, self.hashes, seed), data.targets
        else:
            pipeline.decision, predicted = validated.decision, validated.predicted
            pipeline.sample = Sample.of(
                data, self.hashes, seed, validated.rows, validated.probabilities
            )
        labels = np.bincount(predicted, minlength=len(data.classes))
        pipeline.histograms = Histograms.of(data.schema, data.cells, labels)
