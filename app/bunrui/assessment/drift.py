"""Histograms of a model's columns, and how far later traffic has moved from them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from bunrui.assessment.stability import shift
from bunrui.assessment.vocabulary import Vocabulary
from bunrui.data.schema import Cells, Schema
from bunrui.data.wording import WORD_BUCKETS
from bunrui.numerics.arrays import Array, Matrix, batches, dense, is_sparse
from bunrui.schemas.rows import STRUCTURES

NEW, MISSING = -2, -1
"""The last two bins: for values that training never had, and for missing cells."""
MOST_COLUMNS = {"number": 200, "date": 200, "category": 200, "text": 20}
"""Numbers and dates count together."""
RARE_LEVELS = 9
"""The bin of all but a category's nine most frequent levels."""

_BINS = 22
_CUTS = _BINS - 3
_MOST_ROWS = 10_000
_MASS_SHARE, _LEAST_BIN = 0.05, 0.02
_LEAST_ROWS = 5
"""For a value to have its own bin. With fewer, it may be frequent by chance."""
_FLOAT32_ERROR = 1e-7
_NEW_TEXT = 0.99
_CELLS_AT_ONCE, _LEAST_BUFFER = 1 << 16, 256


@dataclass(kw_only=True, eq=False)
class Histograms:
    """One for each number, date and category column; then two for each text column, of its
    words and its length. Stored traffic is counted in these bins, so they never change."""

    names: list[str]
    edges: Array
    """For each number or date column: its least value, the cuts between bins, and its greatest."""
    levels: list[Array]
    """For each category column: level → bin."""
    counts: Array
    """Histograms × bins."""
    labels: Array
    """How often each class was predicted in validation."""
    unseen: Array | None = None
    """For each category column, the share of ordinary later rows that will have a new level."""
    vocabularies: list[Vocabulary] = field(default_factory=list)
    lengths: Array | None = None
    """For each text column, the edges of its number of n-grams."""

    @classmethod
    def of(cls, schema: Schema, cells: Cells, labels: Array) -> Self:
        structured = schema.kind in STRUCTURES
        numeric, categories, texts = (
            [] if structured else slots[: MOST_COLUMNS[kind]]
            for kind, slots in [
                ("number", schema.numeric_slots),
                ("category", schema.category_slots),
                ("text", schema.of_type("text")),
            ]
        )
        sizes = [
            np.bincount(codes[codes >= 0], minlength=len(names))
            for codes, names in zip(cells.codes.T[: len(categories)], schema.levels, strict=False)
        ]
        # Good and Turing's estimate: as many as the levels that came once.
        unseen = np.array([np.count_nonzero(rows == 1) / cells.size for rows in sizes])
        if cells.size > _MOST_ROWS:  # at random, as every n-th row may fall in step with a cycle
            cells = cells.take(np.random.default_rng(0).choice(cells.size, _MOST_ROWS, False))
        fitted = [Vocabulary.fit(column) for column in cells.texts[: len(texts)]]
        histograms = cls(
            names=[schema.names[at] for at in numeric + categories + sorted(2 * texts)],
            edges=_all_edges(_leading(cells.numbers, len(numeric)).T if numeric else []),
            levels=[_level_bins(rows) for rows in sizes],
            counts=np.empty((0, _BINS)),
            labels=labels,
            unseen=unseen,
            vocabularies=[vocabulary for vocabulary, _ in fitted],
            lengths=_all_edges([_lengths(column) for column in cells.texts[: len(texts)]]),
        )
        histograms.counts = histograms._counted(cells, [own for _, own in fitted])
        return histograms

    def count(self, cells: Cells) -> Array:
        total = np.zeros(self.counts.shape, np.int64)
        width = len(self.names) + 20 * len(self.vocabularies)
        for span in batches(cells.size, width, _CELLS_AT_ONCE) if width else ():
            part = cells.take(span)
            pairs = zip(self.vocabularies, part.texts, strict=False)
            total += self._counted(part, [known.strangeness(texts) for known, texts in pairs])
        return total

    def _counted(self, cells: Cells, strangeness: list[Array]) -> Array:
        size = self.counts.shape[1]
        bins = np.empty((len(self.names), cells.size), np.intp)
        if at := len(self.edges):
            bins[:at] = _number_bins(_leading(cells.numbers, at).T, self.edges)
        for column, lookup in enumerate(self.levels):
            bins[at + column] = lookup[cells.codes[:, column]]
        for column, vocabulary in enumerate(self.vocabularies):
            assert self.lengths is not None
            texts, first = cells.texts[column], at + len(self.levels) + 2 * column
            is_new = vocabulary.rank(strangeness[column]) > _NEW_TEXT
            bins[first] = np.where(is_new, size + NEW, _word_bins(texts, size))
            bins[first + 1] = _number_bins(_lengths(texts)[None], self.lengths[column, None])[0]
        bins += size * np.arange(len(self.names))[:, None]
        return np.bincount(bins.ravel(), minlength=size * len(self.names)).reshape(-1, size)

    def shifts(self, observed: Array) -> tuple[Array, Array]:
        """For … × histograms × bins: each one's index, and whether it has drifted."""
        return shift(self._with_unseen(self.counts), self._with_unseen(observed))

    def _with_unseen(self, counts: Array) -> Array:
        """Rare levels stand in for new ones up to their usual share, so only more is a shift."""
        if self.unseen is None:
            return counts
        counts = counts.astype(float)
        own = counts[..., len(self.edges) : len(self.edges) + len(self.levels), :]
        moved = (self.unseen * own.sum(-1) - own[..., NEW]).clip(0, own[..., RARE_LEVELS])
        own[..., RARE_LEVELS] -= moved
        own[..., NEW] += moved
        return counts

    def state(self) -> dict[str, Any]:
        return vars(self) | {"vocabularies": [vars(one).copy() for one in self.vocabularies]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        vocabularies = [Vocabulary(**one) for one in state.get("vocabularies", ())]
        parts: dict[str, Any] = state | {"vocabularies": vocabularies}
        return cls(**parts)


def _leading(numbers: Matrix, columns: int) -> Array:
    return dense(numbers[:, :columns]) if is_sparse(numbers) else numbers[:, :columns]


def _all_edges(columns: Array | list[Array]) -> Array:
    return np.array([_edges(column) for column in columns]).reshape(-1, _CUTS + 2)


def _edges(column: Array) -> Array:
    """A value that many rows share has a bin to itself, and the other rows are cut evenly."""
    values, rows = np.unique(column[~np.isnan(column)].astype(float), return_counts=True)
    if not len(values):
        return np.full(_CUTS + 2, np.nan)
    # A value stays in its bin when it is sent in single precision.
    slack = np.minimum(_FLOAT32_ERROR * abs(values), np.diff(values).min(initial=np.inf) / 4)
    below, above = np.nextafter(values - slack, -np.inf), values + slack
    masses = np.argsort(-rows, kind="stable")[: _CUTS // 2]
    masses = masses[rows[masses] >= max(_MASS_SHARE * rows.sum(), _LEAST_ROWS)]
    rest = np.delete(np.arange(len(values)), masses).repeat(np.delete(rows, masses))
    parts = min(10, _CUTS + 1 - 2 * len(masses), int(len(rest) / rows.sum() / _LEAST_BIN))
    even = rest[np.arange(1, parts) * (len(rest) - 1) // max(parts, 1)]
    cuts = np.unique(np.concatenate([below[masses], above[masses], above[even]]))
    return np.concatenate([below[:1], cuts, np.full(_CUTS + 1 - len(cuts), above[-1])])


def _number_bins(columns: Array, edges: Array) -> Array:
    columns, size = np.ascontiguousarray(columns), edges.shape[1] + 1
    bins = np.zeros(columns.shape, np.uint8)
    cuts = edges.T[1:-1]
    with np.errstate():
        np.setbufsize(_LEAST_BUFFER)  # or NumPy would copy each cut once for each row
        for cut in cuts[(cuts < edges[:, -1]).any(axis=1)]:  # the others only fill up the edges
            bins += (columns > cut[:, None]).view(np.uint8)
    bins[(columns < edges[:, :1]) | (columns > edges[:, -1:])] = size + NEW
    bins[np.isnan(columns)] = size + MISSING
    return bins


def _level_bins(rows: Array) -> Array:
    ranks = np.argsort(np.argsort(-rows, kind="stable"))
    own = np.where(rows >= _LEAST_ROWS, ranks.clip(max=RARE_LEVELS), RARE_LEVELS)
    # Negative codes index from the end: unseen, then missing.
    return np.append(own, [_BINS + NEW, _BINS + MISSING])


def _lengths(texts: Matrix) -> Array:
    sizes = np.diff(texts.indptr)
    return np.where(sizes > 0, sizes, np.nan)


def _word_bins(texts: Matrix, size: int) -> Array:
    """By the word of least hash: a sample of one, which texts in the same words tend to share."""
    filled, bins = np.diff(texts.indptr) > 0, np.full(texts.shape[0], size + MISSING)
    least = np.minimum.reduceat(texts.indices, texts.indptr[:-1][filled])
    bins[filled] = least.clip(max=WORD_BUCKETS) % (size + NEW)
    return bins
