"""A model's answers to labelled rows, held against their labels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from bunrui.assessment.metrics import metrics_of
from bunrui.assessment.ranking_tally import RankingTally
from bunrui.data.labels import class_positions
from bunrui.data.row_weights import row_weights
from bunrui.data.schema import Cells
from bunrui.data.sources import with_defaults
from bunrui.data.table import Table
from bunrui.data.targets import table_labels, target_position
from bunrui.model.model import Model, gathered
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import Metrics
from bunrui.schemas.training import LabelOptions

_MOST_PROBABILITIES = 8_000_000
"""With more, the rows are scored twice instead of keeping them."""


class Truth(NamedTuple):
    """What a table says that its rows are, by a model's classes."""

    column: int | None
    targets: Array
    """−1 for a missing label."""
    weights: Array | None
    usable: Array
    """The rows that have a label and weigh something."""

    @classmethod
    def of(cls, table: Table, options: LabelOptions, model: Model) -> Self:
        options = with_defaults(options, model.schema.label_options)
        column = target_position(table, options, model.schema)
        labels = table_labels(table, options, column, model.classes)
        targets = class_positions(labels, model.classes)
        weights = row_weights(table, options, targets >= 0)
        return cls(column, targets, weights, targets >= 0 if weights is None else weights > 0)


def metrics_by_group(
    model: Model,
    cells: Cells,
    truth: Truth,
    groups: Sequence[tuple[str, Array]],
    threshold: float | None,
) -> list[Metrics | None]:
    """A group is its method's name and its rows, in order. One without rows has no metrics."""
    classes, decision, targets = model.classes, model.decision, truth.targets
    keeps_all = len(classes) == 2 or cells.size * len(classes) <= _MOST_PROBABILITIES

    def answers() -> Iterator[tuple[Array, Array]]:
        for rows, at in model.pieces(cells):
            _, chosen, shares = model.decided(rows, at, threshold)
            own = targets[at : at + len(chosen), None]
            yield chosen, shares if keeps_all else np.take_along_axis(shares, own, axis=1)

    predicted, kept = gathered(answers(), cells.size)
    tallies = [] if keeps_all else _tallies(model, cells, truth, kept[:, 0], groups)
    return [
        metrics_of(
            method,
            targets[rows],
            predicted[rows],
            np.broadcast_to(kept[rows], (len(rows), len(classes))),
            classes,
            decision.positive,
            costs=decision.costs,
            weights=None if truth.weights is None else truth.weights[rows],
            ranking=None if keeps_all else tallies[at].quality,
        )
        if len(rows)
        else None
        for at, (method, rows) in enumerate(groups)
    ]


def _tallies(
    model: Model, cells: Cells, truth: Truth, own: Array, groups: Sequence[tuple[str, Array]]
) -> list[RankingTally]:
    """The pieces are those that gave `own`, so equal probabilities are equal to the last bit."""
    targets, weights = truth.targets, truth.weights
    weights = np.ones(cells.size) if weights is None else weights
    tallies = [RankingTally(targets[rows], own[rows], weights[rows]) for _, rows in groups]
    for encoded, at in model.pieces(cells):
        shares = model.decided(encoded, at, None)[2]
        for tally, (_, rows) in zip(tallies, groups, strict=True):
            if len(here := rows[slice(*np.searchsorted(rows, [at, at + len(shares)]))]):
                tally.add(targets[here], shares[here - at], weights[here])
    return tallies
