"""Rows down trees. A node's children are at `left` and just after; a leaf is its own left child.

Tree t has its root at node t, and adds its values to the outputs from `firsts[t]` on.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_ROWS_AT_ONCE = 64
_MOST_SWEPT_CUTS, _ROWS_TO_SWEEP = 127, 32


@njit(inline="always")
def _list_cuts(nodes: Array, tree: int, cuts: Array) -> int:
    """The tree's inner nodes, parents first. Gives their number, or −1 if they do not fit."""
    cuts[0], size, done = tree, int(nodes[tree]["left"] != tree), 0
    while done < size:
        left = nodes[cuts[done]]["left"]
        for child in range(left, left + 2):
            if nodes[child]["left"] != child:
                if size == len(cuts):
                    return -1
                cuts[size] = child
                size += 1
        done += 1
    return size


@njit(inline="always")
def _sweep(columns: Array, nodes: Array, place: np.uint32, places: Array) -> None:
    """Moves on the rows that are at one node. It looks at them all, but in vector instructions."""
    node = nodes[place]
    cells, cut, left = columns[node["input"]], node["cut"], np.uint32(node["left"])
    for r in range(len(places)):
        child = np.uint32(left + np.uint32(cells[r] > cut))
        places[r] = child if places[r] == place else places[r]


@njit(inline="always")
def _walk(columns: Array, nodes: Array, start: int, stop: int, places: Array) -> None:
    """Many rows step down together, with no branch, so that the processor overlaps their loads."""
    moved = True
    while moved:
        moved = False
        for r in range(np.uint32(start), np.uint32(stop)):
            place = places[r]
            node = nodes[place]
            goes_right = columns[np.uint32(node["input"]), r] > node["cut"]
            places[r] = np.uint32(node["left"]) + goes_right
            moved |= places[r] != place


@njit(cache=True, nogil=True)
def add_leaves(columns: Array, nodes: Array, values: Array, firsts: Array, into: Array) -> None:
    """`columns` is [input, row]. A small tree goes by its nodes, and a large one by its levels."""
    rows = len(into)
    places, cuts = np.empty(rows, np.uint32), np.empty(_MOST_SWEPT_CUTS, np.uint32)
    for tree in range(len(firsts)):
        for r in range(rows):
            places[r] = tree
        size = _list_cuts(nodes, tree, cuts) if rows >= _ROWS_TO_SWEEP else -1
        for at in range(size):
            _sweep(columns, nodes, cuts[at], places)
        for start in range(0, rows if size < 0 else 0, _ROWS_AT_ONCE):
            _walk(columns, nodes, start, min(start + _ROWS_AT_ONCE, rows), places)
        first = firsts[tree]
        if values.shape[1] == 1:
            for r in range(rows):
                into[r, np.uint32(first)] += values[places[r], 0]
        else:
            for r in range(rows):
                for output in range(values.shape[1]):
                    into[r, np.uint32(first + output)] += values[places[r], output]


@njit(cache=True, nogil=True)
def add_steps(
    rows: Array, nodes: Array, values: Array, firsts: Array, along: Array, into: Array
) -> None:
    """into[row, input] gains what each step changes the expected values by, times along[row]."""
    for tree in range(len(firsts)):
        for r in range(len(rows)):
            place = tree
            while nodes[place]["left"] != place:
                node = nodes[place]
                child = node["left"] + (rows[r, node["input"]] > node["cut"])
                for output in range(values.shape[1]):
                    change = np.float64(values[child, output]) - values[place, output]
                    into[r, node["input"]] += change * along[r, firsts[tree] + output]
                place = child
