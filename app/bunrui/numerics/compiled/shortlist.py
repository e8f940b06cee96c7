"""The shortlist of a nearest-neighbour search, chosen while each tile is still in the cache."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array

_RUN = 128


@njit(inline="always")
def _any_at_most(values: Array, limit: np.float32) -> bool:
    found = np.int32(0)
    for j in range(len(values)):
        found |= np.int32(values[j] <= limit)
    return bool(found)


@njit(cache=True, nogil=True)
def shortlist(
    queries: Array, blocks: Array, size: int, k: int, stretch: float, slacks: Array
) -> tuple[Array, Array]:
    """(query, row) wherever queries @ block is at most its k-th smallest · stretch + slack.

    `blocks` holds the rows as columns, in blocks of equal width.
    """
    width = blocks.shape[2]
    smallest = np.full((len(queries), k), np.inf, np.float32)
    limits, tile = (
        np.full(len(queries), np.inf, np.float32),
        np.empty((len(queries), width), np.float32),
    )
    found, values = [(0, 0)][:0], [np.float32(0)][:0]
    for block in range(len(blocks)):
        np.dot(queries, blocks[block], tile)
        real = min(width, size - block * width)
        for query in range(len(queries)):
            best, limit = smallest[query], limits[query]
            for start in range(0, real, _RUN):
                run = tile[query, start : min(start + _RUN, real)]
                for j in range(len(run) if _any_at_most(run, limit) else 0):
                    if run[j] <= limit:
                        found.append((query, block * width + start + j))
                        values.append(run[j])
                        at = k
                        while at > 0 and run[j] < best[at - 1]:
                            best[min(at, k - 1)], at = best[at - 1], at - 1
                        if at < k:
                            best[at] = run[j]
                            limit = np.nextafter(
                                np.float32(best[-1] * stretch + slacks[query]), np.float32(np.inf)
                            )
            limits[query] = limit
    kept = np.array([found[at] for at in range(len(found)) if values[at] <= limits[found[at][0]]])
    return kept[:, 0].copy(), kept[:, 1].copy()
