"""Rows down trees. A node's children are at `lefts` and just after; a leaf is its own left child.

Tree t has its root at node t, and adds its values to the outputs from `firsts[t]` on.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_ROWS_AT_ONCE = 64


@njit(cache=True, nogil=True)
def add_leaves(
    rows: Array, inputs: Array, cuts: Array, lefts: Array, values: Array, firsts: Array, into: Array
) -> None:
    """Many rows step down together, with no branch, so that the processor overlaps their loads."""
    nodes = np.empty(_ROWS_AT_ONCE, np.uint32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some, sums = rows[start : start + _ROWS_AT_ONCE], into[start : start + _ROWS_AT_ONCE]
        for tree in range(len(firsts)):
            for r in range(len(some)):
                nodes[r] = tree
            moved = True
            while moved:
                moved = False
                for r in range(len(some)):
                    node = nodes[r]
                    nodes[r] = np.uint32(lefts[node]) + (
                        some[r, np.uint32(inputs[node])] > cuts[node]
                    )
                    moved |= nodes[r] != node
            for r in range(len(some)):
                for output in range(values.shape[1]):
                    sums[r, np.uint32(firsts[tree] + output)] += values[nodes[r], output]


@njit(cache=True, nogil=True)
def add_steps(
    row: Array, inputs: Array, cuts: Array, lefts: Array, values: Array, firsts: Array, into: Array
) -> None:
    """into[input, output] gains what each of the row's steps changes the expected value by."""
    for tree in range(len(firsts)):
        node = tree
        while lefts[node] != node:
            child = lefts[node] + (row[inputs[node]] > cuts[node])
            for output in range(values.shape[1]):
                change = np.float64(values[child, output]) - values[node, output]
                into[inputs[node], firsts[tree] + output] += change
            node = child
