"""Which k rows a search keeps when it meets them one by one and holds its best in a max-heap.

Among rows tied for the last place, that depends on the order of meeting and on the heap's shape.
"""

import numpy as np

from bunrui.numerics.arrays import Array


def _reduced(gaps: Array, power: float) -> Array:
    """Distances without their root, summed from left to right so that they round as a loop's do."""
    return gaps.max(axis=1) if power == np.inf else np.cumsum(gaps**power, axis=1)[:, -1]


def visiting_order(tree: dict[str, Array], query: Array, power: float) -> Array:
    """Depth first, the nearer child first. A node is a box, or a point with a radius."""
    gaps = np.maximum(np.maximum(tree["lows"] - query, query - tree["highs"]), 0)
    reach = _reduced(gaps, power)
    if tree["radii"].any():
        reach = np.maximum((np.sqrt(reach) if power == 2 else reach) - tree["radii"], 0)
    leaves, pending, bounds = [], [0], reach.tolist()
    while pending:
        node = pending.pop()
        left, right = 2 * node + 1, 2 * node + 2
        if right < len(bounds):
            pending += [right, left] if bounds[left] <= bounds[right] else [left, right]
        else:
            leaves.append(tree["order"][slice(*tree["spans"][node])])
    return np.concatenate(leaves)


def first_found(rows: Array, query: Array, power: float, order: Array, k: int) -> Array:
    """The rows kept, nearest first."""
    distances = _reduced(np.abs(rows - query), power)[order]
    heap = [(np.inf, 0)] * k
    for start in range(0, len(order), 256):
        for at in start + np.flatnonzero(distances[start : start + 256] < heap[0][0]):
            if distances[at] < heap[0][0]:
                _replace_largest(heap, (float(distances[at]), int(order[at])))
    return np.array([row for _, row in sorted(heap)])


def _replace_largest(heap: list[tuple[float, int]], entry: tuple[float, int]) -> None:
    place = 0
    while children := range(2 * place + 1, min(2 * place + 3, len(heap))):
        larger = max(children, key=lambda child: heap[child][0])  # the left of equals
        if heap[larger][0] <= entry[0]:
            break
        heap[place], place = heap[larger], larger
    heap[place] = entry
