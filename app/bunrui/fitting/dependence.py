"""Finds a split by time or entity on which a quick model does worse than on shuffled rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bunrui.data.categories import MISSING
from bunrui.data.folds import fingerprints, folds_for, row_groups
from bunrui.data.relations import NO_GROUP, Relation, entity_keys
from bunrui.data.selection import LabelledData
from bunrui.data.suspects import Entity, entities, timelines
from bunrui.data.table import Table
from bunrui.errors import quote, quote_all
from bunrui.fitting.executor import Deadline
from bunrui.fitting.fits import Order, fit_plans
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.candidates import Candidate
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import scrambled
from bunrui.numerics.threads import spread
from bunrui.schemas.rows import DateOrder

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS, _BLOCKS = 60, 5000, 250_000, 40
_FOLDS, _TREES = 3, 12
_CLEAR_GAP, _CLEAR_BY_FILE_ORDER, _CLEAR_IN_PROBABILITY = 0.03, 0.08, 0.07
"""Leads that count, if they are beyond chance too. The first two are in accuracy."""
_STANDARD_ERRORS, _RUNS_A_CLASS = 2.5, 20


class _Trial(NamedTuple):
    relation: Relation
    gap: float
    """By how much shuffled rows did better, if that is beyond chance."""


def found_relation(
    table: Table, data: LabelledData, order: DateOrder | None, seed: int
) -> Relation:
    if data.schema.kind != "vector":
        return replace(
            data.relation, reason="Only tables are checked for rows that depend on each other."
        )
    if len(data.targets) < _LEAST_ROWS:
        return data.relation
    suspects = entities(table, data)
    grouped = [_tried(_blinded(data, one), _of(table, one), seed) for one in suspects]
    group = max(grouped, key=lambda trial: trial.gap, default=_Trial(data.relation, 0))
    # A date is a better witness than the file's order, which an entity's rows often follow too.
    orders = sorted(timelines(table, data, order), key=lambda way: not way.order_columns)
    timed = (_tried(data, way, seed) for way in orders if way.order_columns or not group.gap)
    time = next((trial for trial in timed if trial.gap), _Trial(data.relation, 0))
    best = time if time.gap > group.gap else group
    if group.gap and time.gap:
        both = replace(
            time.relation, groups=group.relation.groups, group_column=group.relation.group_column
        )
        if (trial := _tried(data, both, seed)).gap > max(group.gap, time.gap) + _CLEAR_GAP:
            best = trial
    if not best.gap:
        return data.relation
    relation = replace(best.relation, reason=_reason(best.relation))
    if relation.group_column is None:
        return relation
    keys = entity_keys(table, table.names.index(relation.group_column))
    return replace(relation, groups=keys[data.positions])


def _of(table: Table, entity: Entity) -> Relation:
    keys = np.where(entity.codes < 0, NO_GROUP, entity.codes + 1).astype(np.uint64)
    return Relation(groups=keys, group_column=table.names[entity.position])


def _blinded(data: LabelledData, entity: Entity) -> LabelledData:
    """Without the entity's own column, if only the other columns can show it to be one."""
    schema, cells = data.schema, data.cells
    if entity.is_named:
        return data
    slot = schema.source_positions.index(entity.position)
    if slot in schema.category_slots:
        kept = np.array(schema.category_slots) != slot
        return replace(data, cells=cells._replace(codes=np.where(kept, cells.codes, MISSING)))
    if slot in schema.numeric_slots:
        kept = np.array(schema.numeric_slots) != slot
        return replace(data, cells=cells._replace(numbers=np.where(kept, cells.numbers, 0)))
    columns = zip(schema.of_type("text"), cells.texts, strict=True)
    return replace(data, cells=cells._replace(texts=tuple(t * (at != slot) for at, t in columns)))


def _sample(data: LabelledData, relation: Relation) -> Array:
    """Whole groups, or runs of neighbours: rows drawn singly would hardly depend on each other."""
    size = len(data.targets)
    width = sum(block.size for block in (data.cells.numbers, data.cells.codes, *data.cells.texts))
    share = np.clip(_MOST_CELLS * size / width, 1000, _MOST_ROWS) / size
    if relation.groups is not None:
        keys = np.where(
            relation.groups == NO_GROUP, np.arange(size, dtype=np.uint64), relation.groups
        )
        draws = scrambled(keys + np.uint64(1)) / 2.0**64
        # Of a few large groups, all are needed, and some rows of each will do.
        groups = min(1, max(share, 200 / len(np.unique(keys))))
        rows = np.flatnonzero(draws <= groups)
        return rows[:: max(round(groups / share), 1)]
    assert relation.moments is not None
    order = np.argsort(relation.moments, kind="stable")
    return np.sort(order[np.arange(size) * _BLOCKS / size % 1 < share])


def _tried(data: LabelledData, relation: Relation, seed: int) -> _Trial:
    """Each fit scores both kinds of held-out rows, so neither gains by more training."""
    part = replace(data, relation=relation).take(_sample(data, relation))
    present, targets = np.unique(part.targets, return_inverse=True)
    part = replace(part, targets=targets, classes=[data.classes[at] for at in present])
    hashes = fingerprints(part.cells)
    folds = folds_for(part.relation, hashes, targets, _FOLDS, seed)
    if len(present) < 2 or not folds.count:
        return _Trial(relation, 0)
    turn = scrambled(row_groups(hashes).astype(np.uint64) + np.uint64(seed + 1)) % 5
    turn[np.unique(targets, return_index=True)[1]] = _FOLDS
    plan = Plan.of(Candidate.of("extra_trees", {"trees": _TREES, "smoothing": 0.5}, "none", seed))

    def score(at: int) -> tuple[Array, Array, Array]:
        train, test = folds.splits()[at]
        shuffled = turn[train] == at
        shuffled[np.unique(targets[train], return_index=True)[1]] = False
        (fit,) = fit_plans(part, Order([plan], train[~shuffled], seed, Deadline()), lambda _: None)
        rows = np.append(train[shuffled], test)
        return rows, np.arange(len(rows)) < shuffled.sum(), fit.model.scores(part.cells.take(rows))

    rows, shuffled, scores = map(
        np.concatenate, zip(*spread(score, range(folds.count)), strict=True)
    )
    truth, shares = targets[rows], np.exp(scores - scores.max(axis=1, keepdims=True))
    right = (scores.argmax(axis=1) == truth).astype(float)
    # Class by class, the true one's probability also shows what is lost of a rare class.
    own = shares[np.arange(len(rows)), truth] / shares.sum(axis=1)
    gap = _gap(own, shuffled, truth, _CLEAR_IN_PROBABILITY)
    if relation.order_columns or relation.groups is not None:
        gap = max(gap, _gap(right, shuffled, 0 * truth, _CLEAR_GAP))
    elif np.count_nonzero(np.diff(targets)) > _RUNS_A_CLASS * len(present):  # not sorted in parts
        gap = max(gap, _gap(right, shuffled, 0 * truth, _CLEAR_BY_FILE_ORDER))
    accuracies = (float(right[shuffled].mean()), float(right[~shuffled].mean())) if gap else None
    return _Trial(replace(relation, quick_scores=accuracies), gap)


def _gap(values: Array, shuffled: Array, strata: Array, least: float) -> float:
    """The shuffled rows' lead, or 0 unless it is clear."""
    parts = []
    for stratum in np.unique(strata):
        ours, theirs = (values[(strata == stratum) & (shuffled == side)] for side in (True, False))
        if min(len(ours), len(theirs)) > 2:
            worth = 1 / (1 / len(ours) + 1 / len(theirs))
            variance = values[strata == stratum].var()
            parts.append((worth**0.5, ours.mean() - theirs.mean(), variance / worth))
    if not parts or (len(parts) == 1 and strata.any()):
        return 0.0
    weights, gaps, variances = np.transpose(parts)
    weights /= weights.sum()
    gap, error = float(weights @ gaps), float(weights**2 @ variances) ** 0.5
    return gap if gap >= max(least, _STANDARD_ERRORS * error) else 0.0


def _reason(relation: Relation) -> str:
    assert relation.quick_scores is not None
    ways = []
    if relation.moments is not None:
        by = quote_all(relation.order_columns) or "the file's order"
        ways.append(f"that come later by {by}")
    if relation.group_column is not None:
        ways.append(f"of a new {quote(relation.group_column)}")
    shuffled, split = relation.quick_scores
    return (
        f"Rows depend on each other, so the score is on rows {' and '.join(ways)}: a quick model "
        f"got {split:.1%} of those right, and {shuffled:.1%} of shuffled ones."
    )
