"""From a request to a model and its report."""

from bunrui.data.json_table import json_table
from bunrui.data.readers import Expected, read_file
from bunrui.data.table import Table
from bunrui.jobs.work import Report
from bunrui.learners.base import Classifier, Projection
from bunrui.schemas.models import ColumnInfo, FitInfo, TrainingReport
from bunrui.schemas.training import TrainRequest
from bunrui.services.catalogue import check_request
from bunrui.services.classifying import train_classifier
from bunrui.services.fitting import Result, Stages
from bunrui.services.pipeline import Pipeline
from bunrui.services.projecting import train_projection


def train(
    request: TrainRequest, upload: bytes | None, report: Report = lambda *_: None
) -> tuple[Pipeline, TrainingReport]:
    learner = check_request(request, upload is not None)
    report(0.0, "reading")
    if isinstance(learner, Classifier):
        result = train_classifier(learner, _table(request, upload), request, Stages(report))
    else:
        assert isinstance(learner, Projection)
        result = train_projection(learner, _table(request, upload), request, Stages(report))
    return result.pipeline, _report(request, result)


def _table(request: TrainRequest, upload: bytes | None) -> Table:
    if upload is None:
        return json_table(request.rows or [], request.columns)
    names = [request.target] if isinstance(request.target, str) else []
    return read_file(upload, request, Expected(names))


def _report(request: TrainRequest, result: Result) -> TrainingReport:
    pipeline, fitted, schema = result.pipeline, result.fitted, result.data.schema
    unfinished = ["The fit stopped at its iteration limit, before it had converged."]
    return TrainingReport(
        algorithm=request.algorithm,
        params=result.learner.describe() | fitted.resolved,
        input=schema.kind,
        scale=result.scale,
        seed=request.seed,
        classes=pipeline.classes,
        rows=result.data.cells.size,
        target=schema.target,
        columns=[
            ColumnInfo(name=n, type=t) for n, t in zip(schema.names, schema.types, strict=True)
        ],
        dropped=result.data.dropped,
        features=pipeline.encoder.feature_names(schema) if schema.levels else None,
        metrics=result.metrics,
        fit=FitInfo(seconds=result.seconds, converged=fitted.converged, **fitted.facts),
        warnings=result.warnings + ([] if fitted.converged else unfinished),
    )
