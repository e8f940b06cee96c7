"""From a request to a fitted, validated model."""

import time
from collections.abc import Callable
from dataclasses import replace

from bunrui.data.encoder import Encoder
from bunrui.data.folds import fingerprints, make_folds
from bunrui.data.json_table import json_table
from bunrui.data.selection import LabelledData, select
from bunrui.data.table import Table
from bunrui.jobs.work import Report
from bunrui.learners.base import Classifier
from bunrui.learners.task import Fitted, Task
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import ColumnInfo, FitInfo, TrainingReport
from bunrui.schemas.training import Scale, TrainRequest
from bunrui.services.catalogue import check_request
from bunrui.services.pipeline import Pipeline, imputation_warnings
from bunrui.services.validation import validate

_READING_SHARE = 0.02


def train(
    request: TrainRequest, upload: bytes | None, report: Report = lambda *_: None
) -> tuple[Pipeline, TrainingReport]:
    learner = check_request(request, upload is not None)
    report(0.0, "reading")
    data = select(_table(request, upload), request, request.labels)
    warnings = data.warnings + imputation_warnings(data.schema, data.cells)
    metrics, fits = None, 1

    def progress(done: int, stage: str) -> Callable[[float], None]:
        def at(share: float) -> None:
            report(_READING_SHARE + (0.99 - _READING_SHARE) * (done + share) / fits, stage)

        at(0.0)
        return at

    def fit_fold(fold: int, rows: Array) -> Pipeline:
        part = replace(data, cells=data.cells.take(rows), targets=data.targets[rows])
        return _fit(learner, part, request.scale, progress(fold, "validating"))[0]

    if request.validation != "none":
        folds = make_folds(fingerprints(data.cells), data.targets, request.validation, request.seed)
        fits += folds.count
        metrics, about_folds = validate(data, folds, fit_fold)
        warnings += about_folds

    pipeline, fitted, seconds = _fit(learner, data, request.scale, progress(fits - 1, "fitting"))
    # A model that cannot score its own rows must never be stored.
    pipeline.scores(data.cells.take(slice(16)))
    if not fitted.converged:
        warnings.append("The fit stopped at its iteration limit, before it had converged.")
    schema = data.schema
    return pipeline, TrainingReport(
        algorithm=request.algorithm,
        params=learner.describe() | fitted.resolved,
        scale=request.scale,
        seed=request.seed,
        classes=data.classes,
        rows=len(data.targets),
        target=schema.target,
        columns=[
            ColumnInfo(name=n, type=t) for n, t in zip(schema.names, schema.types, strict=True)
        ],
        dropped=data.dropped,
        features=pipeline.encoder.feature_names(schema) if schema.levels else None,
        metrics=metrics,
        fit=FitInfo(seconds=seconds, converged=fitted.converged, **fitted.facts),
        warnings=warnings,
    )


def _table(request: TrainRequest, upload: bytes | None) -> Table:
    if upload is None:
        return json_table(request.rows or [], request.columns)
    from bunrui.data.readers import Expected, read_file  # Arrow is loaded only for files

    names = [request.target] if isinstance(request.target, str) else []
    return read_file(upload, request, Expected(names))


def _fit(
    learner: Classifier, data: LabelledData, scale: Scale, progress: Callable[[float], None]
) -> tuple[Pipeline, Fitted, float]:
    encoder = Encoder.fit(data.cells, data.schema, scale)
    task = Task(encoder.encode(data.cells), data.targets, data.classes, progress)
    started = time.perf_counter()
    fitted = learner.learn(task)
    seconds = time.perf_counter() - started
    return Pipeline(data.schema, encoder, fitted.predictor, data.classes), fitted, seconds
