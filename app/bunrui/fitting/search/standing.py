"""How good some held-out scores are, for the purpose of choosing among them."""

import numpy as np

from bunrui.assessment.metrics import quality
from bunrui.fitting.experiment import Experiment
from bunrui.numerics.arrays import Array
from bunrui.numerics.calibration import Calibration


def standing(experiment: Experiment, scores: Array, targets: Array, softness: float) -> float:
    """The metric, signed so that more is better. `softness` lets margins count beside accuracy."""
    if not len(targets):
        return 0.0
    scores, metric = scores.astype(float), experiment.metric
    best = scores.argmax(axis=1)
    if metric == "f1" and experiment.positive is not None:
        metric = "average_precision"  # the threshold for the best F1 comes afterwards
    if metric == "log_loss" or experiment.costs is not None:
        scores = Calibration.fit(scores, targets, experiment.data.frequencies).probabilities(scores)
        if experiment.costs is not None:
            best, softness = (scores @ experiment.costs).argmin(axis=1), 0
    elif metric in ("roc_auc", "average_precision"):
        scores = scores - scores.mean(axis=1, keepdims=True)
    exact = quality(metric, targets, best, scores, experiment.positive, experiment.costs)
    if metric not in ("accuracy", "balanced_accuracy") or not softness:
        return exact
    own = np.arange(len(targets)), targets
    margins, scores[own] = scores[own], -np.inf
    margins -= scores.max(axis=1)
    soft = 0.5 + 0.5 * np.tanh(4 * margins / (np.abs(margins).mean() or 1))
    weights = None if metric == "accuracy" else 1 / np.bincount(targets)[targets]
    return (1 - softness) * exact + softness * float(np.average(soft, weights=weights))
