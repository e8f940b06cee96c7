"""From a request to a model and its report."""

from collections.abc import Callable

from bunrui.data.schema import Schema
from bunrui.data.selection import select
from bunrui.data.table import Table
from bunrui.jobs.work import Report
from bunrui.learners.base import Classifier, Projection
from bunrui.schemas.models import ColumnInfo, FitInfo, TrainingReport
from bunrui.schemas.training import REUSED_SETTINGS, TrainRequest
from bunrui.services.catalogue import check_request
from bunrui.services.classifying import train_classifier
from bunrui.services.fitting import Result, Stages
from bunrui.services.pipeline import Pipeline
from bunrui.services.projecting import train_projection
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
    report(0.0, "reading")

    def table() -> Table:
        if stored is not None:
            return stored[0]()
        if like is not None and upload is not None:
            return table_for(like, request, None, upload)
        return new_table(request, upload)

    if isinstance(learner, Classifier):
        # Nothing keeps the table, so its memory is free for the fit.
        data = select(table(), request, learner.takes, like)
        result = train_classifier(learner, data, request, stages)
    else:
        assert isinstance(learner, Projection)
        result = train_projection(learner, table(), request, stages, like)
    sha256 = stored[1] if stored else rows_digest(request) if upload is None else digest(upload)
    return result.pipeline, _report(request, result, sha256)


def _report(request: TrainRequest, result: Result, sha256: str) -> TrainingReport:
    pipeline, fitted, schema = result.pipeline, result.fitted, result.data.schema
    unfinished = ["The fit stopped at its iteration limit, before it had converged."]
    return TrainingReport(
        algorithm=request.algorithm,
        params=result.learner.describe() | fitted.resolved,
        input=schema.kind,
        scale=result.scale,
        seed=request.seed,
        settings=request.model_dump(mode="json", include=REUSED_SETTINGS, exclude_defaults=True),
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
        metrics=result.metrics,
        fit=FitInfo(seconds=result.seconds, converged=fitted.converged, **fitted.facts),
        warnings=result.warnings + ([] if fitted.converged else unfinished),
    )
