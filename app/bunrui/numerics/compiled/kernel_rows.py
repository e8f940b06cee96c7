"""The kernel's rows as SMO keeps them: computed when first wanted, gathered and added up."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.gaussian import fill
from bunrui.numerics.compiled.tiles import finish
from bunrui.numerics.kernel_matrix import RowCache


@njit(cache=True)
def compute_rows(cache: RowCache, rows: Array) -> None:
    missing, size, used = np.empty(len(rows), np.int64), 0, 0
    for row in rows:
        missing[size] = row
        size += cache.slots[row] < 0
    if size == 0:
        return
    for row in range(len(cache.slots)):
        used += cache.slots[row] >= 0
    fresh = cache.store[used : used + size]
    if len(cache.panels):
        fill(cache.side, missing[:size], cache.panels, fresh)
    else:
        left = np.empty((size, cache.left.shape[1]), np.float32)
        for at in range(size):
            for feature in range(left.shape[1]):
                left[at, feature] = cache.left[missing[at], feature]
        np.dot(left, cache.right, fresh)
        finish(fresh.reshape(-1), cache.power)
    for at in range(size):
        cache.slots[missing[at]] = used + at


@njit(cache=True)
def next_block(store: Array, slots: Array, rows: Array, last: Array, seats: Array) -> Array:
    """K[rows, rows]. Reading `store` misses the cache, so the `last` block gives what it can.

    Row r had the place seats[r] in it, or −1.
    """
    size = len(rows)
    block, places = np.empty((size, size), np.float32), np.empty(size, np.uint32)
    fresh, count = np.empty(size, np.uint32), 0
    for a in range(size):
        places[a], fresh[count] = max(seats[rows[a]], 0), a
        if seats[rows[a]] < 0:
            count += 1
            row = store[slots[rows[a]]]
            for b in range(size):
                block[a, b] = row[np.uint64(rows[b])]
    for a in range(size):
        if seats[rows[a]] >= 0:
            row = last[places[a]]
            for b in range(size):
                block[a, b] = row[places[b]]
            for at in range(count):
                block[a, fresh[at]] = block[fresh[at], a]
    return block


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_rows(store: Array, slots: Array, changes: Array, start: int, into: Array) -> None:
    """Four at a time, which saves most of the loads and stores of `into`."""
    for k in range(0, len(slots) - 3, 4):
        p, q = store[slots[k], start:], store[slots[k + 1], start:]
        r, s = store[slots[k + 2], start:], store[slots[k + 3], start:]
        a, b, c, d = changes[k], changes[k + 1], changes[k + 2], changes[k + 3]
        for j in range(len(into)):
            into[j] += a * p[j] + b * q[j] + (c * r[j] + d * s[j])
    for k in range(len(slots) - len(slots) % 4, len(slots)):
        p, a = store[slots[k], start:], changes[k]
        for j in range(len(into)):
            into[j] += a * p[j]
