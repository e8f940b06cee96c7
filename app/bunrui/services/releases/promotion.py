"""Whether a new version beats the production one, as each would serve, on rows fair to both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bunrui.assessment.comparison import (
    LEAST_CLUSTERS,
    LEAST_ROWS,
    Answers,
    are_enough,
    compared,
    gain_interval,
    verdict_of,
)
from bunrui.data.folds import fingerprints, row_groups, time_blocks
from bunrui.data.labels import place_among
from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.data.targets import target_position
from bunrui.errors import InputError, count
from bunrui.fitting.fits import Result, Scored
from bunrui.model.answers import Need
from bunrui.model.marking import Truth
from bunrui.model.model import Model
from bunrui.model.sample import kept_of_held_out
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.releases import Comparison, Promotion
from bunrui.schemas.training import LabelOptions, Metric, TrainRequest
from bunrui.services.releases.exposure import familiar, trained_on

_BLIND_TO_LABELS = ("log_loss", "roc_auc", "average_precision")


class Exam(NamedTuple):
    """The data set that `compare_on` names."""

    read: Callable[[], Table]
    options: LabelOptions
    sha256: str


class _Paired(NamedTuple):
    targets: Array
    ours: Answers
    theirs: Answers
    clusters: Array
    weights: Array | None


@dataclass
class Incumbent:
    version: int
    model: Model
    report: TrainingReport
    exam: Exam | None = None
    _cells: Cells | InputError = field(init=False)

    def reading(self, table: Table, request: TrainRequest) -> Table:
        """Takes its own cells from the job's table as that goes by, so that it is parsed once."""
        try:
            if self.exam is None:
                target = target_position(table, request, self.model.schema)
                self._cells = self.model.read(table, request.date_order, target)[0]
        except InputError as error:
            self._cells = error.with_traceback(None)  # whose frames would keep the table
        return table

    def against(self, report: TrainingReport, result: Result) -> Promotion:
        if not (self.model.classes and report.classes and (self.exam or result.scored)):
            return self._verdict(False, "The two versions have no scores to compare.")
        try:
            model = result.fit.model
            paired = (
                self._on_exam(self.exam, report, model)
                if self.exam
                else self._on_held_out(report, result)
            )
            return self._decided(report, paired, self._costs(model))
        except InputError as error:  # no reason to lose the new version
            return self._verdict(
                False, f"It was not compared with version {self.version}. {error.detail}"
            )

    def _on_held_out(self, report: TrainingReport, result: Result) -> _Paired:
        if isinstance(self._cells, InputError):
            raise self._cells
        assert result.scored is not None and result.labelled is not None
        scored, data = result.scored, result.labelled
        cells = self._cells.take(data.positions)
        seen = trained_on(self.model, self.report, cells, report.data_sha256)
        rows = np.searchsorted(data.positions, scored.positions)
        fair = ~familiar(self.model, seen, data.relation)[rows]
        if not are_enough(scored.targets[fair], scored.clusters[fair]) and (
            paired := self._on_own_held_out(report, scored)
        ):
            return paired
        ours = Scored(*(part[fair] for part in scored))
        if data.relation.moments is not None and fair.any():
            ours = ours._replace(clusters=time_blocks(data.relation.moments[rows[fair]]))
        _require_enough(ours.targets, ours.clusters, "held-out row", "the same data, or compare_on")
        theirs = self._answers(report, *_answers_of(self.model, cells.take(rows[fair])))
        return _Paired(ours.targets, Answers(*ours[2:4]), theirs, ours.clusters, ours.weights)

    def _on_own_held_out(self, report: TrainingReport, scored: Scored) -> _Paired | None:
        """On the same data, its own validation scored rows without seeing them."""
        sample = self.model.sample
        if (
            sample is None
            or sample.held_out_probabilities is None
            or _terms(report) != _terms(self.report)
        ):
            return None
        if (positions := sample.held_out_positions) is None:  # the same folds kept the same rows
            kept = kept_of_held_out(scored.targets, len(report.classes), self.report.seed)
            positions = scored.positions[kept]
            if report.seed != self.report.seed or not np.array_equal(
                scored.targets[kept], np.asarray(sample.held_out_targets)
            ):
                return None
        _, mine, own = np.intersect1d(scored.positions, positions, return_indices=True)
        if not are_enough(scored.targets[mine], scored.clusters[mine]):
            return None
        shares, decision = sample.held_out_probabilities[own].astype(float), self.model.decision
        best = (shares * (1 if decision.weights is None else decision.weights)).argmax(axis=1)
        ours = Scored(*(part[mine] for part in scored))
        theirs = self._answers(report, decision.labels(best, shares), shares)
        return _Paired(ours.targets, Answers(*ours[2:4]), theirs, ours.clusters, ours.weights)

    def _on_exam(self, exam: Exam, report: TrainingReport, model: Model) -> _Paired:
        table, options = exam.read(), exam.options
        target, targets, weights, fair = Truth.of(table, options, model)
        cells, clusters = [], None
        for version, its_report in [(self.model, self.report), (model, report)]:
            cells.append(own := version.read(table, options.date_order, target)[0])
            relation = version.extent.relation_in(table, options.date_order)
            fair &= ~familiar(version, trained_on(version, its_report, own, exam.sha256), relation)
            if relation.groups is not None or clusters is None:
                clusters = row_groups(fingerprints(own), relation.groups)
            if relation.moments is not None:
                clusters = time_blocks(relation.moments)
        assert clusters is not None
        _require_enough(targets[fair], clusters[fair], "labelled row", "another compare_on")
        theirs = self._answers(report, *_answers_of(self.model, cells[0].take(fair)))
        ours = _answers_of(model, cells[1].take(fair))
        return _Paired(
            targets[fair], ours, theirs, clusters[fair], None if weights is None else weights[fair]
        )

    def _answers(self, report: TrainingReport, predicted: Array, probabilities: Array) -> Answers:
        """By the new version's classes. One that it lacks takes one more place, never right."""
        width, find = len(report.classes), place_among(report.classes)
        places = np.array([width if (at := find(c)) is None else at for c in self.model.classes])
        return Answers(places[predicted], probabilities @ np.eye(width + 1)[places])

    def _decided(self, report: TrainingReport, paired: _Paired, costs: Array | None) -> Promotion:
        positive = None if report.positive is None else report.classes.index(report.positive)
        first, *others = (
            compared(metric, *paired[:3], positive, paired.clusters, costs, paired.weights)
            for metric in self._metrics(report, costs is not None)
        )
        # Of probabilities and the labels cut from them, one must be clearly better, and the other
        # not worse by a standard error.
        wins = [one for one in (first, *others) if verdict_of(one) == "better"]
        losses = [one for one in (first, *others) if np.dot(gain_interval(one), (1, 3)) < -1e-9]
        comparison = (losses or wins or [first])[0]
        return self._verdict(bool(wins and not losses), self._reason(comparison), comparison)

    def _costs(self, model: Model) -> Array | None:
        """The new version's, or else this one's. A label that it lacks is the dearest mistake."""
        costs = model.decision.costs
        if costs is None and model.classes == self.model.classes:
            costs = self.model.decision.costs
        return None if costs is None else np.column_stack([costs, costs.max(axis=1)])

    def _metrics(self, report: TrainingReport, has_costs: bool) -> list[Metric]:
        """A threshold gives up accuracy to find the positive class, so F1 judges its labels."""
        thresholds = {report.threshold, self.report.threshold} - {None}
        cut = report.positive is not None and bool(thresholds)
        of_labels: Metric = "cost" if has_costs else "f1" if cut else "accuracy"
        asked = report.metric if "metric" in report.settings else None
        if asked in _BLIND_TO_LABELS and asked is not None:
            return [asked, of_labels] if cut or has_costs else [asked]
        return [asked or of_labels]

    def _reason(self, comparison: Comparison) -> str:
        assert comparison.interval is not None
        verdict = verdict_of(comparison).replace("_", " ")
        return (
            f"Its {comparison.metric} is {comparison.score:.4g} against version {self.version}'s "
            f"{comparison.production_score:.4g}, on {count(comparison.rows, 'row')} new to both, "
            f"which is {verdict}: the difference lies between {comparison.interval[0]:+.2g} and "
            f"{comparison.interval[1]:+.2g}."
        )

    def _verdict(
        self, promoted: bool, reason: str, comparison: Comparison | None = None
    ) -> Promotion:
        if self.model.seen is None and self.model.classes:
            reason += (
                f" Version {self.version} was imported without its training rows, so it has no "
                "held-out scores, and in any other table those rows count in its favour."
            )
        return Promotion(
            promoted=promoted, reason=reason, production_version=self.version, comparison=comparison
        )


def _answers_of(model: Model, cells: Cells) -> Answers:
    found = Need(probabilities=True, bounded=False).outputs(model, cells)
    return Answers(found["chosen"], found["probabilities"])


def _require_enough(targets: Array, clusters: Array, noun: str, remedy: str) -> None:
    if not are_enough(targets, clusters):
        raise InputError(
            f"Training saw all but {count(len(targets), noun)}, themselves or by their entity or "
            f"time; a fair comparison needs {LEAST_ROWS} of two or more classes and "
            f"{LEAST_CLUSTERS} groups or moments, or {remedy}."
        )


def _terms(report: TrainingReport) -> list[object]:
    """What two validations must share for their held-out rows to be equally hard."""
    method = report.metrics.method.removeprefix("nested ").split()[:-1] if report.metrics else None
    split = report.metrics and report.metrics.split
    stated = [report.settings.get(name) for name in ("groups", "order_by")]
    found = [split.groups, split.order_by] if split and method and stated == [None, None] else None
    labels = [report.target, report.classes, report.settings.get("label_map")]
    return [report.data_sha256, labels, method, stated, found]
