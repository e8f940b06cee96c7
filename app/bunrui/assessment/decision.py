"""How a version turns its evidence into labels, probabilities and prediction sets."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from bunrui.assessment.metrics import precision_recall, ranks_better_than_chance, wilson_bounds
from bunrui.numerics.arrays import Array
from bunrui.numerics.calibration import Calibration, agreeing
from bunrui.schemas.training import Target, Threshold

_MOST_CONFORMAL_ROWS = 20_000
_PRECISION_MARGIN = 2.7
"""Standard errors. Precision goes up and down with the cut, so some cuts look good by chance."""
_FADING = 0.1, 0.25
"""Between these shares of the rarer class, its cut moves from that of the best F1 to a half."""
_LEAST_NAMED = 0.2
"""For each row outside the largest class, how many at least are labelled so."""


class Policy(NamedTuple):
    """What the request and the method ask of a decision."""

    frequencies: Array
    positive: int | None
    threshold: Threshold | None
    favours_some_classes: bool
    costs: Array | None = None
    row_worth: float = 1.0
    """Less than one where rows are right or wrong together."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    calibration: Calibration = field(default_factory=Calibration)
    weights: Array | None = None
    """The label has the largest weight × probability."""
    by_weights: bool = False
    """Whether the weights choose it, and do not just describe the choice that the scores made."""
    positive: int | None = None
    threshold: float | None = None
    costs: Array | None = None
    """[true][label]. The label has the least expected cost; of two, `threshold` says which."""
    own_probabilities: list[Array] | None = None
    """For each class, its held-out rows' probabilities of it, sorted. None if uncalibrated."""

    @property
    def overrides_scores(self) -> bool:
        return self.by_weights or self.threshold is not None or self.costs is not None

    @classmethod
    def fit(cls, best: Array, evidence: Array, targets: Array, policy: Policy) -> Self:
        """From held-out rows: the method's own label, its evidence, and the true class."""
        calibration = Calibration.fit(
            evidence, targets, policy.frequencies, not policy.favours_some_classes
        )
        decision = cls(calibration=calibration, positive=policy.positive)
        shares = calibration.probabilities(evidence)
        if policy.costs is not None:
            decision = decision._with_costs(policy.costs)
        elif policy.threshold == "auto":
            decision = decision._for_uneven_classes(best, shares, targets, policy.frequencies)
        if policy.threshold not in (None, "auto"):
            found = targets == policy.positive
            cut = chosen_cut(shares[:, policy.positive], found, policy)[0]
            decision = replace(decision, threshold=cut)
        if policy.favours_some_classes and not decision.overrides_scores:
            weights = np.exp(-np.asarray(calibration.biases))
            decision = replace(decision, weights=weights / weights.min())
        own = decision._consistent(shares, best)[np.arange(len(targets)), targets]
        most = max(_MOST_CONFORMAL_ROWS // shares.shape[1], 200)
        by_class = (own[targets == c] for c in range(shares.shape[1]))
        kept = [np.sort(of[:: 1 + len(of) // most]) for of in by_class]
        return replace(decision, own_probabilities=kept)

    def _with_costs(self, costs: Array) -> Self:
        if self.positive is None:
            return replace(self, costs=costs)
        alarm, miss = (
            costs[1 - self.positive, self.positive],
            costs[self.positive, 1 - self.positive],
        )
        return replace(self, costs=costs, threshold=float(alarm / (alarm + miss)))

    def _for_uneven_classes(
        self, best: Array, shares: Array, targets: Array, frequencies: Array
    ) -> Self:
        """Leans towards a rare class, and sees to it that a useful ranking shows in the labels."""
        most = int(frequencies.argmax())
        others, rest = targets != most, 1 - frequencies[most]
        against = np.delete(shares, most, axis=1).max(axis=1) / shares[:, most]
        if not ranks_better_than_chance(against, others):
            return self
        odds = float(np.quantile(against, 1 - _LEAST_NAMED * rest, method="lower")) * (1 - 1e-9)
        silent = np.mean(best != most) < _LEAST_NAMED * rest
        if self.positive is None:
            weights = np.where(np.arange(len(frequencies)) == most, 1.0, 1 / min(odds, 1))
            return replace(self, weights=weights, by_weights=True) if silent else self
        precision, recall, _ = precision_recall(against, others)
        # For true probabilities, the cut with the best F1 is half of that F1.
        for_f1 = float(_half_f1(precision, recall).max())
        cut = min(float(np.interp(rest, _FADING, [for_f1, 0.5])), odds / (1 + odds))
        if cut >= 0.5 and not silent:
            return self
        return replace(self, threshold=1 - cut if self.positive == most else cut)

    def decide(
        self, best: Array, evidence: Array, threshold: float | None = None
    ) -> tuple[Array, Array]:
        """Each row's class and probabilities. `best` is the class with the largest score."""
        shares = self._consistent(self.calibration.probabilities(evidence), best)
        return self.labels(best, shares, threshold), shares

    def labels(self, best: Array, shares: Array, threshold: float | None = None) -> Array:
        cut = self.threshold if threshold is None else threshold
        if self.costs is not None and self.positive is None:
            return (shares @ self.costs).argmin(axis=1)
        if cut is None or self.positive is None:
            return (shares * self.weights).argmax(axis=1) if self.by_weights else best
        return np.where(shares[:, self.positive] >= cut, self.positive, 1 - self.positive)

    def _consistent(self, shares: Array, best: Array) -> Array:
        return shares if self.overrides_scores else agreeing(shares, best, self.weights)

    def least_probabilities(self, coverage: float) -> tuple[Array, list[int]]:
        """What each class needs to be in a set, and the classes too small to have their own."""
        assert self.own_probabilities is not None

        def cut(own: Array) -> float | None:
            rank = min(math.floor((len(own) + 1) * (1 - coverage) + 1e-9), len(own))
            return float(own[rank - 1]) if rank else None

        cuts = [cut(own) for own in self.own_probabilities]
        small = [position for position, found in enumerate(cuts) if found is None]
        pooled = small and cut(np.sort(np.concatenate(self.own_probabilities)))
        return np.array([found or pooled or 0.0 for found in cuts]), small

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return replace(cls(**state), calibration=Calibration(**state["calibration"]))


def _half_f1(precision: Array, recall: Array) -> Array:
    return precision * recall / (precision + recall + 1e-300)


def chosen_cut(shares: Array, found: Array, policy: Policy) -> tuple[float, bool | None]:
    """With whether it holds a target, by a margin for the number of rows behind it."""
    wanted, met = policy.threshold, None
    if isinstance(wanted, float | int):
        return float(wanted), None
    precision, recall, cuts = precision_recall(shares, found)
    flagged = np.searchsorted(np.sort(-shares), -cuts, "right")
    if not isinstance(wanted, Target):
        at = int(_half_f1(precision, recall).argmax())
    elif wanted.share is not None:
        if not (room := np.count_nonzero(flagged <= wanted.share * len(shares))):
            return min(float(np.nextafter(cuts[0], 1)), 1.0), False
        at, met = int(room) - 1, True
    elif wanted.recall is not None:
        sure = wilson_bounds(recall, max(found.sum(), 1) * policy.row_worth)[0] >= wanted.recall
        at, met = int(sure.argmax() if sure.any() else recall.argmax()), bool(sure.any())
    else:
        least = wilson_bounds(precision, flagged * policy.row_worth, _PRECISION_MARGIN)[0]
        sure = least >= (wanted.precision or 0)
        at, met = int((recall * sure).argmax() if sure.any() else least.argmax()), bool(sure.any())
    return float(cuts[at] + cuts[min(at + 1, len(cuts) - 1)]) / 2, met
