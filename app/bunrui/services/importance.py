"""Permutation importance: what a metric loses on held-out rows when one column is shuffled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.assessment.metrics import quality
from bunrui.data.folds import stratified_sample
from bunrui.data.selection import LabelledData
from bunrui.numerics.arrays import Array, dense
from bunrui.schemas.models import Importance
from bunrui.schemas.training import Metric
from bunrui.services.pipeline import Pipeline

_MOST_ROWS, _LEAST_ROWS = 1000, 40
_MOST_COLUMNS = 1000
_MOST_CELLS = 10_000_000


class Shuffled(NamedTuple):
    targets: Array
    outputs: list[tuple[Array, Array]]
    """The best classes and their evidence: with nothing shuffled, and then with each column."""


@dataclass(frozen=True)
class Shuffler:
    folds: int
    effort: float
    seed: int

    def run(self, data: LabelledData, pipeline: Pipeline, test: Array) -> Shuffled | None:
        """None if it would be slow, or the rows have no columns."""
        columns = len(data.schema.names)
        if data.schema.kind not in ("vector", "presence") or columns > _MOST_COLUMNS:
            return None
        width, classes = pipeline.encoder.width, len(pipeline.classes)
        per_row = (columns + 1) * (pipeline.predictor.effort + 20 * width + 40 * classes**2)
        held = _MOST_CELLS // max(width, (columns + 1) * classes**2)
        most = int(min(_MOST_ROWS, self.effort // per_row, held))
        if most < _LEAST_ROWS:
            return None
        rows = test[
            stratified_sample(data.targets[test], most // self.folds, self.seed, most // 50)
        ]
        matrix = dense(pipeline.encoder.encode(data.cells.take(rows)))
        order = np.random.default_rng(self.seed).permutation(len(rows))
        sources = pipeline.encoder.sources(data.schema)
        outputs: list[tuple[Array, Array]] = []
        for group in np.array_split(np.arange(-1, columns), 1 + matrix.size * columns // 2**20):
            shuffled = np.where((group[:, None] == sources)[:, None], matrix[order], matrix)
            if len(group):
                scores, evidence = pipeline.predictor.assess(shuffled.reshape(-1, width))
                outputs += zip(
                    *(np.split(of, len(group)) for of in (scores.argmax(axis=1), evidence)),
                    strict=True,
                )
        return Shuffled(data.targets[rows], outputs)


def importance(
    names: list[str], parts: list[Shuffled], decision: Decision, metric: Metric
) -> list[Importance] | None:
    if not parts:
        return None
    targets, values = np.concatenate([part.targets for part in parts]), []
    by_label_alone = metric in ("accuracy", "balanced_accuracy") and decision.threshold is None
    for by_fold in zip(*(part.outputs for part in parts), strict=True):
        best, evidence = map(np.concatenate, zip(*by_fold, strict=True))
        decided = (best, evidence) if by_label_alone else decision.decide(best, evidence)
        values.append(quality(metric, targets, *decided, decision.positive))
    ranked = sorted(zip(names, values[1:], strict=True), key=lambda pair: pair[1])
    return [Importance(column=name, importance=values[0] - value) for name, value in ranked]
