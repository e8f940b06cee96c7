"""Validation folds in which no row is scored by a fit that saw it, or a copy of it."""

from dataclasses import dataclass

import numpy as np

from bunrui.data.schema import Cells
from bunrui.kernels.items import hashes
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import row_hashes
from bunrui.schemas.training import Validation

ALWAYS_TRAINING = -1
_DEFAULT_FOLDS = 5
_MOST_ROWS_FOR_FOLDS = 5000


@dataclass(frozen=True)
class Folds:
    method: str
    count: int
    """How many folds are scored; 0 if the rows are too few."""
    of_row: Array
    unsplit: Array
    """The classes that are too small to split."""


def make_folds(fingerprints: Array, targets: Array, validation: Validation, seed: int) -> Folds:
    groups = np.unique(fingerprints, return_inverse=True)[1]
    if 2 * (groups.max() + 1) < len(groups):
        # With so few distinct rows, new data will repeat them too.
        groups = np.arange(len(groups))
    wanted = validation if isinstance(validation, int) else _DEFAULT_FOLDS
    classes, group_count = targets.max() + 1, groups.max() + 1
    distinct = np.bincount(np.unique(groups * classes + targets) % classes)
    unsplit = distinct < min(wanted, _DEFAULT_FOLDS)

    # A group with several labels counts as its rarest class.
    rank = np.argsort(np.argsort(distinct, kind="stable"))
    stratum = np.full(group_count, classes)
    np.minimum.at(stratum, groups, rank[targets])
    order = np.random.default_rng(seed).permutation(group_count)
    order = order[np.argsort(stratum[order], kind="stable")]
    order = order[~np.isin(order, groups[unsplit[targets]])]
    count = min(wanted, len(order))
    of_group = np.full(group_count, ALWAYS_TRAINING)
    of_group[order] = np.arange(len(order)) % max(count, 1)

    # Every fit needs every class.
    placed = np.unique(targets * (wanted + 1) + of_group[groups] + 1) // (wanted + 1)
    unsplit |= np.bincount(placed) < 2
    of_group[groups[unsplit[targets]]] = ALWAYS_TRAINING
    of_row = of_group[groups]
    scored = of_row != ALWAYS_TRAINING
    if len(np.unique(targets[scored])) < min(2, classes):
        return Folds("none", 0, of_row, np.flatnonzero(unsplit))
    used, of_row[scored] = np.unique(of_row[scored], return_inverse=True)
    if validation == "auto" and len(targets) > _MOST_ROWS_FOR_FOLDS:
        return Folds("holdout", 1, of_row, np.flatnonzero(unsplit))
    return Folds(f"{len(used)}-fold", len(used), of_row, np.flatnonzero(unsplit))


def fingerprints(cells: Cells) -> Array:
    """A 64-bit hash of each row's values."""
    total, width = hashes(cells.numbers), cells.numbers.shape[1]
    for block in (cells.codes + 3.0, *cells.texts):
        total, width = total + row_hashes(block, width), width + block.shape[1]
    return total
