"""Validation folds in which no row is scored by a fit that saw it, a copy of it, or its group."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bunrui.data.schema import Cells
from bunrui.data.wording import WORD_BUCKETS
from bunrui.kernels.items import hashes
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import row_hashes
from bunrui.schemas.training import Validation

ALWAYS_TRAINING = -1
_DEFAULT_FOLDS = 5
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
    forward: bool = False
    """Whether a fold is scored by a fit on the folds before it alone."""

    def split(self, *held_out: int) -> Split:
        test = np.isin(self.of_row, held_out)
        train = self.of_row < min(held_out) if self.forward else ~test
        return Split(np.flatnonzero(train), np.flatnonzero(test))

    def splits(self) -> list[Split]:
        last = self.of_row.max() + 1 if self.forward else self.count
        return [self.split(fold) for fold in range(last - self.count, last)]


def make_folds(
    fingerprints: Array,
    targets: Array,
    validation: Validation,
    seed: int,
    given: Array | None = None,
) -> Folds:
    """`given` numbers the user's own groups."""
    groups = _groups(fingerprints, given)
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
    return _numbered(
        of_group[groups], groups, targets, validation, "" if given is None else "grouped "
    )


def _groups(fingerprints: Array, given: Array | None) -> Array:
    copies = np.unique(fingerprints, return_inverse=True)[1]
    if 2 * (copies.max() + 1) < len(copies):
        # With so few distinct rows, new data will repeat them too.
        copies = np.arange(len(copies))
    if given is None:
        return copies
    from scipy.sparse.csgraph import connected_components

    size = len(copies) + given.max() + 1
    links = sparse.coo_array((np.ones(len(copies)), (copies, len(copies) + given)), (size, size))
    return np.unique(connected_components(links)[1][copies], return_inverse=True)[1]


def forward_folds(moments: Array, targets: Array, validation: Validation) -> Folds:
    """Equal stretches of time, of which the first only trains. Rows of one moment stay together."""
    wanted = validation if isinstance(validation, int) else _DEFAULT_FOLDS
    stretches = wanted + (validation != "auto" or len(targets) <= _MOST_ROWS_FOR_FOLDS)
    of_row = np.searchsorted(np.sort(moments), moments) * stretches // len(moments) - 1
    order = np.argsort(moments, kind="stable")
    of_row[order[np.unique(targets[order], return_index=True)[1]]] = ALWAYS_TRAINING  # one a class
    return _numbered(of_row, np.arange(len(targets)), targets, validation, "forward ")


def _numbered(
    of_row: Array, groups: Array, targets: Array, validation: Validation, kind: str
) -> Folds:
    scored = of_row != ALWAYS_TRAINING
    unsplit = np.setdiff1d(targets, targets[scored])
    if len(np.unique(targets[scored])) < min(2, targets.max() + 1):
        return Folds("none", 0, of_row, unsplit, groups)
    used, of_row[scored] = np.unique(of_row[scored], return_inverse=True)
    holdout = validation == "auto" and len(targets) > _MOST_ROWS_FOR_FOLDS
    method, count = ("holdout", 1) if holdout else (f"{len(used)}-fold", len(used))
    return Folds(kind + method, count, of_row, unsplit, groups, forward=kind == "forward ")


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
