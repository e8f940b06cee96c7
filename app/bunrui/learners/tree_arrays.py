"""A library's trees as our arrays."""

from typing import NamedTuple

import numpy as np

from bunrui.learners.tree_inputs import Inputs
from bunrui.numerics.arrays import Array
from bunrui.predictors.trees import LARGEST, LEAF_CUT, Trees


class Nodes(NamedTuple):
    """Of one tree, or several end to end. Children come after their parent; a leaf's are −1."""

    lefts: Array
    rights: Array
    inputs: Array
    cuts: Array
    """The largest value that goes left."""
    gaps_go_left: Array
    rows: Array
    worths: Array


def assembled(nodes: Nodes, sizes: Array, firsts: Array, biases: Array, inputs: Inputs) -> Trees:
    """`sizes` has each tree's nodes, from whose root its children are counted."""
    roots = np.cumsum(sizes) - sizes
    inner, own_root = np.flatnonzero(nodes.lefts >= 0), roots.repeat(sizes)
    lefts, rights = (np.where(of < 0, -1, of + own_root) for of in (nodes.lefts, nodes.rights))
    worths, levels, level = nodes.worths.astype(np.float32), [], roots
    while len(level := level[lefts[level] >= 0]):
        levels.append(level)
        level = np.concatenate([lefts[level], rights[level]])
    for level in reversed(levels):
        left, right = lefts[level], rights[level]
        share = (nodes.rows[left] + 1e-9) / (nodes.rows[left] + nodes.rows[right] + 2e-9)
        worths[level] = share[:, None] * worths[left] + (1 - share[:, None]) * worths[right]
    order = np.concatenate([roots, np.column_stack([lefts[inner], rights[inner]]).ravel()])
    place = np.empty(len(lefts), np.int32)
    place[order] = np.arange(len(order))
    # An input stands twice if its gaps go left at some nodes and right at others.
    keys, is_leaf = 2 * nodes.inputs + nodes.gaps_go_left, lefts[order] < 0
    used = np.flatnonzero(np.bincount(keys[inner])) if len(inner) else np.zeros(1, np.intp)
    return Trees(
        recipes=inputs.recipes[used // 2],
        origins=inputs.origins[used // 2],
        fills=np.where(used % 2, -2 * LARGEST, 2 * LARGEST),
        inputs=np.where(is_leaf, 0, np.searchsorted(used, keys[order])).astype(np.int32),
        cuts=np.where(is_leaf, LEAF_CUT, nodes.cuts[order].clip(-1.5 * LARGEST, 1.5 * LARGEST)),
        lefts=place[np.where(is_leaf, order, lefts[order])],
        worths=worths[order],
        biases=biases,
        firsts=firsts.astype(np.int32),
    )
