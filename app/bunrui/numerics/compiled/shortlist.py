"""The loops of `RoundedRows`. The caller allocates, since that is slow to compile."""

import math

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.panel_product import bound_panel
from bunrui.numerics.compiled.rows import FAST
from bunrui.numerics.rounded_rows import GROUP, LENGTH, PANEL


@njit(cache=True, nogil=True, fastmath=FAST, error_model="numpy")
def round_rows(rows: Array, centre: Array, axis: Array, cells: Array, facts: Array) -> None:
    """row − centre ≈ step · cells. `facts` gets the step, that vector's length, and the key."""
    for i in range(len(rows)):
        size, key, squares, whole_squares = 1e-300, 0.0, 0.0, 0.0
        for f in range(len(centre)):
            size += abs(rows[i, f] - centre[f])
            key += (rows[i, f] - centre[f]) * axis[f]
        shrink = 1 / size  # so that no square overflows or vanishes
        for f in range(len(centre)):
            cell = (rows[i, f] - centre[f]) * shrink
            squares += cell * cell
        stretch = LENGTH / math.sqrt(squares + 1e-100)
        for f in range(len(centre)):
            whole = np.rint((rows[i, f] - centre[f]) * shrink * stretch)
            cells[i, f] = np.int32(whole)
            whole_squares += whole * whole
        facts[0, i] = size / stretch
        facts[1, i] = facts[0, i] * math.sqrt(whole_squares)
        facts[2, i] = key


@njit(inline="always")
def _replace_greatest(heaps: Array, query: int, bound: float) -> None:
    place, child, k = 0, 1, heaps.shape[1]
    while child < k:
        child += child + 1 < k and heaps[query, child + 1] > heaps[query, child]
        if heaps[query, child] <= bound:
            break
        heaps[query, place] = heaps[query, child]
        place, child = child, 2 * child + 1
    heaps[query, place] = bound


@njit(cache=True, nogil=True, error_model="numpy")
def shortlist(
    panels: Array,
    terms: Array,
    spans: Array,
    size: int,
    queries: Array,
    factors: Array,
    keys: Array,
    margins: Array,
    stretch: float,
    heaps: Array,
    radii: Array,
    limits: Array,
    chosen: Array,
    bounds: Array,
    found: Array,
    found_bounds: Array,
) -> int:
    """Lists each (query, row) whose bound was within the query's limit when they met.

    A query goes up the keys from its own and then down, as far as its radius. `heaps` holds its k
    least bounds, and the greatest of them sets its radius and limit. Returns the number of pairs,
    which may be more than `found` had room for.
    """
    run = 1 + int(math.sqrt(len(panels)) / 4)
    count, active, met = 0, 0, -1
    for turn in range(2 * len(panels)):
        rising = turn < len(panels)
        panel = turn if rising else 2 * len(panels) - 1 - turn
        start = panel - panel % run
        # Choosing queries for each panel would cost more than the panels that it saves.
        if start != met or turn == len(panels):
            low, high = spans[start, 0], spans[min(start + run, len(panels)) - 1, 1]
            active, met = 0, start
            for query in range(len(keys)):
                gap = low - keys[query] if rising else keys[query] - high
                chosen[np.uint64(active)] = query
                active += ((high >= keys[query]) == rising) & (not gap > radii[query])
        for first in range(0, active, GROUP):
            masks = bound_panel(
                queries, factors, limits, chosen, panels, terms, bounds, first, panel
            )
            if not masks[0] | masks[1] | masks[2] | masks[3]:
                continue
            for member in range(GROUP):
                query, mask = chosen[first + member], masks[member]
                while mask and first + member < active:
                    j = np.int64(trailing_zeros(mask))
                    mask &= mask - np.uint64(1)
                    bound, row = bounds[member, j], panel * PANEL + j
                    if bound > limits[query] or row >= size:
                        continue
                    if count < len(found):
                        found[count, 0], found[count, 1], found_bounds[count] = query, row, bound
                    count += 1
                    if not bound < heaps[query, 0]:
                        continue
                    _replace_greatest(heaps, query, bound)
                    kth = math.sqrt(heaps[query, 0] + margins[0, query])
                    radii[query] = radius = kth * stretch + margins[1, query]
                    limits[query] = radius * radius - margins[2, query]
    return count
