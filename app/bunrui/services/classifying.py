"""From a request to a fitted, validated classifier."""

import time
from dataclasses import replace

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.data.folds import fingerprints, make_folds
from bunrui.data.selection import LabelledData
from bunrui.learners.base import Classifier
from bunrui.learners.task import Task
from bunrui.numerics.arrays import Array
from bunrui.schemas.training import TrainRequest
from bunrui.services.fitting import Result, Stages, prepared
from bunrui.services.pipeline import Pipeline, imputation_warnings
from bunrui.services.validation import validate


def train_classifier(
    learner: Classifier, data: LabelledData, request: TrainRequest, stages: Stages
) -> Result:
    learner, scale = prepared(learner, data, request.scale)
    warnings, metrics = data.warnings + imputation_warnings(data.schema, data.cells), None

    def fit(part: LabelledData, stage: str) -> Result:
        progress, encoder = stages.begin(stage), Encoder.fit(part.cells, part.schema, scale)
        task = Task(
            encoder.encode(part.cells),
            part.targets,
            part.classes,
            progress,
            positions=part.positions,
            seed=request.seed,
            full_report=part is data,
        )
        started = time.perf_counter()
        fitted = learner.learn(task)
        seconds = time.perf_counter() - started
        pipeline = Pipeline(part.schema, encoder, fitted.predictor, part.classes, fitted.projector)
        return Result(learner, part, scale, pipeline, fitted, seconds)

    def fit_fold(rows: Array) -> Pipeline:
        return fit(data.take(rows), "validating").pipeline

    hashes = fingerprints(data.cells)
    if request.validation != "none":
        folds = make_folds(hashes, data.targets, request.validation, request.seed)
        stages.expect(folds.count)
        metrics, about_folds = validate(data, folds, fit_fold)
        warnings += about_folds
    result = fit(data, "fitting")
    result.pipeline.scores(data.cells.take(slice(16)))  # a model that cannot must never be stored
    result.pipeline.seen = np.unique(hashes)
    return replace(result, metrics=metrics, warnings=warnings)
