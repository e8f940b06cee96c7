"""Permutation importance: what a metric loses on held-out rows when one column is shuffled."""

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


class Shuffler:
    def __init__(self, data: LabelledData, folds: int, effort: float, seed: int) -> None:
        self.data, self.folds, self.effort, self.seed = data, folds, effort, seed
        self.columns = len(data.schema.names)
        self.possible = data.schema.kind in ("vector", "presence") and self.columns <= _MOST_COLUMNS
        self.parts: list[tuple[Array, list[tuple[Array, Array]]]] = []

    def add(self, pipeline: Pipeline, test: Array) -> None:
        if not self.possible:
            return
        width, classes = pipeline.encoder.width, len(pipeline.classes)
        per_row = (self.columns + 1) * (pipeline.predictor.effort + 20 * width + 40 * classes**2)
        held = _MOST_CELLS // max(width, (self.columns + 1) * classes**2)
        most = int(min(_MOST_ROWS, self.effort // per_row, held))
        if most < _LEAST_ROWS:
            self.possible = bool(self.parts)
            return
        rows = test[
            stratified_sample(self.data.targets[test], most // self.folds, self.seed, most // 50)
        ]
        matrix = dense(pipeline.encoder.encode(self.data.cells.take(rows)))
        order, sources = np.random.default_rng(self.seed).permutation(len(rows)), pipeline.sources
        outputs: list[tuple[Array, Array]] = []
        for group in np.array_split(
            np.arange(-1, self.columns), 1 + matrix.size * self.columns // 2**20
        ):
            shuffled = np.where((group[:, None] == sources)[:, None], matrix[order], matrix)
            if len(group):
                scores, evidence = pipeline.predictor.assess(shuffled.reshape(-1, width))
                outputs += zip(
                    *(np.split(of, len(group)) for of in (scores.argmax(axis=1), evidence)),
                    strict=True,
                )
        self.parts.append((self.data.targets[rows], outputs))

    def importance(self, decision: Decision, metric: Metric) -> list[Importance] | None:
        if not self.parts:
            return None
        targets, values = np.concatenate([targets for targets, _ in self.parts]), []
        for by_fold in zip(*(outputs for _, outputs in self.parts), strict=True):
            best, evidence = map(np.concatenate, zip(*by_fold, strict=True))
            by_label_alone = (
                metric in ("accuracy", "balanced_accuracy") and decision.threshold is None
            )
            decided = (best, evidence) if by_label_alone else decision.decide(best, evidence)
            values.append(quality(metric, targets, *decided, decision.positive))
        found = zip(self.data.schema.names, values[1:], strict=True)
        ranked = sorted(found, key=lambda pair: pair[1])
        return [Importance(column=name, importance=values[0] - value) for name, value in ranked]
