"""SMO's outer loop: when to stop, which rows to work on, and how far.

A duel is (members, spans, signs, costs): its rows of the kernel, the ranges that hold them, and
each one's ±1 and bound. `pulls` is Kβ, and a tally holds the figures named below.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array
from bunrui.numerics.compiled.kernel_rows import add_rows, compute_rows, next_block
from bunrui.numerics.compiled.smo_steps import optimise_pairs
from bunrui.numerics.kernel_matrix import RowCache

Duel = tuple[Array, Array, Array, Array]
STEPS, MOST_STEPS, ROUNDS, SET_SIZE, DUAL, BIAS, VIOLATION, STALLED = range(8)
_CACHED_SET, TILED_SET = 96, 512
"""A working set's first size. Computing the kernel in tiles repays a large one."""
_FAR = 1e300


@njit(cache=True)
def new_tally(most_steps: int) -> Array:
    tally = np.zeros(STALLED + 1)
    tally[MOST_STEPS], tally[SET_SIZE] = most_steps, _CACHED_SET
    return tally


@njit(cache=True)
def _worst(slopes: Array, sign: float, middle: float, into: Array) -> int:
    """Puts the positions furthest beyond `middle` on that side `into` it. Returns how many.

    Those found so far are a heap, so nearly every other row is ruled out by one comparison.
    """
    heap, size, least = np.empty(len(into)), 0, sign * middle
    for t in range(len(slopes)):
        value = sign * slopes[t]
        if not value > least:
            continue
        at = size if size < len(into) else 0
        if size < len(into):
            size += 1
            while at > 0:
                parent = (at - 1) >> 1
                if heap[parent] <= value:
                    break
                heap[at], into[at] = heap[parent], into[parent]
                at = parent
        else:
            while 2 * at + 1 < size:
                child = 2 * at + 1
                child += heap[min(child + 1, size - 1)] < heap[child]
                if heap[child] >= value:
                    break
                heap[at], into[at] = heap[child], into[child]
                at = child
        heap[at], into[at] = value, t
        if size == len(into):
            least = heap[0]
    return size


@njit(cache=True)
def _choose(rising: Array, falling: Array, last: Array, middle: float, most: int) -> Array:
    """The worst violators of each side, then the last working set: its free rows first."""
    chosen, fresh = np.empty(min(most, len(rising)), np.int64), max(32, most // 5)
    if len(rising) <= most:
        for t in range(len(chosen)):
            chosen[t] = t
        return chosen
    taken, size = np.zeros(len(rising), np.bool_), _worst(rising, 1.0, middle, chosen[:fresh])
    size += _worst(falling, -1.0, middle, chosen[size : size + fresh])
    for at in range(size):
        taken[chosen[at]] = True
    for bound_too in range(2):
        for t in last:
            free = rising[t] > -_FAR and falling[t] < _FAR
            if size < most and not taken[t] and (free or bound_too):
                chosen[size], taken[t], size = t, True, size + 1
    return chosen[:size]


@njit(cache=True, fastmath={"reassoc"})
def duality_gap(signs: Array, costs: Array, beta: Array, slopes: Array, bias: float) -> float:
    gap = 0.0
    for t in range(len(beta)):
        bound = signs[t] * costs[t] if (slopes[t] > bias) == (signs[t] > 0) else 0.0
        gap += (bound - beta[t]) * (slopes[t] - bias)
    return gap


@njit(cache=True)
def _measure(
    duel: Duel, beta: Array, pulls: Array, slopes: Array, rising: Array, falling: Array
) -> tuple[float, float, int]:
    """Fills in the slopes: all, where β can rise, and where it can fall.

    Returns the steepest of the last two, and how many rows are free.
    """
    members, _, signs, costs = duel
    for t in range(len(beta)):
        slopes[t] = signs[t] - pulls[np.uint64(members[t])]
    top, bottom, free = -_FAR, _FAR, 0
    for t in range(len(beta)):
        bound, slope = signs[t] * costs[t], slopes[t]
        can_rise, can_fall = beta[t] < max(bound, 0.0), beta[t] > min(bound, 0.0)
        rising[t], falling[t] = slope if can_rise else -_FAR, slope if can_fall else _FAR
        free += can_rise & can_fall
    for t in range(len(beta)):
        top, bottom = max(top, rising[t]), min(bottom, falling[t])
    return top, bottom, free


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
    (members, _, signs, costs), size = duel, len(working)
    moved, slopes, lower, upper = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    for at in range(size):
        t = working[at]
        moved[at], slopes[at] = beta[t], signs[t] - pulls[members[t]] - tally[BIAS]
        lower[at], upper[at] = min(signs[t] * costs[t], 0.0), max(signs[t] * costs[t], 0.0)
    enough = 0.9 * max(tolerance, 0.15 * tally[VIOLATION])
    steps, gain = optimise_pairs(
        block, moved, slopes, lower, upper, enough, int(20 * tally[SET_SIZE])
    )
    changed, changes, count = np.empty(size, np.int64), np.empty(size), 0
    for at in range(size):
        changed[count], changes[count] = at, moved[at] - beta[working[at]]
        beta[working[at]] = moved[at]
        count += changes[count] != 0
    tally[STEPS] += steps
    tally[DUAL] += gain
    tally[STALLED] = count == 0
    return changed[:count], changes[:count]


@njit(cache=True, nogil=True)
def run_rounds(
    cache: RowCache,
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
    rising, falling, slopes = np.empty(len(beta)), np.empty(len(beta)), np.empty(len(beta))
    block, rows, large = np.empty((0, 0), np.float32), np.empty(0, np.int64), False
    seats = np.empty(len(cache.slots), np.int64)
    for row in range(len(seats)):
        seats[row] = -1
    for rounds in range(len(history)):
        top, bottom, free = _measure(duel, beta, pulls, slopes, rising, falling)
        large |= rounds == 0 and free > 400  # as a resumed run can be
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
        if len(cache.store) == 0:
            return working, 1
        last, rows = rows, np.empty(len(working), np.int64)
        for at in range(len(rows)):
            rows[at] = members[working[at]]
        compute_rows(cache, rows)
        block = next_block(cache.store, cache.slots, rows, block, seats)
        for left in last:
            seats[left] = -1
        for at in range(len(rows)):
            seats[rows[at]] = at
        changed, changes = improve(block, duel, beta, pulls, working, tolerance, tally)
        for at in range(len(changed)):
            changed[at] = cache.slots[rows[changed[at]]]
        for span in range(len(spans)):
            start, stop = spans[span, 0], spans[span, 1]
            add_rows(cache.store, changed, changes, start, pulls[start:stop])
    return working, len(history)


@njit(cache=True, nogil=True)
def solve_stored(
    whole: RowCache, members: Array, ends: Array, signs: Array, costs: Array, tolerance: float
) -> tuple[Array, Array]:
    """β[step, member] and bias[step, duel], for duels laid end to end over one whole matrix.

    Each duel's members rise, with those of sign −1 first. So do the steps of costs[step, member],
    and each solution starts from the one before.
    """
    betas, biases = np.empty(costs.shape), np.empty((len(costs), len(ends) - 1))
    history, spans = np.empty((2000, 3)), np.empty((2, 2), np.int64)
    for at in range(len(ends) - 1):
        own = slice(ends[at], ends[at + 1])
        rows, second = members[own], 0
        while signs[ends[at] + second] < 0:
            second += 1
        spans[0, 0], spans[0, 1] = rows[0], rows[second - 1] + 1
        spans[1, 0], spans[1, 1] = rows[second], rows[-1] + 1
        beta, pulls = np.zeros(len(rows)), np.zeros(len(whole.store))
        for step in range(len(costs)):
            duel = rows, spans, signs[own], costs[step][own]
            tally = new_tally(50_000 + 100 * len(rows))
            run_rounds(whole, duel, beta, pulls, rows[:0], tolerance, tally, history)
            for t in range(len(rows)):
                betas[step, ends[at] + t] = beta[t]
            biases[step, at] = tally[BIAS]
    return betas, biases
