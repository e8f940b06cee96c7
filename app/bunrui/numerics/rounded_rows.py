"""Dense rows in 16 bits a cell, which rule out nearly all of those that are not a query's nearest.

A centred row x becomes x′: a step of its own times whole numbers. Products of those are exact, and
‖x − x′‖ ≤ ε‖x‖, so the triangle inequality bounds every true distance.

Rows are sorted by a key, their place along the direction in which they vary most. Two rows are at
least as far apart as their keys, so a query meets only the panels of rows around its own key.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from bunrui.numerics.arrays import CACHE_CELLS, Array, batches, squared_norms
from bunrui.numerics.distances import read_only
from bunrui.numerics.threads import one_blas_thread, spread

PANEL, GROUP = 64, 4
"""The rows, and the queries, that are multiplied at once."""
LENGTH = 32_000
"""Of a row, in its steps. So cells fit 16 bits, and products 32."""
WIDEST = 4096
"""ε grows with the width, while distances become more alike."""

Shortlists: TypeAlias = Iterator[tuple[slice, Array, Array]]
"""Each run of queries, with its pairs: the query's place in the run, and the row."""

_RUN, _MOST_PAIRS = 512, 1 << 21
_SAMPLE = 256
_ROW_CELLS = 8
"""What a row costs to prepare, besides its own cells."""
_FLOAT32_ERROR = 5 * float(np.finfo(np.float32).eps)
"""Turning a product into ‖y′‖² − 2x′ᵀy′ errs by less than this share of ‖x′‖² + ‖y′‖²."""


class RoundedRows:
    def __init__(self, rows: Array) -> None:
        self.size, width = rows.shape
        sample = rows[:: 1 + self.size // _SAMPLE]
        self._centre = np.sort(sample, axis=0)[len(sample) // 2].astype(float)
        with one_blas_thread:  # its idle threads would spin, on the cores that the search needs
            self._axis = _main_axis(sample - self._centre)
        self._epsilon = 1.01 * width**0.5 / 2 / LENGTH
        pairs, facts = self._rounded(rows)
        # No row may be so many units out that its square overflows float32.
        usual = facts[1, :: 1 + self.size // _SAMPLE]
        self._unit = np.max([np.sort(usual)[len(usual) // 2], 1e-12 * facts[1].max(), 1e-280])
        self._order = np.argsort(facts[2])
        places = np.pad(self._order, (0, -self.size % PANEL), "edge").reshape(-1, PANEL)
        steps, lengths, keys = facts
        self._spans = keys.take(places[:, [0, -1]]) / self._unit
        self._terms = np.empty((len(places), 2, PANEL), np.float32)
        self._panels = _aligned((len(places), pairs.shape[1], PANEL))

        def fill(part: slice) -> None:
            self._panels[part] = pairs.take(places[part], axis=0).transpose(0, 2, 1)
            self._terms[part, 0] = steps.take(places[part]) / self._unit
            norms = (lengths.take(places[part]) / self._unit) ** 2
            self._terms[part, 1] = (1 - _FLOAT32_ERROR) * norms

        spread(fill, batches(len(places), PANEL * (width + _ROW_CELLS), 4 * CACHE_CELLS))

    def _rounded(self, rows: Array) -> tuple[Array, Array]:
        """The cells, two to an int32, and the rows' steps, lengths and keys."""
        from bunrui.numerics.compiled.shortlist import round_rows

        size, width = rows.shape
        cells = np.zeros((size, width + width % 2), np.int16)

        def fill(part: slice) -> Array:
            facts = np.empty((3, part.stop - part.start))
            round_rows(read_only(rows[part], float), self._centre, self._axis, cells[part], facts)
            return facts

        facts = spread(fill, batches(size, width + _ROW_CELLS, 4 * CACHE_CELLS))
        return cells.view(np.int32), np.concatenate(facts, axis=1)

    def shortlists(self, queries: Array, k: int, tie: float) -> Shortlists:
        """At least the rows within 1 + `tie` times each query's k-th distance."""
        return self._in_runs(queries, 0, k, tie, each=min(self.size, 20 * k + 100))

    def _in_runs(self, queries: Array, first: int, k: int, tie: float, each: int) -> Shortlists:
        """Runs have room for `each` pairs a query. One that finds more, as ties do, is cut anew."""
        for part in batches(len(queries), each, min(_RUN * each, _MOST_PAIRS)):
            run, start = queries[part], first + part.start
            count, pairs = self._shortlist(run, k, tie, len(run) * each)
            if pairs is None:
                yield from self._in_runs(run, start, k, tie, count // len(run) + 1)
            else:
                yield slice(start, start + len(run)), *pairs

    @np.errstate(over="ignore", invalid="ignore")
    def _shortlist(
        self, queries: Array, k: int, tie: float, room: int
    ) -> tuple[int, tuple[Array, Array] | None]:
        """How many pairs were met, and (query, row) if there was room for them all."""
        from bunrui.numerics.compiled.shortlist import shortlist

        pairs, facts = self._rounded(queries)
        steps, lengths, keys = facts / self._unit
        # A query too large for float32 gets NaN bounds, which shortlist every row.
        factors = np.where(lengths < 1e15, -2 * steps, np.nan).astype(np.float32)
        stretch, margins = self._margins(lengths, tie)
        size = len(pairs)
        limits = np.full(size, np.inf, np.float32)
        found, bounds = np.empty((room, 2), np.int64), np.empty(room, np.float32)
        count = shortlist(
            *(self._panels, self._terms, self._spans, self.size),
            *(pairs, factors, keys, margins, stretch),
            np.full((size, k), np.inf, np.float32),
            np.full(size, np.inf),
            limits,
            np.zeros(size + GROUP, np.int64),
            np.empty((GROUP, PANEL), np.float32),
            found,
            bounds,
        )
        if count > room:
            return count, None
        query, place = found[:count].T
        kept = np.flatnonzero(~(bounds[:count] > limits.take(query)))
        return count, (query.take(kept), self._order.take(place.take(kept)))

    def _margins(self, lengths: Array, tie: float) -> tuple[float, Array]:
        """With b the k-th bound, radius = √(b + m₀) · stretch + m₁, and limit = radius² − m₂.

        A bound is under ‖x′ − y′‖² − (1 − error)‖x′‖² by at most 2 · error · (‖x′‖² + ‖y′‖²), and
        that distance is within ε(‖x‖ + ‖y‖) of the true one. Since ‖y‖ ≤ ‖x‖ + ‖x − y‖, far-off
        rows do not loosen the limit for near ones. A further error covers the limit's own rounding.
        """
        error, epsilon, norms = _FLOAT32_ERROR, self._epsilon, lengths**2
        stretch = (1 + 2 * tie) * (1 + epsilon) / (1 - epsilon) / (1 - 3 * error)
        reach = 2 * epsilon * (1 + stretch) * lengths
        return stretch, np.array([(1 + 5 * error) * norms + 1e-30, reach, (1 - 2 * error) * norms])


def _main_axis(centred: Array) -> Array:
    """Roughly the first principal axis of the rows' directions, so that outliers cannot turn it.

    Any vector no longer than 1 would keep the search exact.
    """
    directions = centred / (np.abs(centred).sum(axis=1, keepdims=True) + 1e-300)
    axis = np.abs(directions).sum(axis=0)
    for _ in range(8):
        axis = directions @ axis @ directions
        axis /= np.sqrt(squared_norms(axis)) + 1e-100
    return axis


def _aligned(shape: tuple[int, int, int]) -> Array:
    """Starts on a cache line, so that no vector straddles two."""
    cells = shape[0] * shape[1] * shape[2]
    spare = np.empty(cells + 16, np.int32)
    return spare[-spare.ctypes.data % 64 // 4 :][:cells].reshape(shape)
