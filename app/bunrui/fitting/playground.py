"""Fits a classifier to points on a plane, and says what there is to draw."""

import time
from itertools import islice
from typing import Any

import numpy as np

from bunrui.errors import InputError, quote
from bunrui.learners import CLASSIFIERS, Perceptron, make_learner
from bunrui.learners.task import Task
from bunrui.numerics.arrays import Array
from bunrui.predictors.duels import Duels
from bunrui.schemas.pictures import GRID, REACH, PlaygroundRequest, PlaygroundResult, Update

_SECONDS, _MOST_BYTES, _MOST_UPDATES = 5, 4 * 2**20, 500


def play(request: PlaygroundRequest) -> PlaygroundResult:
    if request.algorithm not in CLASSIFIERS:
        raise InputError(
            f"The playground needs a named classifier, not {quote(request.algorithm)}."
        )
    learner = make_learner(request.algorithm, request.params, seed=0)
    classes, targets = np.unique(request.labels, return_inverse=True)
    if len(request.points) != len(targets) or len(classes) < 2:
        raise InputError("Send one label for each point, and two classes or more.")
    if (
        learner.takes != "vector"
        or learner.least_bytes(len(targets), 2, len(classes)) > _MOST_BYTES
    ):
        raise InputError("The playground takes only small models of vectors.", code="too_large")
    deadline = time.monotonic() + _SECONDS

    def check_time(_: float) -> None:
        if time.monotonic() > deadline:
            raise InputError(f"The fit took more than {_SECONDS} seconds.", code="timed_out")

    points = np.array(request.points)
    task = Task(points, targets, classes.tolist(), check_time, full_report=False)
    fitted, axis = learner.learn(task), np.linspace(-REACH, REACH, GRID)
    grid = np.stack(np.meshgrid(axis, axis[::-1]), axis=2).reshape(-1, 2)
    marks = _marks(fitted.facts, points, targets, classes)
    if isinstance(fitted.predictor, Duels):
        marks["support_vectors"] = sorted(fitted.predictor.support.tolist())
    if isinstance(learner, Perceptron):
        updates = islice(learner.updates(task), _MOST_UPDATES)
        marks["updates"] = [Update(point=row, weights=weights.tolist()) for row, weights in updates]
    return PlaygroundResult(
        classes=classes.tolist(),
        scores=fitted.predictor.scores(grid).T.tolist(),
        accuracy=np.mean(fitted.predictor.best(points) == targets),
        converged=fitted.converged,
        defaults={name: v for name, v in fitted.resolved.items() if isinstance(v, float)},
        margin=1
        if request.algorithm == "svm" or (request.algorithm, len(classes)) == ("linear_svm", 2)
        else None,
        **marks,
    )


def _marks(facts: dict[str, Any], points: Array, targets: Array, classes: Array) -> dict[str, Any]:
    if "prototypes" in facts:
        by_class = [np.atleast_2d(one_or_more) for one_or_more in facts["prototypes"].values()]
        return {
            "prototypes": np.vstack(by_class).tolist(),
            "prototype_classes": np.repeat(classes, [*map(len, by_class)]).tolist(),
        }
    if "direction" not in facts:
        return {}
    between = points[targets == 1].mean(axis=0) - points[targets == 0].mean(axis=0)
    direction = np.array(facts["direction"]) * (1 if between @ facts["direction"] >= 0 else -1)
    return {"direction": direction.tolist(), "mean_difference": between.tolist()}
