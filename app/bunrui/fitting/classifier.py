"""From a request to a chosen, validated and fitted classifier."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bunrui.assessment.decision import Decision, Policy
from bunrui.assessment.drift import Histograms
from bunrui.data.folds import Folds, fingerprints, folds_for
from bunrui.data.selection import LabelledData
from bunrui.errors import InputError
from bunrui.fitting.executor import Deadline, OutOfTimeError, Progress
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.fits import Order, Result, Stages, fit_plans, prepared
from bunrui.fitting.mistake_costs import cost_matrix
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.auto import Auto, AutoSearch
from bunrui.fitting.search.candidates import Candidate, grid
from bunrui.fitting.search.grid_search import best_validated, lowest_bound
from bunrui.fitting.search.leaderboard import SearchResult
from bunrui.fitting.validation import Validated, validate
from bunrui.learners import CLASSIFIERS
from bunrui.learners.base import Classifier
from bunrui.learners.task import Fitted, Task
from bunrui.model.model import Model
from bunrui.model.sample import Sample
from bunrui.schemas.training import Metric, Threshold, TrainRequest

_IMPORTANCE_EFFORT, _EFFORT_A_SECOND = 3e9, 5e8
# Shares of auto's budget: when it plans to end, when fits are cut short, and when it starts afresh.
_PLANNED_END, _LAST_STEP, _GIVES_UP_AT = 0.93, 1.05, 1.1
_A_FRESH_START = 0.05
_MOST_FOR_READING = 0.2
"""Reading for longer is on top of the budget."""


class ClassifierTraining:
    def __init__(self, data: LabelledData, request: TrainRequest, stages: Stages) -> None:
        self.data, self.request, self.stages = data, request, stages
        self.hashes = fingerprints(data.cells)
        self.frequencies = data.frequencies
        self.positive, is_auto, folds = self._positive(), request.algorithm == "auto", self._folds()
        self.costs = cost_matrix(request, data.classes)
        usual: Metric = "cost" if request.costs else "log_loss" if is_auto else "accuracy"
        metric = request.metric or usual
        validated = request.validation != "none" and folds.count > 0
        self.threshold: Threshold | None = request.threshold
        self.settings: dict[str, Any] = {"metric": metric} if is_auto else {}
        if self.costs is not None and not validated:
            raise InputError("costs go by calibrated probabilities, so they need validation.")
        if self.threshold is None and self.costs is None and validated:
            if metric == "f1" and self.positive is not None:
                self.threshold = self.settings["threshold"] = "f1"
            elif is_auto and metric in ("log_loss", "roc_auc", "average_precision"):
                self.threshold = self.settings["threshold"] = "auto"
        if not (
            validated or self.threshold == "auto" or isinstance(self.threshold, float | int | None)
        ):
            raise InputError("This threshold is chosen on held-out rows, so it needs validation.")
        self.experiment = Experiment(
            data, folds, validated, metric, self.positive, request.seed, stages.executor, self.costs
        )

    def _positive(self) -> int | None:
        request, classes = self.request, self.data.classes
        if len(classes) > 2:
            if request.positive is not None or request.threshold not in (None, "auto"):
                raise InputError(f"positive and threshold need two classes, not {len(classes)}.")
            return None
        if request.positive is None:
            return int(self.frequencies[1] <= self.frequencies[0])
        return next(iter(Task(None, classes=classes).by_class({request.positive: 0}, "positive")))

    def _folds(self) -> Folds:
        request, data = self.request, self.data
        if not request.uses_folds:
            return Folds("none", 0, np.empty(0), np.empty(0), np.empty(0))
        validation = 5 if request.validation == "none" else request.validation
        return folds_for(data.relation, self.hashes, data.targets, validation, request.seed)

    def named(self, blend: Plan | None = None) -> Result:
        request = self.request
        candidates = [self._prepared(one) for one in (blend.candidates if blend else grid(request))]
        self._repeat_rows_for([candidate.learner for candidate in candidates], always=True)
        for candidate in candidates:
            self.stages.require_room(candidate.learner, self.data, len(self.data.classes))
        if blend is not None:
            members = zip(candidates, (weight for _, weight in blend.members), strict=True)
            found = SearchResult(replace(blend, members=tuple(members)))
        elif request.search:
            self.stages.expect(weight := 1 + len(candidates) // 2 + self.experiment.folds.count)
            search = lowest_bound if request.search_by == "bound" else best_validated
            found = search(self.experiment, candidates, self.stages.begin("searching", weight))
        else:
            found = SearchResult(Plan.of(candidates[0]))
        return self._finish(
            found, self._validate(found, _IMPORTANCE_EFFORT, Deadline()), Deadline()
        )

    def _repeat_rows_for(self, learners: Sequence[Classifier], always: bool) -> None:
        """Copies equal the rows sent twice in every step, but take time that no budget foresees."""
        if (weights := self.data.weights) is not None:
            repeats = [learner.repeats_for(weights) for learner in learners]
            can = all(rows is not None for rows in repeats)
            needs = not all(learner.takes_weights for learner in learners)
            self.data = replace(self.data, repeats_rows=can and (always or needs))
            self.experiment = replace(self.experiment, data=self.data)

    def _prepared(self, candidate: Candidate) -> Candidate:
        return Candidate(*prepared(candidate.learner, self.data, candidate.scale))

    def automatic(self, auto: Auto, started: float) -> Result:
        request, budget = self.request, self.request.budget
        spent = min(time.monotonic() - started, _MOST_FOR_READING * budget)
        planned, last_step, give_up = (
            Deadline(s * budget - spent) for s in (_PLANNED_END, _LAST_STEP, _GIVES_UP_AT)
        )
        self._repeat_rows_for([CLASSIFIERS[name]() for name in auto.algorithms or ()], always=False)
        self.stages.require_room(None, self.data, len(self.data.classes))
        self.stages.expect(weight := 2 * (self.experiment.folds.count + 1))
        scale = request.scale if "scale" in request.model_fields_set else None
        search = AutoSearch(
            self.experiment, auto, scale, planned, self.stages.begin("searching", weight)
        )
        search.run()
        found, began = search.result(planned.left), time.monotonic()
        try:
            validated = self._validate(found, _EFFORT_A_SECOND * budget, last_step, give_up)
        except (
            OutOfTimeError
        ):  # a method that cannot stop part of the way was slower than it seemed
            found, began = search.result(_A_FRESH_START * budget), time.monotonic()
            validated, last_step = self._validate(found, 0, Deadline()), Deadline()
        if validated and validated.fit and found.final.rows is None:
            # The holdout's fit has shown what the final one would take, and can stand in for it.
            size = len(self.experiment.folds.splits()[0].train)
            needed = (
                min(time.monotonic() - began, 1.2 * validated.fit.seconds)
                * self.data.cells.size
                / size
            )
            if needed > last_step.left:
                found = replace(found, final=replace(found.final, rows=size, is_blend=True))
        return self._finish(
            found, validated, last_step if validated and validated.fit else Deadline()
        )

    def _validate(
        self,
        found: SearchResult,
        effort: float,
        last_step: Deadline,
        give_up: Deadline | None = None,
    ) -> Validated | None:
        if not self.experiment.validated:
            return None

        def begin() -> Progress:
            report = self.stages.begin("validating")

            def progress(share: float) -> None:
                report(share)
                if give_up is not None and give_up.left < 0:
                    raise OutOfTimeError

            return progress

        self.stages.expect(self.experiment.folds.count)
        return validate(self.experiment, found, self._policy, begin, effort, last_step)

    def _finish(
        self, found: SearchResult, validated: Validated | None, last_step: Deadline
    ) -> Result:
        data, plan, experiment = self.data, found.final, self.experiment
        fit = validated and validated.fit
        if not (fit and plan.rows and plan.rows <= len(experiment.folds.splits()[0].train)):
            orders = [Order([plan], None, experiment.seed, last_step)]
            ((fit,),) = experiment.executor.map(
                fit_plans, data, orders, lambda: self.stages.begin("fitting")
            )
        warnings = data.warnings + fit.model.gap_warnings(data.cells) + found.warnings
        if plan.rows and plan.rows < data.cells.size and self.request.algorithm == "auto":
            warnings.append(
                f"It was fitted on a sample of {plan.rows:,} of the {data.cells.size:,} rows, "
                "to keep to the budget; a larger one would use more."
            )
        if validated is not None:
            warnings += validated.warnings
        elif self.request.validation != "none":
            warnings.append("There are too few rows to validate the model, so it has no metrics.")
        facts: dict[str, Any] = fit.fitted[0].facts
        if plan.is_blend:
            facts = {"members": [_brief(own) for own in fit.fitted]}
        if found.leaderboard is not None:
            facts |= {"leaderboard": found.leaderboard[:200], "searched_by": self.request.search_by}
        return Result(
            *plan.described([own.resolved for own in fit.fitted]),
            data,
            fit._replace(model=self._equipped(fit.model, validated)),
            facts,
            metric=experiment.metric,
            metrics=validated.metrics if validated else None,
            importance=validated.importance if validated else None,
            scored=validated.scored if validated else None,
            settings=self.settings,
            warnings=warnings,
            thresholds=validated.thresholds if validated else None,
        )

    def _policy(self, plan: Plan) -> Policy:
        uneven = bool(self.frequencies.max() > 1.25 * self.frequencies.min())
        favours = any(one.learner.favours_some_classes(uneven) for one in plan.candidates)
        return Policy(self.frequencies, self.positive, self.threshold, favours, self.costs)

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
            sample.note_scored(validated.scored.positions, *validated.scored[2:])
            sample.note_mistakes(*validated.scored[:4])
        labels = np.bincount(predicted, minlength=len(data.classes))
        return replace(
            model,
            decision=decision,
            seen=np.unique(self.hashes),
            sample=sample,
            extent=data.relation.extent(),
            histograms=Histograms.of(data.schema, data.cells, labels),
        )


def _brief(fitted: Fitted) -> dict[str, Any]:
    numbers = {
        name: value for name, value in fitted.facts.items() if isinstance(value, int | float)
    }
    return {"converged": fitted.converged, **numbers}
