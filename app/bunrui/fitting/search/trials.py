"""The inner splits of a nested search, and which of their results each choice may use.

Each outer fold makes a choice of its own, from fits and rows inside its training part alone. A
trial that leaves out two folds serves both: each scores it on the other's rows. So the nesting
is exact, and costs about as much as one plain cross-validation.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bunrui.data.folds import Folds, Split
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import scrambled
from bunrui.numerics.weights import in_proportion

_ROWS_FOR_ALL_PAIRS = 800


@dataclass(frozen=True)
class Trials:
    rows: Array
    """The rows searched on, sorted by class. Splits count positions among them."""
    splits: list[Split]
    views: list[dict[int, Array]]
    """For each outer fold, and last for the final model: trial → its test rows that count, each as
    often as it weighs."""
    screening: int
    """How many trials at the front give every view something to go by."""


def make_trials(
    folds: Folds,
    nested: bool,
    targets: Array,
    sample: Array,
    most: int | None = None,
    weights: Array | None = None,
) -> Trials:
    """With `most`, there are as few splits as serve every view, or that many for a holdout."""
    rows = sample[np.argsort(targets[sample], kind="stable")]
    every_target, targets, classes = targets, targets[rows], targets.max() + 1
    splits = []
    inner = _inner_splits(
        folds, nested, all_pairs=most is None and len(rows) <= _ROWS_FOR_ALL_PAIRS
    )
    if opens := nested and folds.forward and folds.count > 1:
        inner.insert(0, folds.opening(every_target))
    scored = np.ones(len(rows), bool)
    if nested and folds.count == 1:  # no choice may use the holdout
        inner, scored = inner[::-1][:most][::-1], ~np.isin(rows, folds.splits()[0].test)
    for split in inner:
        train, test = (np.flatnonzero(np.isin(rows, part)) for part in split)
        test = test[scored[test]]
        if len(np.unique(targets[train])) == classes and len(test):
            splits.append(Split(train, test))

    own = None if weights is None else weights[rows]
    copies = np.bincount(in_proportion(own, len(rows)), minlength=len(rows))

    def view(allowed: Array) -> dict[int, Array]:
        times = allowed * copies
        usable = {at: s.test for at, s in enumerate(splits) if allowed[s.train].all()}
        counted = {at: np.arange(len(test)).repeat(times[test]) for at, test in usable.items()}
        return {at: places for at, places in counted.items() if len(places)}

    views = [view(np.isin(rows, outer.train)) for outer in folds.splits() if nested]
    # One holdout is not worth a second choice, which would leave the final model uncalibrated.
    views.append(views[0] if len(views) == 1 else view(np.ones(len(rows), bool)))
    return Trials(rows, splits, views, 1 + opens + max((min(of) for of in views if of), default=0))


def _inner_splits(folds: Folds, nested: bool, all_pairs: bool) -> list[Split]:
    count = int(folds.of_row.max()) + 1
    if not nested or folds.forward:
        return [folds.split(fold) for fold in range(count - (nested and folds.count == 1))]
    if count < 4:  # two folds out would leave too little, so each outer fold splits its own part
        third_of = scrambled(folds.groups.astype(np.uint64)) % 3
        thirds = [
            (outer.train, third_of[outer.train] == third)
            for third in range(3)
            for outer in folds.splits()
        ]
        return [Split(rows[~held], rows[held]) for rows, held in thirds]
    if folds.count == 1:
        return [folds.split(0, fold) for fold in range(1, count)]
    ring = [(fold, (fold + 1) % count) for start in (0, 1) for fold in range(start, count, 2)]
    others = [p for p in combinations(range(count), 2) if p not in ring and p[::-1] not in ring]
    return [folds.split(*pair) for pair in ring + others * (all_pairs and count <= 5)]
