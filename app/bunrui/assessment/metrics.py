"""How good some predictions are."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import AtThreshold, ClassMetrics, Metrics
from bunrui.schemas.training import Metric

_Z = 1.959964


def _ranked(scores: Array, found: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """At each distinct score, from the highest: true and false positives so far, and that score."""
    order = np.argsort(-scores)
    scores, found = scores[order], found[order]
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    own = 1 if weights is None else weights[order]
    return np.cumsum(found * own)[ends], np.cumsum(~found * own)[ends], scores[ends]


def precision_recall(
    scores: Array, found: Array, weights: Array | None = None
) -> tuple[Array, Array, Array]:
    hits, misses, cuts = _ranked(scores, found, weights)
    return hits / (hits + misses), hits / (hits[-1] or 1), cuts


def roc_curve(scores: Array, found: Array, weights: Array | None = None) -> tuple[Array, Array]:
    hits, misses, _ = _ranked(scores, found, weights)
    return np.append(0, misses / (misses[-1] or 1)), np.append(0, hits / (hits[-1] or 1))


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
    metric: Metric,
    scores: Array,
    targets: Array,
    positive: int | None,
    weights: Array | None = None,
) -> float | None:
    """ROC AUC or average precision: of the positive class, or the mean of each against the rest."""
    present, values = np.unique(targets), []
    for position in present if positive is None else [positive]:
        own, found = scores[:, position], targets == position
        if metric == "roc_auc":
            false, true = roc_curve(own, found, weights)
            values.append(np.trapezoid(true, false))
        else:
            precision, recall, _ = precision_recall(own, found, weights)
            values.append(np.diff(recall, prepend=0) @ precision)
    return float(np.mean(values)) if len(present) > 1 else None


def log_loss(probabilities: Array, targets: Array, weights: Array | None = None) -> float:
    own = probabilities[np.arange(len(targets)), targets].clip(1e-15)
    return float(np.average(-np.log(own), weights=weights))


def _by_class(
    targets: Array, predicted: Array, classes: int, weights: Array | None
) -> tuple[Array, Array, Array, Array]:
    """Weight, precision, recall and F1."""
    total, chosen = (np.bincount(of, weights, classes) for of in (targets, predicted))
    right = np.bincount(
        targets, (targets == predicted) * (1 if weights is None else weights), classes
    )
    shares = (right / of.clip(1e-300) for of in (chosen, total, (total + chosen) / 2))
    return total, next(shares), next(shares), next(shares)


def quality(
    metric: Metric,
    targets: Array,
    predicted: Array,
    probabilities: Array,
    positive: int | None,
    costs: Array | None = None,
    weights: Array | None = None,
) -> float:
    """One metric, signed so that more is better."""
    if metric == "log_loss":
        return -log_loss(probabilities, targets, weights)
    if metric in ("roc_auc", "average_precision"):
        return ranking_quality(metric, probabilities, targets, positive, weights) or 0.0
    if metric == "cost":
        each = targets != predicted if costs is None else costs[targets, predicted]
        return -float(np.average(each, weights=weights))
    if metric == "accuracy":
        return float(np.average(targets == predicted, weights=weights))
    total, _, recall, f1 = _by_class(targets, predicted, probabilities.shape[1], weights)
    if metric == "f1" and positive is not None:
        return float(f1[positive])
    return float((f1 if metric == "f1" else recall)[total > 0].mean())


def row_worth(right: Array, groups: Array, weights: Array) -> float:
    """Rows count for less if a group's are right or wrong together, or a few outweigh the rest."""
    shares = weights / weights.mean()
    apart = right - np.average(right, weights=shares)
    together = float((np.bincount(groups, shares * apart) ** 2).sum())
    if not together:
        return min(len(np.unique(groups)) / len(right), 1 / float(np.mean(shares**2)))
    return min(float(shares @ apart**2) / together, 1)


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
    worth: float | None = None,
    costs: Array | None = None,
    weights: Array | None = None,
    ranking: Callable[[Metric], float | None] | None = None,
) -> Metrics:
    """`worth` is what each row counts for in the interval, if they are not independent.

    Given the `ranking` metrics, only each row's probability of its own class is read.
    """
    ranking = ranking or (lambda of: ranking_quality(of, probabilities, targets, positive, weights))
    width, right = len(classes), targets == predicted
    total, precision, recall, f1 = _by_class(targets, predicted, width, weights)
    rows, accuracy = (
        np.bincount(targets, minlength=width),
        float(np.average(right, weights=weights)),
    )
    confusion = np.bincount(targets * width + predicted, weights, width**2).reshape(width, width)
    confusion = confusion / min(total.sum() / len(targets), 1)  # light rows would round to none
    if worth is None:
        worth = 1.0 if weights is None else row_worth(right, np.arange(len(right)), weights)
    given = targets, predicted, probabilities, positive, costs, weights
    return Metrics(
        method=method,
        rows=len(targets),
        accuracy=accuracy,
        accuracy_interval=wilson(accuracy, worth * len(targets)),
        baseline_accuracy=total.max() / total.sum(),
        balanced_accuracy=recall[rows > 0].mean(),
        f1=quality("f1", *given),
        roc_auc=ranking("roc_auc"),
        average_precision=ranking("average_precision"),
        log_loss=log_loss(probabilities, targets, weights),
        cost=None if costs is None else -quality("cost", *given),
        baseline_cost=None if costs is None else (total @ costs).min() / total.sum(),
        per_class=[
            ClassMetrics(
                label=label, rows=rows[at], precision=precision[at], recall=recall[at], f1=f1[at]
            )
            for at, label in enumerate(classes)
        ],
        confusion=confusion.round().astype(int).tolist(),
    )


def at_threshold(
    measured: Sequence[Metrics], positive: int, worth: float = 1.0, met: bool | None = None
) -> AtThreshold:
    """The first one's figures, with intervals that take in those of all."""
    precisions, recalls = list[float](), list[float]()
    for metrics in measured:
        own, confusion = metrics.per_class[positive], np.array(metrics.confusion)
        flagged = metrics.rows * confusion[:, positive].sum() / max(confusion.sum(), 1)
        precisions += wilson(own.precision, flagged * worth)
        recalls += wilson(own.recall, own.rows * worth)
    first = measured[0].per_class[positive]
    return AtThreshold(
        precision=first.precision,
        precision_interval=(min(precisions), max(precisions)),
        recall=first.recall,
        recall_interval=(min(recalls), max(recalls)),
        target_met=met,
    )


def baseline_warnings(metrics: Metrics, aims_at_rare_classes: bool) -> list[str]:
    if metrics.cost is not None and metrics.baseline_cost is not None:
        return [
            f"At a cost of {metrics.cost:.3g} a row, the model is no better than the baseline of "
            f"always giving the cheapest label ({metrics.baseline_cost:.3g})."
        ] * (metrics.cost >= metrics.baseline_cost)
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
