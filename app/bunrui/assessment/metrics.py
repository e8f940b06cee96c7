"""How good some predictions are."""

import math
from typing import Any

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import ClassMetrics, Metrics
from bunrui.schemas.training import Metric

_Z = 1.959964


def _ranked(scores: Array, found: Array) -> tuple[Array, Array, Array]:
    """At each distinct score, from the highest: true and false positives so far, and that score."""
    order = np.argsort(-scores)
    scores = scores[order]
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    hits = np.cumsum(found[order])[ends]
    return hits, ends + 1 - hits, scores[ends]


def precision_recall(scores: Array, found: Array) -> tuple[Array, Array, Array]:
    hits, misses, cuts = _ranked(scores, found)
    return hits / (hits + misses), hits / max(hits[-1], 1), cuts


def roc_curve(scores: Array, found: Array) -> tuple[Array, Array]:
    hits, misses, _ = _ranked(scores, found)
    return np.append(0, misses / max(misses[-1], 1)), np.append(0, hits / max(hits[-1], 1))


def ranks_better_than_chance(scores: Array, found: Array) -> bool:
    """Whether the ROC AUC is over a half by two standard errors, as Mann and Whitney give them."""
    hits, others = np.count_nonzero(found), np.count_nonzero(~found)
    if not (hits and others):
        return False
    false, true = roc_curve(scores, found)
    return bool(
        np.trapezoid(true, false) - 0.5 > 2 * math.sqrt((len(found) + 1) / (12 * hits * others))
    )


def ranking_quality(
    metric: Metric, scores: Array, targets: Array, positive: int | None
) -> float | None:
    """ROC AUC or average precision: of the positive class, or the mean of each against the rest."""
    present, values = np.unique(targets), []
    for position in present if positive is None else [positive]:
        own, found = scores[:, position], targets == position
        if metric == "roc_auc":
            false, true = roc_curve(own, found)
            values.append(np.trapezoid(true, false))
        else:
            precision, recall, _ = precision_recall(own, found)
            values.append(np.diff(recall, prepend=0) @ precision)
    return float(np.mean(values)) if len(present) > 1 else None


def log_loss(probabilities: Array, targets: Array) -> float:
    return float(-np.log(probabilities[np.arange(len(targets)), targets].clip(1e-15)).mean())


def _by_class(targets: Array, predicted: Array, classes: int) -> tuple[Array, Array, Array, Array]:
    """Rows, precision, recall and F1."""
    rows, chosen, right = (
        np.bincount(of, minlength=classes)
        for of in (targets, predicted, targets[targets == predicted])
    )
    return rows, right / chosen.clip(1), right / rows.clip(1), 2 * right / (rows + chosen).clip(1)


def quality(
    metric: Metric, targets: Array, predicted: Array, probabilities: Array, positive: int | None
) -> float:
    """One metric, signed so that more is better."""
    if metric == "log_loss":
        return -log_loss(probabilities, targets)
    if metric in ("roc_auc", "average_precision"):
        return ranking_quality(metric, probabilities, targets, positive) or 0.0
    if metric == "accuracy":
        return float(np.mean(targets == predicted))
    rows, _, recall, f1 = _by_class(targets, predicted, probabilities.shape[1])
    if metric == "f1" and positive is not None:
        return float(f1[positive])
    return float((f1 if metric == "f1" else recall)[rows > 0].mean())


def row_worth(right: Array, groups: Array) -> float:
    """Rows of one group tend to be right or wrong together, so they count for less."""
    apart = right - right.mean()
    together = float((np.bincount(groups, apart) ** 2).sum())
    if not together:
        return len(np.unique(groups)) / len(right)
    return min(float(apart @ apart) / together, 1)


def wilson_bounds(share: Any, size: Any, z: float = _Z) -> tuple[Array, Array]:
    middle = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    reach = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return np.clip(middle - reach, 0, share), np.clip(middle + reach, share, 1)


def wilson(share: float, size: float) -> tuple[float, float]:
    low, high = wilson_bounds(share, size) if size else (0, 1)
    return float(low), float(high)


def metrics_of(
    method: str,
    targets: Array,
    predicted: Array,
    probabilities: Array,
    classes: list[Label],
    positive: int | None,
    worth: float = 1.0,
) -> Metrics:
    width = len(classes)
    rows, precision, recall, f1 = _by_class(targets, predicted, width)
    accuracy = float(np.mean(targets == predicted))
    confusion = np.bincount(targets * width + predicted, minlength=width**2).reshape(width, width)
    return Metrics(
        method=method,
        rows=len(targets),
        accuracy=accuracy,
        accuracy_interval=wilson(accuracy, worth * len(targets)),
        baseline_accuracy=rows.max() / len(targets),
        balanced_accuracy=recall[rows > 0].mean(),
        f1=quality("f1", targets, predicted, probabilities, positive),
        roc_auc=ranking_quality("roc_auc", probabilities, targets, positive),
        average_precision=ranking_quality("average_precision", probabilities, targets, positive),
        log_loss=log_loss(probabilities, targets),
        per_class=[
            ClassMetrics(
                label=label, rows=rows[at], precision=precision[at], recall=recall[at], f1=f1[at]
            )
            for at, label in enumerate(classes)
        ],
        confusion=confusion.tolist(),
    )


def baseline_warnings(metrics: Metrics, aims_at_rare_classes: bool) -> list[str]:
    if metrics.accuracy_interval[0] > metrics.baseline_accuracy:
        return []
    scored = [entry for entry in metrics.per_class if entry.rows]
    doubt = math.sqrt(sum((c.recall * (1 - c.recall) + 1 / c.rows) / c.rows for c in scored))
    # Finding a rare class costs accuracy, so there the fair baseline is chance on every class.
    if aims_at_rare_classes and sum(c.recall for c in scored) - _Z * doubt > 1:
        return []
    return [
        f"At {metrics.accuracy:.1%} accuracy on {metrics.rows:,} rows, the model is no better than "
        f"the baseline of always naming the largest class ({metrics.baseline_accuracy:.1%})."
    ]
