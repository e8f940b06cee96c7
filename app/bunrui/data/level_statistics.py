"""What the training rows say about each level of a category, or of a pair of categories."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from bunrui.numerics.arrays import Array

_PARTS = 5
_PRIOR_ROWS = 4.0
_MOST_CLASSES, _MOST_PAIRS, _MOST_VALUES = 8, 36, 40_000_000
_LEVELS_TO_PAIR = 30


@dataclass(kw_only=True, eq=False)
class LevelStatistics:
    """Each table gives a row the log odds of the commonest classes, and its level's frequency."""

    columns: Array
    """Tables × 2 category columns; the same one twice, unless it is of a pair."""
    strides: Array
    offsets: Array
    """A row's key is offset + first code × stride + second code."""
    keys: Array
    values: Array
    """One row a key, and a last one for levels that training never had."""

    @property
    def width(self) -> int:
        return len(self.columns) * self.values.shape[1]

    @classmethod
    def fit(
        cls, codes: Array, sizes: list[int], least_levels: int, pairs: bool, targets: Array
    ) -> tuple[Self, Array] | None:
        """Also gives the training rows' own, each from other rows, so that none sees its label."""
        levels = [np.count_nonzero(np.bincount(column + 2)) for column in codes.T]
        tables = [(at, at) for at, size in enumerate(levels) if size >= least_levels]
        if not tables:
            return None
        counts = np.bincount(targets)
        classes = [1] if len(counts) == 2 else np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
        if pairs:
            varied = [
                at for at in np.argsort(levels)[::-1].tolist() if levels[at] >= _LEVELS_TO_PAIR
            ]
            room = min(_MOST_PAIRS // len(classes), _MOST_VALUES // (10 * len(targets)))
            tables += sorted(combinations(varied, 2), key=lambda pair: varied.index(pair[1]))[:room]
        columns = np.array(tables)
        spans = np.array(sizes)[columns] + 2  # with the codes of missing and unseen cells
        strides = np.where(columns[:, 0] == columns[:, 1], 0, spans[:, 1])
        rooms = spans[:, 0] * strides + spans[:, 1]
        offsets = np.cumsum(rooms) - rooms + 2 * strides + 2
        keys, place = np.unique(_keys(codes, columns, strides, offsets), return_inverse=True)
        part_of = np.random.default_rng(0).permutation(len(targets)) % _PARTS
        prior, hits = counts[classes] / len(targets), targets[:, None] == classes

        def tally(rows: Array) -> Array:
            """Keys × (the rows of each class, and all rows)."""
            lots = [*(place[rows & hit] for hit in hits.T), place[rows]]
            return np.stack([np.bincount(of.ravel(), minlength=len(keys) + 1) for of in lots], 1)

        def values(tallies: Array) -> Array:
            shares = (tallies[..., :-1] + _PRIOR_ROWS * prior) / (tallies[..., -1:] + _PRIOR_ROWS)
            odds = np.log(shares / (1 - shares) / (prior / (1 - prior)))
            return np.concatenate(
                [odds, np.log1p(tallies[..., -1:]) / 3], axis=-1, dtype=np.float32
            )

        whole, own = tally(part_of >= 0), np.empty((*place.shape, len(classes) + 1), np.float32)
        for part in range(_PARTS):
            own[part_of == part] = values(whole - tally(part_of == part))[place[part_of == part]]
        fitted = cls(
            columns=columns, strides=strides, offsets=offsets, keys=keys, values=values(whole)
        )
        return fitted, own.reshape(len(own), -1)

    def of(self, codes: Array) -> Array:
        keys = _keys(
            codes, self.columns, self.strides, self.offsets
        ).T  # a table's keys lie together
        place = np.searchsorted(self.keys, keys)
        known = self.keys.take(place, mode="clip") == keys
        return self.values[np.where(known, place, -1).T].reshape(len(codes), -1)


def _keys(codes: Array, columns: Array, strides: Array, offsets: Array) -> Array:
    return offsets + codes[:, columns[:, 0]] * strides + codes[:, columns[:, 1]]
