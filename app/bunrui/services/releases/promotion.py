"""`promote: if_better`: the new version against production, on rows that neither fit saw."""

from dataclasses import dataclass, field

import numpy as np

from bunrui.assessment.metrics import quality
from bunrui.data.folds import fingerprints
from bunrui.data.schema import Cells
from bunrui.data.spelling import value_text
from bunrui.data.table import Table
from bunrui.data.targets import target_position
from bunrui.errors import InputError, count
from bunrui.fitting.fits import Scored
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.releases import Comparison, Promotion
from bunrui.schemas.training import Metric, TrainRequest

_LEAST_ROWS = 20


@dataclass
class Incumbent:
    version: int
    model: Model
    report: TrainingReport
    _cells: Cells | InputError = field(init=False)

    def reading(self, table: Table, request: TrainRequest) -> Table:
        """Takes its own cells from the job's table as that goes by, so that it is parsed once."""
        try:
            target = target_position(table, request, self.model.schema)
            self._cells = self.model.read(table, request.date_order, target)[0]
        except InputError as error:
            self._cells = error.with_traceback(None)  # whose frames would keep the table
        return table

    def against(self, report: TrainingReport, scored: Scored | None) -> Promotion:
        if scored is None or not self.model.classes:
            return self._kept("The two versions have no scores to compare.")
        if isinstance(self._cells, InputError):
            return self._kept(
                f"Version {self.version} cannot score these rows. {self._cells.detail}"
            )
        cells = self._cells.take(scored.positions)
        new = np.flatnonzero(~self.model.has_seen(fingerprints(cells)))
        if len(new) >= _LEAST_ROWS and len(np.unique(scored.targets[new])) > 1:
            _, predicted, probabilities = self.model.decide(cells.take(new))
            ours = Scored(*(part[new] for part in scored))
            return self._decided(self._on_rows(report, ours, predicted, probabilities))
        if comparison := self._by_validation(report):
            return self._decided(comparison)
        return self._kept(
            f"Version {self.version} trained on all but {count(len(new), 'held-out row')}; a fair "
            f"comparison needs {_LEAST_ROWS} of two or more classes, or just the same data."
        )

    def _on_rows(
        self, report: TrainingReport, ours: Scored, predicted: Array, probabilities: Array
    ) -> Comparison:
        metric, names = _metric(report), [value_text(label) for label in report.classes]
        positive = None if report.positive is None else names.index(value_text(report.positive))
        # A class that the new data lacks takes one more place, which is never right.
        places = {name: at for at, name in enumerate(names)}
        place = np.array([places.get(value_text(c), len(names)) for c in self.model.classes])
        theirs = np.zeros((len(predicted), len(names) + 1))
        theirs[:, place] = probabilities
        return Comparison(
            metric=metric,
            rows=len(predicted),
            score=abs(quality(metric, ours.targets, ours.predicted, ours.probabilities, positive)),
            production_score=abs(quality(metric, ours.targets, place[predicted], theirs, positive)),
        )

    def _by_validation(self, report: TrainingReport) -> Comparison | None:
        """On the same data, both versions' folds have scored the same rows without seeing them."""
        ours, theirs, metric = report.metrics, self.report.metrics, _metric(report)
        if ours is None or theirs is None or _exam(report) != _exam(self.report):
            return None
        score, production_score = getattr(ours, metric), getattr(theirs, metric)
        if score is None or production_score is None:
            return None
        return Comparison(
            metric=metric, rows=ours.rows, score=score, production_score=production_score
        )

    def _decided(self, comparison: Comparison) -> Promotion:
        gain = comparison.score - comparison.production_score
        better = (-gain if comparison.metric == "log_loss" else gain) > 1e-9
        return Promotion(
            promoted=better,
            reason=f"Its {comparison.metric} is {comparison.score:.4g} against version "
            f"{self.version}'s {comparison.production_score:.4g}, on "
            f"{count(comparison.rows, 'row')} that neither fit saw.",
            production_version=self.version,
            comparison=comparison,
        )

    def _kept(self, reason: str) -> Promotion:
        return Promotion(promoted=False, reason=reason, production_version=self.version)


def _metric(report: TrainingReport) -> Metric:
    return report.metric or "accuracy"


def _exam(report: TrainingReport) -> list[object]:
    """All that decides which rows a validation scores, and against what."""
    assert report.metrics is not None
    method = report.metrics.method.removeprefix("nested ")
    settings = [report.settings.get(name) for name in ("label_map", "groups", "order_by")]
    scored = [method, report.metrics.rows, report.seed]
    return [report.data_sha256, report.target, report.classes, report.positive, settings, scored]
