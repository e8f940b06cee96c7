"""From a request to a model and its report."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from bunrui.data.schema import Schema
from bunrui.data.screening import why_useless
from bunrui.data.selection import LabelledData, select, set_aside
from bunrui.data.table import Table, Upload
from bunrui.data.targets import target_position
from bunrui.learners import LEARNERS, Learner
from bunrui.learners.base import Projection
from bunrui.schemas.models import ColumnInfo, FitInfo, TrainingReport
from bunrui.schemas.training import REUSED_SETTINGS, TrainRequest
from bunrui.services.catalogue import check_request
from bunrui.services.classifying import Classifying
from bunrui.services.fitting import Result, Stages
from bunrui.services.projecting import train_projection
from bunrui.services.search.menu import Auto, kind_of_rows
from bunrui.services.tables import digest, new_table, rows_digest, table_for


@dataclass(frozen=True)
class Training:
    request: TrainRequest
    upload: Upload | None = None
    like: Schema | None = None
    """The schema of `from_version`."""
    stored: tuple[Callable[[], Table], str] | None = None
    """What reads the data set, and its digest."""

    def table(self) -> Table:
        """Nothing keeps it, so its memory is free for the fit."""
        if self.stored is not None:
            return self.stored[0]()
        if self.like is not None and self.upload is not None:
            return table_for(self.like, self.request, None, self.upload)
        return new_table(self.request, self.upload)

    def run(self, stages: Stages | None = None) -> tuple[Result, TrainingReport]:
        request, stages, started = self.request, stages or Stages(), time.monotonic()
        learner = check_request(request, self.upload is not None)
        stages.report(0.0, "reading")
        if isinstance(learner, Projection):
            result = train_projection(learner, self.table(), request, stages, self.like)
        else:
            job = Classifying(_labelled(self.table(), request, learner, self.like), request, stages)
            result = job.automatic(learner, started) if isinstance(learner, Auto) else job.named()
        return result, _report(request, result, self._digest())

    def _digest(self) -> str:
        if self.stored is not None:
            return self.stored[1]
        return rows_digest(self.request) if self.upload is None else digest(self.upload)


def _labelled(
    table: Table, request: TrainRequest, learner: Learner | Auto, like: Schema | None
) -> LabelledData:
    if isinstance(learner, Learner):
        return select(table, request, learner.takes, like)
    unused = {target_position(table, request, like), *set_aside(table, request)}
    columns = [position for position in range(table.width) if position not in unused]
    if len(columns) == 2 and table.is_text and table.header and table.own_items is None:
        numbers = [at for at in columns if table.guess_type(at) == "number"]
        columns = [
            at for at in columns if at not in numbers or not why_useless(table, at, "number")
        ]
    return select(table, request, "vector" if request.types else kind_of_rows(table, columns), like)


def _report(request: TrainRequest, result: Result, sha256: str) -> TrainingReport:
    pipeline, fitted, schema = result.pipeline, result.fitted, result.data.schema
    decision = pipeline.decision
    unfinished = ["The fit stopped at its iteration limit, before it had converged."]
    return TrainingReport(
        algorithm=next(name for name, of in LEARNERS.items() if type(result.learner) is of),
        chosen_by="auto" if request.algorithm == "auto" else "search" if request.search else None,
        params=result.learner.describe() | fitted.resolved,
        input=schema.kind,
        scale=result.scale,
        seed=request.seed,
        settings=request.model_dump(mode="json", include=REUSED_SETTINGS, exclude_defaults=True)
        | result.settings,
        classes=pipeline.classes,
        rows=result.data.cells.size,
        data_sha256=sha256,
        dataset=request.dataset,
        reading=schema.reading,
        target=schema.target,
        columns=[
            ColumnInfo(name=n, type=t) for n, t in zip(schema.names, schema.types, strict=True)
        ],
        dropped=result.data.dropped,
        features=pipeline.encoder.feature_names(schema),
        metric=result.metric,
        metrics=result.metrics,
        calibrated=decision.own_probabilities is not None,
        positive=None if decision.positive is None else pipeline.classes[decision.positive],
        threshold=decision.threshold,
        decision_weights=None if decision.weights is None else decision.weights.tolist(),
        importance=result.importance,
        fit=FitInfo(seconds=result.seconds, converged=fitted.converged, **fitted.facts),
        warnings=result.warnings + ([] if fitted.converged else unfinished),
    )
