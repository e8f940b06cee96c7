"""Histograms of a model's columns, and how far later traffic has moved from them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bunrui.data.schema import Cells, Schema
from bunrui.numerics.arrays import Array

BINS = 12
"""Ten for values, one for values that training never had, and one for missing cells."""

_NEW, _MISSING = 10, 11
_MOST_COLUMNS, _MOST_ROWS = 200, 10_000
_LARGE_SHIFT = 0.2
_ENOUGH_ROWS = 30


@dataclass(kw_only=True, eq=False)
class Histograms:
    names: list[str]
    edges: Array
    """For each number or date column: its least value, its deciles and its greatest."""
    levels: list[Array]
    """For each category column: level → bin. The nine most frequent have their own."""
    counts: Array
    labels: Array
    """How often each class was predicted in validation."""

    @classmethod
    def of(cls, schema: Schema, cells: Cells, labels: Array) -> Self:
        cells = cells.take(slice(None, None, 1 + cells.size // _MOST_ROWS))
        dense = isinstance(cells.numbers, np.ndarray)
        numeric = schema.numeric_slots[:_MOST_COLUMNS] if dense else []
        categories, levels = schema.category_slots[:_MOST_COLUMNS], []
        for codes, names in zip(cells.codes.T[: len(categories)], schema.levels, strict=False):
            frequent = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(names)))
            # Negative codes index from the end: unseen, then missing.
            levels.append(np.append(np.argsort(frequent).clip(max=_NEW - 1), [_NEW, _MISSING]))
        edges = np.empty((0, 11))
        if numeric:
            ordered = np.sort(cells.numbers[:, : len(numeric)], axis=0)
            last = (~np.isnan(ordered)).sum(axis=0) - 1
            places = (np.linspace(0, 1, 11)[:, None] * last).astype(np.intp)
            edges = np.take_along_axis(ordered, places, axis=0).T.copy()
        names = [schema.names[slot] for slot in numeric + categories]
        histograms = cls(names=names, edges=edges, levels=levels, counts=np.empty(0), labels=labels)
        histograms.counts = histograms.count(cells)
        return histograms

    def count(self, cells: Cells) -> Array:
        """Columns × BINS."""
        bins = np.empty((cells.size, len(self.names)), np.intp)
        if numeric := len(self.edges):
            values = cells.numbers[:, :numeric]
            values = values if isinstance(values, np.ndarray) else values.toarray()
            inside = sum(values > edge for edge in self.edges.T[1:-1])
            outside = (values < self.edges[:, 0]) | (values > self.edges[:, -1])
            bins[:, :numeric] = np.where(
                np.isnan(values), _MISSING, np.where(outside, _NEW, inside)
            )
        for at, lookup in enumerate(self.levels):
            bins[:, numeric + at] = lookup[cells.codes[:, at]]
        places = (bins + BINS * np.arange(len(self.names))).ravel()
        return np.bincount(places, minlength=BINS * len(self.names)).reshape(-1, BINS)

    def state(self) -> dict[str, Any]:
        return vars(self).copy()


def shift(expected: Array, observed: Array) -> tuple[float, bool]:
    """The population stability index, and whether it is both large and beyond chance."""
    from scipy.special import chdtri

    used = (expected > 0) | (observed > 0)
    if not observed.any() or used.sum() < 2:
        return 0.0, False
    sizes = np.array([expected.sum(), observed.sum()])
    # The same small share is added to both, so that equal histograms of any size give 0.
    p, q = (counts[used] / counts.sum() + 0.5 / sizes.min() for counts in (expected, observed))
    index = float((q - p) @ np.log(q / p))
    by_chance = chdtri(used.sum() - 1, 1e-4) * (1 / sizes).sum()
    return index, bool(observed.sum() >= _ENOUGH_ROWS and index > max(_LARGE_SHIFT, by_chance))


def missing_and_new(counts: Array) -> tuple[float, float]:
    total = max(counts.sum(), 1)
    return float(counts[_MISSING] / total), float(counts[_NEW] / total)
