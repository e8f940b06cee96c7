"""Whether one set of answers beats another by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from bunrui.assessment.metrics import quality
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Metrics
from bunrui.schemas.releases import Comparison, GapVerdict
from bunrui.schemas.training import LESS_IS_BETTER, Metric

_MOST_PARTS = 50
LEAST_ROWS, LEAST_CLUSTERS = 20, 4


class Answers(NamedTuple):
    predicted: Array
    probabilities: Array


def are_enough(targets: Array, clusters: Array) -> bool:
    varied = len(np.unique(targets)) > 1 and len(np.unique(clusters)) >= LEAST_CLUSTERS
    return len(targets) >= LEAST_ROWS and varied


def compared(
    metric: Metric,
    targets: Array,
    ours: Answers,
    theirs: Answers,
    positive: int | None,
    clusters: Array,
    costs: Array | None = None,
    weights: Array | None = None,
) -> Comparison:
    """A paired test for any metric: the jackknife, which leaves out whole clusters in turn."""

    def scores(rows: Array | slice) -> list[float]:
        terms = positive, costs, None if weights is None else weights[rows]
        return [
            quality(metric, targets[rows], of.predicted[rows], of.probabilities[rows], *terms)
            for of in (ours, theirs)
        ]

    cluster = np.unique(clusters, return_inverse=True)[1]
    part = (np.random.default_rng(0).permutation(cluster.max() + 1) % _MOST_PARTS)[cluster]
    parts, (score, production_score) = part.max() + 1, scores(slice(None))
    gains = np.diff([scores(part != out) for out in range(parts)])
    reach = float(stdtrit(parts - 1, 0.975) * np.sqrt((parts - 1) * np.var(gains)))
    difference = abs(score) - abs(production_score)
    return Comparison(
        metric=metric,
        rows=len(targets),
        score=abs(score),
        production_score=abs(production_score),
        difference=difference,
        interval=(difference - reach, difference + reach),
    )


def unpaired_accuracy(ours: Metrics, theirs: Metrics) -> Comparison:
    """Newcombe's interval, from the two Wilson intervals, which allow for groups and weights."""
    (our_low, our_high), (their_low, their_high) = (
        np.subtract(of.accuracy_interval, of.accuracy) for of in (ours, theirs)
    )
    difference = ours.accuracy - theirs.accuracy
    return Comparison(
        metric="accuracy",
        rows=min(ours.rows, theirs.rows),
        score=ours.accuracy,
        production_score=theirs.accuracy,
        difference=difference,
        interval=(
            difference - np.hypot(our_low, their_high),
            difference + np.hypot(our_high, their_low),
        ),
    )


def gain_interval(comparison: Comparison) -> tuple[float, float]:
    """Signed so that more is better."""
    assert comparison.interval is not None
    low, high = comparison.interval
    return (-high, -low) if comparison.metric in LESS_IS_BETTER else (low, high)


def verdict_of(comparison: Comparison) -> GapVerdict:
    low, high = gain_interval(comparison)
    return "better" if low > 1e-9 else "worse" if high < -1e-9 else "within_chance"
