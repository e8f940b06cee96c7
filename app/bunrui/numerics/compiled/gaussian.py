"""Gaussian kernel values in float32, from product to weighted sum without leaving the registers.

With u = unit × (x − centre), a value is 2^(u·v − ½‖u‖² − ½‖v‖²). One side is *listed*, as
(starts, places, cells): for each row −½‖u‖², then those cells of u that are not zero, each with its
place in a panel. The other is in *panels* of 64 rows, each holding their −½‖v‖² and then each
feature in turn. So the product skips every cell that equals the centre's.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.lanes import add, add_scaled, dot, exp2, repeat, store

Listed: TypeAlias = tuple[Array, Array, Array]
PANEL, RIVALS = 64, 16
_LISTED_AT_ONCE, _TILED_AT_ONCE = 256, 16
_CELLS_AT_HAND = 4096  # half of a small first-level cache
_ONE = np.uint64(1)


@njit(cache=True, nogil=True)
def listed(rows: Array, centre: Array, unit: float) -> Listed:
    size, width = rows.shape
    starts, at = np.empty(size + 1, np.uint64), np.uint64(0)
    places, cells = (
        np.empty(size * (width + 1), np.uint32),
        np.empty(size * (width + 1), np.float32),
    )
    for row in range(size):
        starts[row] = first = at
        at += _ONE
        squared = 0.0
        for feature in range(width):
            u = (rows[row, feature] - centre[feature]) * unit
            places[at], cells[at] = (feature + 1) * PANEL, u
            at += np.uint64(u != 0)
            squared += u * u
        # A row beyond float32's range gets no values, rather than wrong ones.
        places[first], cells[first] = 0, -squared / 2 if squared < 1e30 else np.nan
    starts[size] = at
    return starts, places, cells


@njit(cache=True, nogil=True)
def pack(side: Listed, rows: Array, panels: Array) -> None:
    """Into panels of zeros."""
    starts, places, cells = side
    for i in range(len(rows)):
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            panels[i // PANEL, places[at] + i % PANEL] = cells[at]


@njit(inline="always")
def _values(side: Listed, row: int, panels: Array, panel: int) -> Any:
    starts, places, cells = side
    first, origin = starts[np.uint64(row)], panel * panels.shape[1]
    powers = add_scaled(repeat(cells[first], PANEL), 1, panels, origin)
    for at in range(first + _ONE, starts[np.uint64(row) + _ONE]):
        powers = add_scaled(powers, cells[at], panels, origin + places[at])
    return exp2(powers)


@njit(cache=True, nogil=True)
def fill(side: Listed, rows: Array, panels: Array, tile: Array) -> None:
    """tile = K[rows, panels], with columns for the whole of the last panel."""
    step = max(1, _CELLS_AT_HAND // panels.shape[1])
    for start in range(0, len(panels), step):
        for i in range(len(rows)):
            for panel in range(start, min(start + step, len(panels))):
                store(
                    _values(side, rows[i], panels, panel), tile, i * tile.shape[1] + panel * PANEL
                )


@njit(cache=True, nogil=True)
def add_sums(side: Listed, rows: Array, panels: Array, weights: Array, sums: Array) -> None:
    """sums += K[rows, panels] @ weights, where `weights` has a row for each panel."""
    for start in range(0, len(rows), _LISTED_AT_ONCE):
        for panel in range(len(panels)):
            for i in range(start, min(start + _LISTED_AT_ONCE, len(rows))):
                sums[i] += dot(_values(side, rows[i], panels, panel), weights, panel * PANEL)


@njit(inline="always")
def _weighed(values: Array, first: int, last: int, weights: Array, origin: int) -> Any:
    """values[first:last] @ one lot of weights, as four sums that need not wait for each other."""
    a = b = c = d = repeat(0, RIVALS)
    for at in range(first, last - 3, 4):
        place = origin + at * RIVALS
        a = add_scaled(a, values[np.uint64(at)], weights, place)
        b = add_scaled(b, values[np.uint64(at + 1)], weights, place + RIVALS)
        c = add_scaled(c, values[np.uint64(at + 2)], weights, place + 2 * RIVALS)
        d = add_scaled(d, values[np.uint64(at + 3)], weights, place + 3 * RIVALS)
    for at in range(last - (last - first) % 4, last):
        a = add_scaled(a, values[np.uint64(at)], weights, origin + at * RIVALS)
    return add(add(a, b), add(c, d))


@njit(cache=True, nogil=True)
def owned_sums(
    queries: Array, centre: Array, unit: float, panels: Array, starts: Array, weights: Array
) -> Array:
    """[query, c, j]: K @ weights[:, j] over starts[c]:starts[c + 1], for as many j as c.

    With two owners, each starts a panel and has only the other's j, laid out as for `add_sums`.
    With more, `weights` has RIVALS columns, and further lots of them one below the other.
    """
    size, owners = len(queries), len(starts) - 1
    side, rows = listed(queries, centre, unit), np.empty(size, np.int64)
    for row in range(size):
        rows[row] = row
    sums = np.zeros((size, owners, owners))
    if owners == 2:
        for owner in range(2):
            first, last, own = starts[owner] // PANEL, starts[owner + 1] // PANEL, np.zeros(size)
            add_sums(side, rows, panels[first:last], weights[first:last], own)
            for row in range(size):
                sums[row, owner, 1 - owner] = own[row]
        return sums
    tile = np.empty((min(size, _TILED_AT_ONCE), len(panels) * PANEL), np.float32)
    parts = np.empty(RIVALS, np.float32)
    for start in range(0, size, _TILED_AT_ONCE):
        some = rows[start : start + _TILED_AT_ONCE]
        fill(side, some, panels, tile)
        for owner in range(owners):
            first, last = starts[owner], starts[owner + 1]
            for rival in range(0, owners, RIVALS):
                for i in range(len(some)):
                    store(_weighed(tile[i], first, last, weights, rival * starts[-1]), parts, 0)
                    for j in range(min(RIVALS, owners - rival)):
                        sums[start + i, owner, np.uint64(rival + j)] = parts[j]
    return sums
