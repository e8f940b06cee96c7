"""Scores a method on rows that it did not see."""

from collections.abc import Callable

import numpy as np

from bunrui.data.folds import Folds
from bunrui.data.selection import LabelledData
from bunrui.errors import quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Metrics
from bunrui.services.pipeline import Pipeline


def validate(
    data: LabelledData, folds: Folds, fit: Callable[[Array], Pipeline]
) -> tuple[Metrics | None, list[str]]:
    """`fit` takes a fold's training rows. Returns the metrics and warnings."""
    if folds.count == 0:
        return None, ["There are too few rows to validate the model, so it has no metrics."]
    predicted = np.full(len(data.targets), -1)
    for fold in range(folds.count):
        held_out = np.flatnonzero(folds.of_row == fold)
        pipeline = fit(np.flatnonzero(folds.of_row != fold))
        predicted[held_out] = pipeline.scores(data.cells.take(held_out)).argmax(axis=1)
    scored = predicted >= 0
    warnings = []
    if len(folds.unsplit):
        names = quote_all(data.classes[position] for position in folds.unsplit)
        warnings.append(f"Classes too small to split stay in training and are not scored: {names}.")
    return metrics_of(
        folds.method, data.targets[scored], predicted[scored], len(data.classes)
    ), warnings


def metrics_of(method: str, targets: Array, predicted: Array, classes: int) -> Metrics:
    confusion = np.bincount(targets * classes + predicted, minlength=classes**2).reshape(
        classes, -1
    )
    right, totals = confusion.diagonal(), confusion.sum(axis=1)
    return Metrics(
        method=method,
        rows=totals.sum(),
        accuracy=right.sum() / totals.sum(),
        balanced_accuracy=np.mean(right[totals > 0] / totals[totals > 0]),
        confusion=confusion.tolist(),
    )
