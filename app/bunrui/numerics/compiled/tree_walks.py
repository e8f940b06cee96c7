"""Rows down trees. A node's children are at `left` and just after; a leaf is its own left child.

Tree t has its root at node t, and adds its values to the outputs from `firsts[t]` on.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_ROWS_AT_ONCE = 64


@njit(cache=True, nogil=True)
def add_leaves(rows: Array, nodes: Array, values: Array, firsts: Array, into: Array) -> None:
    """Many rows step down together, with no branch, so that the processor overlaps their loads."""
    places = np.empty(_ROWS_AT_ONCE, np.uint32)
    for tree in range(len(firsts)):
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some, sums = rows[start : start + _ROWS_AT_ONCE], into[start : start + _ROWS_AT_ONCE]
            for r in range(len(some)):
                places[r] = tree
            moved = True
            while moved:
                moved = False
                for r in range(len(some)):
                    place = places[r]
                    node = nodes[place]
                    goes_right = some[r, np.uint32(node["input"])] > node["cut"]
                    places[r] = np.uint32(node["left"]) + goes_right
                    moved |= places[r] != place
            for r in range(len(some)):
                for output in range(values.shape[1]):
                    sums[r, np.uint32(firsts[tree] + output)] += values[places[r], output]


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
