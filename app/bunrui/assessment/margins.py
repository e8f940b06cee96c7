"""How far each row is from getting another label, in the units of its scores."""

from typing import NamedTuple, Self

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.numerics.arrays import Array
from bunrui.numerics.calibration import softmax

_NODES = 16
_LEAST_STAKE = 1e-12
"""Keeps the margin finite where a mistake is free."""


class Margins(NamedTuple):
    """The log of what a label is expected to gain over its rival, less that of what it risks.

    Unless costs among three or more classes decide, each side has one class, and this is the
    difference of their scores plus a constant.
    """

    rivals: Array
    gains: Array
    """Rows × classes: what is added to slope × score, and −∞ for a class that takes no part."""
    risks: Array
    slope: float

    @classmethod
    def of(cls, decision: Decision, threshold: float | None, scores: Array, labels: Array) -> Self:
        """`threshold` is the request's."""
        own, calibration = labels[:, None] == np.arange(scores.shape[1]), decision.calibration
        slope, biases = max(float(calibration.slope), 1e-100), calibration.biases
        cut = decision.threshold if threshold is None else threshold
        if decision.costs is not None and decision.positive is None:
            expected = calibration.probabilities(scores) @ decision.costs
            rivals = np.where(own, np.inf, expected).argmin(axis=1)
            saved = (decision.costs[:, rivals] - decision.costs[:, labels]).T
            least = _LEAST_STAKE * (np.abs(decision.costs).max() or 1)
            with np.errstate(divide="ignore"):
                gains = np.log(np.maximum(saved, least * own))
                risks = np.log(np.maximum(-saved, least * _marked(rivals, own)))
            return cls(rivals, gains + biases, risks + biases, slope)
        lifts = np.zeros(scores.shape[1])
        if cut is not None and decision.positive is not None:
            lifts[decision.positive] = -_lead_at(cut, decision, slope)
        elif decision.by_weights and decision.weights is not None:
            lifts += (biases + np.log(decision.weights)) / slope
        rivals = np.where(own, -np.inf, scores + lifts).argmax(axis=1)
        gains, risks = (np.where(side, lifts, -np.inf) for side in (own, _marked(rivals, own)))
        return cls(rivals, gains, risks, 1.0)

    def at(self, scores: Array) -> Array:
        """Each row's margin, if it had these scores."""
        gain, risk = (
            np.logaddexp.reduce(self.slope * scores + side, axis=1)
            for side in (self.gains, self.risks)
        )
        return (gain - risk) / self.slope

    def directions(self, start: Array, scores: Array) -> Array:
        """Rows × classes, whose product with scores − start is the margin's change between them.

        They are its mean gradient along that line.
        """
        gaining, risking = np.isfinite(self.gains), np.isfinite(self.risks)
        if (gaining.sum(axis=1) + risking.sum(axis=1) == 2).all():
            return gaining.astype(float) - risking
        way, mean = scores - start, np.zeros(scores.shape)
        for node, weight in zip(*np.polynomial.legendre.leggauss(_NODES), strict=True):
            logits = self.slope * (start + way * (node + 1) / 2)
            mean += weight / 2 * (softmax(logits + self.gains) - softmax(logits + self.risks))
        # The quadrature misses a little where the likeliest class changes abruptly.
        missed = self.at(scores) - self.at(start) - np.vecdot(mean, way)
        way -= way.mean(axis=1, keepdims=True)
        return mean + way * (missed / np.vecdot(way, way).clip(min=1e-12))[:, None]


def _marked(classes: Array, like: Array) -> Array:
    return classes[:, None] == np.arange(like.shape[1])


def _lead_at(cut: float, decision: Decision, slope: float) -> float:
    """The lead in score from which the positive class is the label."""
    sides = [decision.positive or 0, 1 - (decision.positive or 0)]
    cut = float(np.clip(cut, 1e-300, np.nextafter(1, 0)))
    bias = np.subtract(*np.broadcast_to(decision.calibration.biases, 2)[sides])
    lead = float(np.log(cut / (1 - cut)) - bias) / slope
    if decision.overrides_scores:
        return lead
    # Such a version's probabilities stay level where they would contradict its scores.
    ours, theirs = (np.ones(2) if decision.weights is None else decision.weights)[sides]
    level = theirs / (ours + theirs)
    return max(lead, 0.0) if cut > level else min(lead, 0.0) if cut < level else 0.0
