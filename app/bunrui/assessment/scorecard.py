"""Metrics from counts that can be added and taken away, so that no answer is read twice."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bunrui.assessment.metrics import wilson
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import ClassMetrics, Metrics

_LOSS_UNIT = 1e-8
"""The loss is summed in whole units, so that taking a row away leaves no trace."""
_REACH = 5.3
"""Bins are even in the asinh of the log odds, which for float32 stays within this."""


@dataclass(frozen=True)
class Scorecard:
    """One vector holds a confusion matrix, histograms of the probabilities, and the log loss.

    It is stored, so a change of layout needs a migration. The true class `len(classes)` stands for
    any that the version lacks.
    """

    classes: list[Label]
    positive: int | None

    @cached_property
    def _ranked(self) -> list[int]:
        return list(range(len(self.classes))) if self.positive is None else [self.positive]

    @cached_property
    def _bins(self) -> int:
        return min(max(8192 // len(self.classes), 128), 2048)

    @cached_property
    def _cells(self) -> int:
        return (len(self.classes) + 1) * len(self.classes)

    @cached_property
    def size(self) -> int:
        return self._cells + 2 * len(self._ranked) * self._bins + 1

    def counts(self, targets: Array, predicted: Array, probabilities: Array) -> Array:
        width = len(self.classes)
        cells, known = targets * width + predicted, targets < width
        targets, shares = targets[known], probabilities[known].astype(float).clip(1e-40)
        rest = shares[:, ::-1] if width == 2 else (1 - shares).clip(1e-40)
        place = np.arcsinh(np.log(shares / rest)[:, self._ranked]) / (2 * _REACH) + 0.5
        histogram = 2 * np.arange(len(self._ranked)) + (targets[:, None] == self._ranked)
        slots = self._cells + histogram * self._bins + (place * self._bins).astype(np.int64)
        counts = np.bincount(np.concatenate([cells, slots.ravel()]), minlength=self.size)
        losses = -np.log(shares[np.arange(len(targets)), targets].clip(1e-15))
        counts[-1] = np.rint(losses / _LOSS_UNIT).astype(np.int64).sum()
        return counts

    def confusion(self, counts: Array) -> Array:
        return counts[: self._cells].reshape(-1, len(self.classes))

    def metrics(self, counts: Array, costs: Array | None, by_class: bool = True) -> Metrics | None:
        """A row of a class that the version lacks is a mistake that costs 1."""
        confusion = self.confusion(counts)
        if not (rows := int(confusion.sum())):
            return None
        right, total, chosen = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        known, accuracy = total[:-1], right.sum() / rows
        precision, recall, f1 = (
            right / of.clip(0.5) for of in (chosen, known, (known + chosen) / 2)
        )
        scored = known > 0 if known.any() else known == 0
        roc_auc, average_precision = (
            self._ranking(counts) if (known > 0).sum() > 1 else (None, None)
        )
        priced = None if costs is None else np.vstack([costs, np.ones(len(costs))])
        return Metrics(
            method="outcomes",
            rows=rows,
            accuracy=accuracy,
            accuracy_interval=wilson(accuracy, rows),
            baseline_accuracy=known.max() / rows,
            balanced_accuracy=recall[scored].mean(),
            f1=f1[scored].mean() if self.positive is None else f1[self.positive],
            roc_auc=roc_auc,
            average_precision=average_precision,
            log_loss=counts[-1] * _LOSS_UNIT / max(known.sum(), 1),
            cost=None if priced is None else (confusion * priced).sum() / rows,
            baseline_cost=None if priced is None else (total @ priced).min() / rows,
            per_class=[
                ClassMetrics(
                    label=label,
                    rows=known[at],
                    precision=precision[at],
                    recall=recall[at],
                    f1=f1[at],
                )
                for at, label in enumerate(self.classes if by_class else ())
            ],
            confusion=confusion[:-1].tolist() if by_class else [],
        )

    def _ranking(self, counts: Array) -> tuple[float, float]:
        """ROC AUC and average precision, with the rows of one bin as ties."""
        falling = counts[self._cells : -1].reshape(-1, 2, self._bins)[:, :, ::-1].astype(float)
        others, own = falling[falling[:, 1].any(axis=1)].transpose(1, 0, 2)
        hits, misses = own.cumsum(axis=1), others.cumsum(axis=1)
        areas = (others * (hits - own / 2)).sum(axis=1) / (hits[:, -1] * misses[:, -1])
        precisions = (own * hits / (hits + misses).clip(1)).sum(axis=1) / hits[:, -1]
        return float(areas.mean()), float(precisions.mean())
