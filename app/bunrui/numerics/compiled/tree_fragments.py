"""Collins and Duffy's count of the fragments that two trees share.

A tree is its inner nodes, children first: each one's production, where its inner children end in
the third array, and those children.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, nogil=True)
def shared_fragments(
    ours: tuple[Array, ...], row: int, theirs: tuple[Array, ...], columns: Array, decay: float
) -> Array:
    first, stop = ours[0][row], ours[0][row + 1]
    rules, ends, children = ours[1][first[0] : stop[0]], ours[2][first[1] :], ours[3][first[2] :]
    starts, their_rules, their_ends, their_children = theirs

    # Chains of our nodes by production, so that only pairs that match are ever visited.
    mask = (1 << int(np.log2(8 * len(rules) + 1) + 1)) - 1
    head, chain = np.full(mask + 1, -1), np.empty(len(rules), np.int64)
    for a in range(len(rules)):
        chain[a], head[rules[a] & mask] = head[rules[a] & mask], a

    largest = 0
    for column in columns:
        largest = max(largest, starts[column + 1, 0] - starts[column, 0])
    rooted, totals = np.empty((largest, len(rules))), np.zeros(len(columns))
    for at, column in enumerate(columns):
        nodes, kin = starts[column, 0], starts[column, 2]
        for b in range(starts[column + 1, 0] - nodes):
            rule = their_rules[nodes + b]
            a = head[rule & mask]
            while a >= 0:
                if rules[a] == rule:
                    count = decay
                    for back in range(1, ends[a] - (ends[a - 1] if a else 0) + 1):
                        x = children[ends[a] - back]
                        y = their_children[kin + their_ends[nodes + b] - back]
                        if x >= 0 and y >= 0 and rules[x] == their_rules[nodes + y]:
                            count *= 1.0 + rooted[y, x]
                    rooted[b, a] = count
                    totals[at] += count
                a = chain[a]
    return totals
