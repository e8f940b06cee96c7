"""From a request to a model and its report."""

import time
from collections.abc import Callable

from bunrui.data.schema import Schema
from bunrui.data.screening import why_useless
from bunrui.data.selection import LabelledData, select, set_aside
from bunrui.data.table import Table
from bunrui.data.targets import target_position
from bunrui.jobs.work import Report
from bunrui.learners import LEARNERS, Learner
from bunrui.learners.base import Projection
from bunrui.schemas.models import ColumnInfo, FitInfo, TrainingReport
from bunrui.schemas.training import REUSED_SETTINGS, TrainRequest
from bunrui.services.catalogue import check_request
from bunrui.services.classifying import Classifying
from bunrui.services.fitting import Result, Stages
from bunrui.services.pipeline import Pipeline
from bunrui.services.projecting import train_projection
from bunrui.services.search.menu import Auto, kind_of_rows
from bunrui.services.tables import Upload, digest, new_table, rows_digest, table_for


def train(
    request: TrainRequest,
    upload: Upload | None,
    report: Report = lambda *_: None,
    like: Schema | None = None,
    stored: tuple[Callable[[], Table], str] | None = None,
) -> tuple[Pipeline, TrainingReport]:
    """`like` is the schema of `from_version`; `stored` reads the data set, and gives its digest."""
    learner, stages = check_request(request, upload is not None), Stages(report)
    started = time.monotonic()
    report(0.0, "reading")

    def table() -> Table:
        if stored is not None:
            return stored[0]()
        if like is not None and upload is not None:
            return table_for(like, request, None, upload)
        return new_table(request, upload)

    if isinstance(learner, Projection):
        result = train_projection(learner, table(), request, stages, like)
    else:
        # Nothing keeps the table, so its memory is free for the fit.
        job = Classifying(_labelled(table(), request, learner, like), request, stages)
        result = job.automatic(learner, started) if isinstance(learner, Auto) else job.named()
    sha256 = stored[1] if stored else rows_digest(request) if upload is None else digest(upload)
    return result.pipeline, _report(request, result, sha256)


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
