"""Rows down trees. A node's children are at `left` and just after; a leaf is its own left child.

Tree t has its root at node t, and adds its values to the outputs from `firsts[t]` on.
"""

from typing import Any

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.lanes import pick_by_cut, repeat, replace, store
from bunrui.numerics.tree_sweeps import ROWS


@njit(inline="always")
def _in_blocks(rows: Array) -> Array:
    """[block, input, row], flat, from the start of a cache line."""
    size, inputs = rows.shape
    spare = np.empty((size + ROWS) * inputs + 16, np.float32)
    cells = spare[-np.int64(spare.ctypes.data) % 64 // 4 :]
    for r in range(size):
        place = (r - r % ROWS) * inputs + r % ROWS
        for i in range(inputs):
            cells[np.uint64(place + i * ROWS)] = rows[r, i]
    return cells


@njit(inline="always")
def _swept(cells: Array, block: int, root: float, cuts: Array, first: int, end: int) -> Any:
    marks = repeat(root, ROWS)
    for at in range(np.uint64(first), np.uint64(end)):
        cut = cuts[at]
        right, left = repeat(cut["right"], ROWS), repeat(cut["left"], ROWS)
        child = pick_by_cut(cells, block + cut["input"] * ROWS, cut["cut"], right, left)
        marks = replace(marks, cut["own"], child)
    return marks


@njit(inline="always")
def _walk(cells: Array, block: int, nodes: Array, size: int, places: Array) -> None:
    """Many rows step down together, with no branch, so that the processor overlaps their loads."""
    moved = True
    while moved:
        moved = False
        for r in range(size):
            place = places[r]
            node = nodes[place]
            goes_right = cells[np.uint64(block + node["input"] * ROWS + r)] > node["cut"]
            places[r] = np.uint32(node["left"]) + goes_right
            moved |= places[r] != place


@njit(cache=True, nogil=True)
def leaf_sums(
    rows: Array,
    nodes: Array,
    values: Array,
    firsts: Array,
    roots: Array,
    ends: Array,
    cuts: Array,
    outputs: int,
) -> Array:
    """[output, row]. The rows walk down the trees that have no `Sweeps`."""
    (size, inputs), cells = rows.shape, _in_blocks(rows)
    sums = np.zeros((outputs, size))
    found, places = np.empty(ROWS, np.float32), np.empty(ROWS, np.uint32)
    for start in range(0, size, ROWS):
        first, count = np.uint32(0), min(ROWS, size - start)
        for tree in range(len(roots)):
            store(_swept(cells, start * inputs, roots[tree], cuts, first, ends[tree]), found, 0)
            first, output = ends[tree], np.uint64(firsts[tree])
            for r in range(count):
                sums[output, np.uint64(start + r)] += found[r]
    for tree in range(len(roots), len(firsts)):  # one at a time, as each may fill the cache
        for start in range(0, size, ROWS):
            count = min(ROWS, size - start)
            for r in range(count):
                places[r] = tree
            _walk(cells, start * inputs, nodes, count, places)
            for value in range(values.shape[1]):
                output = np.uint64(firsts[tree] + value)
                for r in range(count):
                    sums[output, np.uint64(start + r)] += values[places[r], value]
    return sums


@njit(cache=True, nogil=True)
def add_steps(
    rows: Array, nodes: Array, values: Array, firsts: Array, along: Array, into: Array
) -> None:
    """into[row, input] gains what each step changes the expected values by, times along[row]."""
    places = np.empty(ROWS, np.uint32)
    for tree in range(len(firsts)):
        for start in range(0, len(rows), ROWS):
            count, moved = min(ROWS, len(rows) - start), True
            for at in range(count):
                places[at] = tree
            while moved:  # as in `_walk`; a row at its leaf gains 0
                moved = False
                for at in range(count):
                    r, place = np.uint64(start + at), places[at]
                    node = nodes[place]
                    own = np.uint32(node["input"])
                    places[at] = child = np.uint32(node["left"]) + (rows[r, own] > node["cut"])
                    moved |= child != place
                    for output in range(values.shape[1]):
                        change = np.float64(values[child, output]) - values[place, output]
                        into[r, own] += change * along[r, np.uint64(firsts[tree] + output)]
