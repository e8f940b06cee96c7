"""SMO's outer loop: when to stop, which rows to work on, and how far.

A cache is (store, slots, left, right, power). Row r of the kernel is store[slots[r]]; while
slots[r] is −1 it has yet to be computed, as finish(left[r] @ right).

A duel is (members, spans, signs, costs): its rows of the kernel, the ranges that hold them, and
each one's ±1 and bound. `pulls` is Kβ, and a tally holds the figures named below.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.smo_steps import optimise_pairs
from bunrui.numerics.compiled.tiles import finish

Cache = tuple[Array, Array, Array, Array, int]

Duel = tuple[Array, Array, Array, Array]
STEPS, MOST_STEPS, ROUNDS, SET_SIZE, DUAL, BIAS, VIOLATION, STALLED = range(8)
CACHED_SET, TILED_SET = 96, 512
"""A working set's first size. Computing the kernel in tiles repays a large one."""
_FAR = 1e300


@njit(cache=True)
def new_tally(most_steps: int, set_size: int) -> Array:
    tally = np.zeros(STALLED + 1)
    tally[MOST_STEPS], tally[SET_SIZE] = most_steps, set_size
    return tally


@njit(cache=True)
def _worst(pulls: Array, limit: float, most: int) -> Array:
    """Up to `most` of the positions with the largest pulls above `limit`."""
    found, size = np.empty(len(pulls), np.int64), 0
    for t in range(len(pulls)):
        found[size] = t
        size += pulls[t] > limit
    if size <= most:
        return found[:size]
    least, kept = -np.partition(-pulls[found[:size]], most)[most], 0
    worst = np.empty(most, np.int64)
    for tied in (False, True):
        for t in found[:size]:
            if kept < most and (pulls[t] == least if tied else pulls[t] > least):
                worst[kept], kept = t, kept + 1
    return worst


@njit(cache=True)
def _choose(rising: Array, falling: Array, last: Array, middle: float, most: int) -> Array:
    """The worst violators of each side, then the last working set: its free rows first."""
    if len(rising) <= most:
        return np.arange(len(rising))
    free, fresh = (rising[last] > -_FAR) & (falling[last] < _FAR), max(32, most // 5)
    groups = (
        _worst(rising, middle, fresh),
        _worst(-falling, -middle, fresh),
        last[free],
        last[~free],
    )
    chosen, taken, size = np.empty(most, np.int64), np.zeros(len(rising), np.bool_), 0
    for group in groups:
        for t in group:
            if size < most and not taken[t]:
                chosen[size], taken[t], size = t, True, size + 1
    return chosen[:size]


@njit(cache=True)
def _block(cache: Cache, rows: Array) -> Array:
    store, slots, left, right, power = cache
    missing = rows[slots[rows] < 0]
    if len(missing):
        start = slots.max() + 1
        fresh = store[start : start + len(missing)]
        np.dot(left[missing], right, fresh)
        finish(fresh.reshape(-1), power)
        slots[missing] = np.arange(start, start + len(missing))
    block, columns = np.empty((len(rows), len(rows)), np.float32), rows.astype(np.uint32)
    for a in range(len(rows)):
        row = store[slots[rows[a]]]
        for b in range(len(rows)):
            block[a, b] = row[columns[b]]
    return block


@njit(cache=True, fastmath={"contract"})
def _add_rows(store: Array, slots: Array, changes: Array, start: int, into: Array) -> None:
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


@njit(cache=True, fastmath={"reassoc"})
def duality_gap(signs: Array, costs: Array, beta: Array, slopes: Array, bias: float) -> float:
    gap = 0.0
    for t in range(len(beta)):
        bound = signs[t] * costs[t] if (slopes[t] > bias) == (signs[t] > 0) else 0.0
        gap += (bound - beta[t]) * (slopes[t] - bias)
    return gap


@njit(cache=True, nogil=True)
def improve(
    block: Array,
    duel: Duel,
    beta: Array,
    pulls: Array,
    working: Array,
    tolerance: float,
    tally: Array,
) -> tuple[Array, Array]:
    """Moves the working set's `beta`. Returns the places in it that moved, and by how much."""
    signs, moved = duel[2][working], beta[working]
    slopes, bounds = signs - pulls[duel[0][working]] - tally[BIAS], signs * duel[3][working]
    enough = 0.9 * max(tolerance, 0.15 * tally[VIOLATION])
    lower, upper = np.minimum(bounds, 0), np.maximum(bounds, 0)
    steps, gain = optimise_pairs(
        block, moved, slopes, lower, upper, enough, int(20 * tally[SET_SIZE])
    )
    changes = moved - beta[working]
    beta[working], changed = moved, np.flatnonzero(changes)
    tally[STEPS] += steps
    tally[DUAL] += gain
    tally[STALLED] = len(changed) == 0
    return changed, changes[changed]


@njit(cache=True, nogil=True)
def run_rounds(
    cache: Cache,
    duel: Duel,
    beta: Array,
    pulls: Array,
    working: Array,
    tolerance: float,
    tally: Array,
    history: Array,
) -> tuple[Array, int]:
    """Runs until the end, or until `history` is full of rounds: steps, dual and duality gap.

    With an empty cache it leaves each round's kernel values to the caller, who is to `improve`
    the working set and add to `pulls`. Returns the last working set, and the rounds begun.
    """
    members, spans, signs, costs = duel
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    rising, falling, slopes = np.empty(len(beta)), np.empty(len(beta)), np.empty(len(beta))
    large = np.count_nonzero((beta != 0) & (np.abs(beta) < costs)) > 400  # as a resumed run can be
    for rounds in range(len(history)):
        top, bottom, free = -_FAR, _FAR, 0
        for t in range(len(beta)):
            slopes[t] = signs[t] - pulls[members[t]]
            rising[t] = slopes[t] if beta[t] < upper[t] else -_FAR
            falling[t] = slopes[t] if beta[t] > lower[t] else _FAR
            top, bottom = max(top, rising[t]), min(bottom, falling[t])
            free += (beta[t] < upper[t]) & (beta[t] > lower[t])
        tally[BIAS], tally[VIOLATION] = (top + bottom) / 2, top - bottom
        if not top - bottom >= tolerance or tally[STALLED] or tally[STEPS] >= tally[MOST_STEPS]:
            return working, rounds
        history[rounds, 0], history[rounds, 1] = tally[STEPS], tally[DUAL]
        history[rounds, 2] = duality_gap(signs, costs, beta, slopes, tally[BIAS])
        # Steps among the free rows are cheapest when one working set holds them all.
        ceiling = 640 if large or tally[ROUNDS] >= 40 else 128
        tally[SET_SIZE] = max(tally[SET_SIZE], min(free + free // 2 + 64, ceiling))
        tally[ROUNDS] += 1
        working = _choose(rising, falling, working, tally[BIAS], int(tally[SET_SIZE]))
        if len(cache[0]) == 0:
            return working, 1
        rows = members[working]
        block = _block(cache, rows)
        changed, changes = improve(block, duel, beta, pulls, working, tolerance, tally)
        for start, stop in spans:
            _add_rows(cache[0], cache[1][rows[changed]], changes, start, pulls[start:stop])
    return working, len(history)


@njit(cache=True, nogil=True)
def solve_stored(
    gram: Array, members: Array, ends: Array, signs: Array, costs: Array, tolerance: float
) -> tuple[Array, Array]:
    """β[step, member] and bias[step, duel], for duels laid end to end over one whole matrix.

    Each duel's members rise, with those of sign −1 first. So do the steps of costs[step, member],
    and each solution starts from the one before.
    """
    betas, biases = np.empty(costs.shape), np.empty((len(costs), len(ends) - 1))
    cache, history = (gram, np.arange(len(gram)), gram, gram, np.int64(1)), np.empty((2000, 3))
    for at in range(len(ends) - 1):
        own = slice(ends[at], ends[at + 1])
        rows, second = members[own], np.count_nonzero(signs[own] < 0)
        spans = np.array([[rows[0], rows[second - 1] + 1], [rows[second], rows[-1] + 1]])
        beta, pulls, none = np.zeros(len(rows)), np.zeros(len(gram)), np.empty(0, np.int64)
        for step in range(len(costs)):
            duel = rows, spans, signs[own], costs[step][own]
            tally = new_tally(50_000 + 100 * len(rows), CACHED_SET)
            run_rounds(cache, duel, beta, pulls, none, tolerance, tally, history)
            for t in range(len(rows)):
                betas[step, ends[at] + t] = beta[t]
            biases[step, at] = tally[BIAS]
    return betas, biases
