"""Permutation importance: what a metric loses on held-out rows when one column is shuffled."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bunrui.assessment.decision import Decision
from bunrui.assessment.metrics import quality
from bunrui.data.folds import stratified_sample
from bunrui.data.schema import Cells, Schema
from bunrui.data.selection import LabelledData
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array, batches, dense
from bunrui.schemas.models import Importance
from bunrui.schemas.training import Metric

_MOST_ROWS, _LEAST_ROWS = 1000, 40
_MOST_COLUMNS = 1000
_MOST_CELLS = 10_000_000


class Shuffled(NamedTuple):
    rows: Array
    outputs: list[tuple[Array, Array]]
    """The best classes and their evidence: with nothing shuffled, and then with each column."""


@dataclass(frozen=True)
class Shuffler:
    folds: int
    effort: float
    seed: int

    def run(self, data: LabelledData, model: Model, test: Array) -> Shuffled | None:
        """None if it would be slow, or the rows have no columns."""
        columns = len(data.schema.names)
        if data.schema.kind not in ("vector", "presence") or columns > _MOST_COLUMNS:
            return None
        width, classes = model.width, len(model.classes)
        per_row = (columns + 1) * (model.cost + 40 * classes**2)
        held = _MOST_CELLS // max(width, (columns + 1) * classes**2)
        most = int(min(_MOST_ROWS, self.effort // per_row, held))
        if most < _LEAST_ROWS:
            return None
        rows = test[
            stratified_sample(data.targets[test], most // self.folds, self.seed, 1 + most // 50)
        ]
        cells, order = (
            data.cells.take(rows),
            np.random.default_rng(self.seed).permutation(len(rows)),
        )
        cells = cells._replace(numbers=dense(cells.numbers))
        outputs: list[tuple[Array, Array]] = []
        for group in batches(columns + 1, len(rows) * (cells.numbers.shape[1] + columns), 2**20):
            slots = range(group.start - 1, group.stop - 1)
            scores, evidence = model.assess(
                Cells.joined([_shuffled(data.schema, cells, s, order) for s in slots])
            )
            outputs += zip(
                *(np.split(of, len(slots)) for of in (scores.argmax(axis=1), evidence)), strict=True
            )
        return Shuffled(rows, outputs)


def _shuffled(schema: Schema, cells: Cells, slot: int, order: Array) -> Cells:
    numbers, codes = (
        np.where(np.equal(slots, slot), block[order], block) if slot in slots else block
        for slots, block in [
            (schema.numeric_slots, cells.numbers),
            (schema.category_slots, cells.codes),
        ]
    )
    texts = zip(schema.of_type("text"), cells.texts, strict=True)
    return Cells(numbers, codes, tuple(text[order] if at == slot else text for at, text in texts))


def importance(
    data: LabelledData, parts: list[Shuffled], decision: Decision, metric: Metric
) -> list[Importance] | None:
    if not parts:
        return None
    rows, values = np.concatenate([part.rows for part in parts]), []
    targets, weights = data.targets[rows], None if data.weights is None else data.weights[rows]
    by_label_alone = metric in ("accuracy", "balanced_accuracy") and not decision.overrides_scores
    for by_fold in zip(*(part.outputs for part in parts), strict=True):
        best, evidence = map(np.concatenate, zip(*by_fold, strict=True))
        decided = (best, evidence) if by_label_alone else decision.decide(best, evidence)
        values.append(
            quality(metric, targets, *decided, decision.positive, decision.costs, weights)
        )
    ranked = sorted(zip(data.schema.names, values[1:], strict=True), key=lambda pair: pair[1])
    return [Importance(column=name, importance=values[0] - value) for name, value in ranked]
