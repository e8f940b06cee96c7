"""Batched SMO, wholly compiled, for problems small enough to keep the kernel's rows in memory.

A cache is (store, slots, left, right, power). Row r of the kernel is store[slots[r]]; while
slots[r] is −1 it has yet to be computed, as finish(left[r] @ right).
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.smo_steps import optimise_pairs
from bunrui.numerics.compiled.tiles import finish

Cache = tuple[Array, Array, Array, Array, int]

_FAR = 1e300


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
def _choose(rising: Array, falling: Array, last: Array, fresh: int, most: int) -> Array:
    """The worst violators of each side, then the last working set: its free rows first."""
    top, bottom = rising.max(), falling.min()
    free = (rising[last] > -_FAR) & (falling[last] < _FAR)
    middle = (top + bottom) / 2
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


@njit(cache=True, nogil=True)
def solve_rounds(
    cache: Cache,
    members: Array,
    spans: Array,
    signs: Array,
    costs: Array,
    beta: Array,
    pulls: Array,
    tolerance: float,
    history: Array,
    max_steps: int,
) -> tuple[float, int, int]:
    """Moves `beta`, and `pulls` = Kβ over the `spans` that hold the members.

    It stops early when `history` is full, with a row for each round: steps, dual and duality gap.
    Returns the bias, the rounds and the steps.
    """
    lower, upper = np.minimum(signs * costs, 0), np.maximum(signs * costs, 0)
    rising, falling, slopes = np.empty(len(beta)), np.empty(len(beta)), np.empty(len(beta))
    large = np.count_nonzero((beta != 0) & (np.abs(beta) < costs)) > 400  # as a resumed run can be
    working, rounds, steps, most = np.empty(0, np.int64), 0, 0, 96
    while True:
        top, bottom, free = -_FAR, _FAR, 0
        for t in range(len(beta)):
            slopes[t] = signs[t] - pulls[members[t]]
            rising[t] = slopes[t] if beta[t] < upper[t] else -_FAR
            falling[t] = slopes[t] if beta[t] > lower[t] else _FAR
            top, bottom = max(top, rising[t]), min(bottom, falling[t])
            free += (beta[t] < upper[t]) & (beta[t] > lower[t])
        bias = (top + bottom) / 2
        if not top - bottom >= tolerance or rounds == len(history) or steps >= max_steps:
            return bias, rounds, steps
        history[rounds, 0] = steps
        history[rounds, 1], history[rounds, 2] = _objectives(
            signs, beta, slopes, lower, upper, bias
        )
        # Steps among the free rows are cheapest when one working set holds them all.
        most = max(most, min(free + free // 2 + 64, 128 if rounds < 40 and not large else 640))
        working = _choose(rising, falling, working, max(32, most // 5), most)
        rows, moved = members[working], beta[working]
        enough = 0.9 * max(tolerance, 0.15 * (top - bottom))
        block = _block(cache, rows)
        made = optimise_pairs(
            block, moved, slopes[working] - bias, lower[working], upper[working], enough, 20 * most
        )
        changed = np.flatnonzero(moved != beta[working])
        changes, slots = (moved - beta[working])[changed], cache[1][rows[changed]]
        for start, stop in spans:
            _add_rows(cache[0], slots, changes, start, pulls[start:stop])
        beta[working], rounds, steps = moved, rounds + 1, steps + max(made, 1)


@njit(cache=True, fastmath={"reassoc"})
def _objectives(
    signs: Array, beta: Array, slopes: Array, lower: Array, upper: Array, bias: float
) -> tuple[float, float]:
    dual = gap = 0.0
    for t in range(len(beta)):
        dual += beta[t] * (signs[t] + slopes[t]) / 2
        gap += ((upper[t] if slopes[t] > bias else lower[t]) - beta[t]) * (slopes[t] - bias)
    return dual, gap


@njit(cache=True, nogil=True)
def duel_paths(
    gram: Array, starts: Array, train: Array, class_costs: Array, tolerance: float
) -> tuple[Array, Array]:
    """alphas[row, C, rival] and biases[C, class, rival], from a whole matrix sorted by class.

    `class_costs` is Cs × classes, rising, and each solution starts from the one before.
    """
    steps, classes = class_costs.shape
    alphas = np.zeros((len(gram), steps, classes), np.float32)
    biases, bounds = np.zeros((steps, classes, classes)), np.searchsorted(train, starts)
    cache, history = (gram, np.arange(len(gram)), gram, gram, np.int64(1)), np.empty((2000, 3))
    for first in range(classes):
        for second in range(first + 1, classes):
            ours = train[bounds[first] : bounds[first + 1]]
            members = np.concatenate((ours, train[bounds[second] : bounds[second + 1]]))
            spans = np.stack((starts[first : first + 2], starts[second : second + 2]))
            signs = np.where(np.arange(len(members)) < len(ours), -1.0, 1.0)
            beta, pulls = np.zeros(len(members)), np.zeros(len(gram))
            for step in range(steps):
                costs = np.where(signs < 0, class_costs[step, first], class_costs[step, second])
                most = 50_000 + 100 * len(members)
                bias, _, _ = solve_rounds(
                    cache, members, spans, signs, costs, beta, pulls, tolerance, history, most
                )
                biases[step, second, first], biases[step, first, second] = bias, -bias
                for t, row in enumerate(members):
                    alphas[row, step, second if signs[t] < 0 else first] = abs(beta[t])
    return alphas, biases
