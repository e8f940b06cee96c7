"""Small trees with one value a leaf, as a list of cuts that rows meet side by side.

Each row holds a mark: at first its tree's root's, and at last its leaf's. A leaf's mark is its
value, and any other node's a NaN of its own. So no step looks anything up.
"""

from typing import NamedTuple

import numpy as np

from bunrui.numerics.arrays import Array

ROWS = 64
"""That are swept at once."""
_CUT = np.dtype([("input", "u4"), *((name, "f4") for name in ("cut", "own", "left", "right"))])
_QUIET_NAN, _NANS = 0x7FC0_0000, 1 << 22


class Sweeps(NamedTuple):
    roots: Array
    """Each tree's first mark."""
    ends: Array
    cuts: Array
    """Tree by tree, parents first."""


NO_SWEEPS = Sweeps(np.empty(0, np.float32), np.empty(0, np.uint32), np.empty(0, _CUT))


def is_worth_sweeping(trees: int, nodes: int, rows: int) -> bool:
    """A sweep meets every cut, each for about a third of what a walk takes for one row."""
    cuts = (nodes - trees) // 2
    return cuts < _NANS and cuts * -(-rows // ROWS) <= trees * (12 + 3 * rows)


def sweeps_of(nodes: Array, values: Array, trees: int) -> Sweeps:
    lefts = nodes["left"]
    inner, tree = np.flatnonzero(lefts != np.arange(len(lefts))), tree_of_each(lefts, trees)
    inner = inner[np.argsort(tree[inner], kind="stable")]
    marks = values.copy()
    marks.view(np.uint32)[inner] = _QUIET_NAN + np.arange(len(inner))
    cuts = np.empty(len(inner), _CUT)
    cuts["input"], cuts["cut"], cuts["own"] = (
        nodes["input"][inner],
        nodes["cut"][inner],
        marks[inner],
    )
    cuts["left"], cuts["right"] = marks[lefts[inner]], marks[lefts[inner] + 1]
    ends = np.bincount(tree[inner], minlength=trees).cumsum(dtype=np.uint32)
    return Sweeps(marks[:trees].copy(), ends, cuts)


def tree_of_each(lefts: Array, trees: int) -> Array:
    tree, nodes = np.arange(len(lefts)), np.arange(trees)
    while len(nodes := nodes[lefts[nodes] != nodes]):
        tree[lefts[nodes]] = tree[lefts[nodes] + 1] = tree[nodes]
        nodes = np.concatenate([lefts[nodes], lefts[nodes] + 1])
    return tree
