"""What trees are grown on: features, the best of very many, and combinations of two."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bunrui.learners.task import Task
from bunrui.numerics.arrays import Array, Matrix, batches, is_sparse
from bunrui.numerics.threads import spread
from bunrui.predictors.trees import OPERATIONS, combined

MOST_PAIRED_FEATURES, MOST_PAIRING_ROWS = 64, 4000
_MOST_SPARSE_FEATURES, _MOST_DENSE_CELLS = 1000, 200_000_000
_FAR_FROM_ZERO = 1e3
_VALUES_OF_A_MEASUREMENT = 16


class Inputs(NamedTuple):
    recipes: Array
    origins: Array

    @classmethod
    def plain(cls, rows: Matrix) -> "Inputs":
        """Each feature alone. Of sparse ones, the most filled, as trees take them dense."""
        features, origins = np.arange(rows.shape[1]), np.zeros(rows.shape[1])
        if is_sparse(rows):
            most = min(_MOST_SPARSE_FEATURES, _MOST_DENSE_CELLS // rows.shape[0])
            filled = np.bincount(rows.indices, minlength=len(features))
            features = np.sort(np.argsort(-filled, kind="stable")[:most])
        else:  # float32 would round away the differences between values far from zero
            low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
            origins = np.where(np.abs(low) > _FAR_FROM_ZERO * (high - low), low, 0.0)
        return cls(_alone(features), origins[features])

    def of(self, rows: Matrix) -> Array:
        given = np.empty((rows.shape[0], len(self.origins)), np.float32)
        for part in batches(len(given), len(self.origins), 1 << 19):
            given[part] = combined(rows[part], *self)
        return given

    def taking(self, some: Array | slice) -> "Inputs":
        return Inputs(self.recipes[some], self.origins[some])

    def best_alone(self, task: Task, most: int) -> "Inputs":
        """Those that say most about the label on their own."""
        from bunrui.numerics.compiled.split_gains import split_gains

        priors = task.log_priors(np.ones(len(task.targets)))
        slopes = _slopes(np.tile(priors, (len(task.targets), 1)), task.targets)

        def gains(lot: slice) -> Array:
            task.progress(0.0)
            columns, each = self.taking(lot).of(task.rows).T.copy(), np.arange(lot.stop - lot.start)
            return split_gains(columns, _alone(each), *slopes, 8)

        found = np.concatenate(spread(gains, batches(len(self.origins), 1, 64)))
        return self.taking(np.sort(np.argsort(-found, kind="stable")[:most]))

    def with_pairs(
        self, task: Task, most: int, seed: int | None, first_scores: Callable[[Task], Array]
    ) -> "Inputs":
        """Adds the combinations of two measurements that best mend a small first model."""
        from bunrui.numerics.compiled.split_gains import split_gains

        order = np.random.default_rng(seed).permutation(len(task.targets))
        firsts = np.unique(task.targets, return_index=True)[1]
        part = task.part(
            order[np.isin(order, firsts) | (np.arange(len(order)) < MOST_PAIRING_ROWS)]
        )
        given = self.of(part.rows)
        columns = given.T.copy()
        values = (np.diff(np.sort(columns), axis=1) > 0).sum(axis=1)
        varied = np.argsort(-values, kind="stable")[:MOST_PAIRED_FEATURES]
        if len(varied := np.sort(varied[values[varied] >= _VALUES_OF_A_MEASUREMENT])) < 2:
            return self
        small = replace(part, rows=given, progress=lambda _: task.progress(0.0), deadline=np.inf)
        slopes, ways = _slopes(first_scores(small), part.targets), len(OPERATIONS)
        recipes = np.array(
            [(*pair, 1 + way) for pair in combinations(varied, 2) for way in range(ways)]
        )
        lots = batches(len(recipes), 1, 500)
        gains = spread(lambda lot: split_gains(columns, recipes[lot], *slopes, 32), lots)
        by_pair = np.concatenate(gains).reshape(-1, ways)
        best = np.argsort(-by_pair.max(axis=1), kind="stable")[:most]
        chosen = recipes[ways * best + by_pair[best].argmax(axis=1)]
        chosen[:, :2] = self.recipes[chosen[:, :2], 0]
        return Inputs(
            np.vstack([self.recipes, chosen]), np.append(self.origins, np.zeros(len(chosen)))
        )


def _alone(features: Array) -> Array:
    """The recipes that take each feature as it is."""
    return np.column_stack([features, features, 0 * features])


def _slopes(scores: Array, targets: Array) -> tuple[Array, Array]:
    """The log loss's gradient and curvature, for the few largest classes."""
    shares = np.exp(scores.astype(float) - scores.max(axis=1, keepdims=True))
    largest = np.argsort(-np.bincount(targets), kind="stable")[: min(scores.shape[1] - 1, 4)]
    shares = np.ascontiguousarray(shares[:, largest] / shares.sum(axis=1, keepdims=True))
    return shares - (targets[:, None] == largest), shares * (1 - shares)
