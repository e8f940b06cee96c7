"""Validation folds in which no row is scored by a fit that saw it, a copy of it, or its group."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bunrui.data.relations import NO_GROUP, Relation
from bunrui.data.schema import Cells
from bunrui.data.wording import WORD_BUCKETS
from bunrui.kernels.items import hashes
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import row_hashes
from bunrui.schemas.training import Validation

ALWAYS_TRAINING = -1
_DEFAULT_FOLDS, _SCORED_BLOCKS = 5, 10
_NEVER_LATE = 0.6
"""Of the groups that go on through time, the share that trains from its first row."""
_MOST_ROWS_FOR_FOLDS = 5000


class Split(NamedTuple):
    train: Array
    test: Array


@dataclass(frozen=True)
class Folds:
    method: str
    count: int
    """How many folds are scored; 0 if the rows are too few."""
    of_row: Array
    unsplit: Array
    """The classes that are too small to split."""
    groups: Array
    """Rows of one group, or copies of one row, share a number."""
    moments: Array | None = None
    """If there are any, a fold is scored by a fit on the folds before it alone."""
    scorable: Array | bool = True
    """The other rows of a fold only train later ones."""

    @property
    def forward(self) -> bool:
        return self.moments is not None

    def split(self, *held_out: int) -> Split:
        test = np.isin(self.of_row, held_out)
        train = self.of_row < min(held_out) if self.forward else ~test
        return Split(np.flatnonzero(train), np.flatnonzero(test & self.scorable))

    def opening(self, targets: Array) -> Split:
        """The rows before the first fold, split in time, so that it too has a trial to go by."""
        assert self.moments is not None
        rows = np.flatnonzero(self.of_row == ALWAYS_TRAINING)
        rows = rows[np.argsort(self.moments[rows], kind="stable")]
        early = np.arange(len(rows)) < 0.6 * len(rows)
        early[np.unique(targets[rows], return_index=True)[1]] = True
        return Split(np.sort(rows[early]), np.sort(rows[~early]))

    def splits(self) -> list[Split]:
        last = self.of_row.max() + 1 if self.forward else self.count
        return [self.split(fold) for fold in range(last - self.count, last)]


def folds_for(
    relation: Relation, fingerprints: Array, targets: Array, validation: Validation, seed: int
) -> Folds:
    if relation.moments is None:
        return make_folds(fingerprints, targets, validation, seed, relation.groups)
    groups = None if relation.groups is None else row_groups(fingerprints, relation.groups)
    return forward_folds(relation.moments, targets, validation, groups, seed)


def make_folds(
    fingerprints: Array,
    targets: Array,
    validation: Validation,
    seed: int,
    given: Array | None = None,
) -> Folds:
    """`given` has the keys of the rows' entities."""
    groups = row_groups(fingerprints, given)
    wanted = validation if isinstance(validation, int) else _DEFAULT_FOLDS
    classes, group_count = targets.max() + 1, groups.max() + 1
    distinct = np.bincount(np.unique(groups * classes + targets) % classes)
    unsplit = distinct < (min(wanted, _DEFAULT_FOLDS) if given is None else 2)

    # A group with several labels counts as its rarest class.
    rank = np.argsort(np.argsort(distinct, kind="stable"))
    stratum = np.full(group_count, classes)
    np.minimum.at(stratum, groups, rank[targets])
    order = np.random.default_rng(seed).permutation(group_count)
    order = order[np.lexsort((np.bincount(groups)[order], stratum[order]))]
    order = order[~np.isin(order, groups[unsplit[targets]])]
    count = min(wanted, len(order))
    of_group = np.full(group_count, ALWAYS_TRAINING)
    of_group[order] = np.arange(len(order)) % max(count, 1)

    # Every fit needs every class.
    placed = np.unique(targets * (wanted + 1) + of_group[groups] + 1) // (wanted + 1)
    unsplit |= np.bincount(placed) < 2
    of_group[groups[unsplit[targets]]] = ALWAYS_TRAINING
    folds = Folds("" if given is None else "grouped ", 0, of_group[groups], unsplit, groups)
    return _numbered(folds, targets, validation)


def has_few_distinct(distinct: int, rows: int) -> bool:
    """If so, new data will repeat the rows too, and a copy is no sign of the same case."""
    return 2 * distinct < rows


def row_groups(fingerprints: Array, given: Array | None = None) -> Array:
    """A row goes with its entity, or if it has none, with its copies."""
    copies = np.unique(fingerprints, return_inverse=True)[1]
    if has_few_distinct(copies.max() + 1, len(copies)):
        copies = np.arange(len(copies))
    if given is None:
        return copies
    entities = len(copies) + np.unique(given, return_inverse=True)[1]
    groups = np.unique(np.where(given == NO_GROUP, copies, entities), return_inverse=True)[1]
    # Numbered by their rows, so that renaming the entities changes no fold.
    first = np.full(groups.max() + 1, len(copies))
    np.minimum.at(first, groups, copies)
    return np.argsort(np.argsort(first, kind="stable"))[groups]


def forward_folds(
    moments: Array,
    targets: Array,
    validation: Validation,
    groups: Array | None = None,
    seed: int = 0,
) -> Folds:
    """Equal stretches of time, of which the first only trains. Rows of one moment stay together."""
    wanted = validation if isinstance(validation, int) else _DEFAULT_FOLDS
    holdout = validation == "auto" and len(targets) > _MOST_ROWS_FOR_FOLDS
    stretches = wanted + (not holdout)
    of_row = own = time_blocks(moments, stretches) - 1
    order = np.argsort(moments, kind="stable")
    first = order[np.unique(targets[order], return_index=True)[1]]  # one a class always trains
    scorable: Array | bool = True
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        turn = _turns(own, groups, seed)
        turn[groups[first]] = ALWAYS_TRAINING
        of_row, scorable = np.maximum(own, turn[groups]), own == turn[groups]
    of_row[first] = ALWAYS_TRAINING
    blocks = time_blocks(moments, _SCORED_BLOCKS * stretches // (1 if holdout else wanted))
    kind = "forward " if groups is None else "grouped forward "
    return _numbered(
        Folds(kind, 0, of_row, np.empty(0), blocks, moments, scorable), targets, validation
    )


def time_blocks(moments: Array, count: int = _SCORED_BLOCKS) -> Array:
    """Equal stretches. Neighbours in time are right or wrong together, as a group's rows are."""
    return np.searchsorted(np.sort(moments), moments) * count // len(moments)


def _turns(stretches: Array, groups: Array, seed: int) -> Array:
    """The one stretch in which each group is scored. No fit before that sees any of its rows."""
    random, turns = np.random.default_rng(seed), np.full(groups.max() + 1, stretches.max())
    np.minimum.at(turns, groups, stretches)
    shuffled = random.permutation(len(groups))
    any_row = shuffled[np.unique(groups[shuffled], return_index=True)[1]]
    return np.where(random.random(len(turns)) < _NEVER_LATE, turns, stretches[any_row])


def _numbered(folds: Folds, targets: Array, validation: Validation) -> Folds:
    """Its folds that have rows to score, counted from 0."""
    scored = (folds.of_row != ALWAYS_TRAINING) & folds.scorable
    folds = replace(folds, unsplit=np.setdiff1d(targets, targets[scored]))
    if len(np.unique(targets[scored])) < min(2, targets.max() + 1):
        return replace(folds, method="none")
    used = np.unique(folds.of_row[scored])
    of_row = np.searchsorted(used, folds.of_row, "right") - 1
    holdout = validation == "auto" and len(targets) > _MOST_ROWS_FOR_FOLDS
    method, count = ("holdout", 1) if holdout else (f"{len(used)}-fold", len(used))
    return replace(folds, method=folds.method + method, count=count, of_row=of_row)


def fingerprints(cells: Cells) -> Array:
    """A 64-bit hash of each row's values."""
    total, width = hashes(cells.numbers), cells.numbers.shape[1]
    for block in (
        cells.codes + 3.0,
        *(text[:, :WORD_BUCKETS].astype(float) for text in cells.texts),
    ):
        total, width = total + row_hashes(block, width), width + block.shape[1]
    return total


def stratified_sample(targets: Array, most: int, seed: int, least: int = 1) -> Array:
    """About `most` rows, in order, with each class in proportion but given at least `least`."""
    if len(targets) <= most:
        return np.arange(len(targets))
    order = np.random.default_rng(seed).permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    allowed = np.maximum(np.bincount(targets) * most // len(targets), least)
    return np.sort(order[rank < allowed[targets[order]]])
