"""The sum over all local alignments of two sequences.

For each pair of prefixes, `match` sums the alignments that end by pairing their last letters,
`down` those that have since skipped letters of the first sequence only, and `across` the rest.
"""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True)
def _plain_sum(x: Array, y: Array, gains: Array, opening: float, extending: float) -> float:
    match, down, across = np.zeros((3, len(y) + 1))
    total = 1.0  # the empty alignment
    for letter in x:
        gain, corner = gains[letter], 0.0
        for j in range(1, len(y) + 1):
            above = match[j] + down[j] + across[j]
            down[j] = opening * match[j] + extending * down[j]
            match[j] = gain[y[j - 1]] * (1.0 + corner)
            across[j] = opening * (match[j - 1] + down[j - 1]) + extending * across[j - 1]
            total += match[j]
            corner = above
    return total


@njit(cache=True)
def _log_sum(x: Array, y: Array, gains: Array, opening: float, extending: float) -> float:
    """The same on logarithms: many times slower, for sums past float64's range."""
    match, down, across = np.full((3, len(y) + 1), -np.inf)
    total, add = 0.0, np.logaddexp
    for letter in x:
        gain, corner = np.log(gains[letter]), -np.inf
        for j in range(1, len(y) + 1):
            above = add(add(match[j], down[j]), across[j])
            down[j] = add(opening + match[j], extending + down[j])
            match[j] = gain[y[j - 1]] + add(0.0, corner)
            across[j] = add(opening + add(match[j - 1], down[j - 1]), extending + across[j - 1])
            total = add(total, match[j])
            corner = above
    return total


@njit(cache=True, nogil=True)
def log_alignment_sums(
    ours: tuple[Array, Array],
    row: int,
    theirs: tuple[Array, Array],
    columns: Array,
    gains: Array,
    log_opening: float,
    log_extending: float,
) -> Array:
    x, sums = ours[1][ours[0][row, 0] : ours[0][row + 1, 0]], np.empty(len(columns))
    for at, column in enumerate(columns):
        y = theirs[1][theirs[0][column, 0] : theirs[0][column + 1, 0]]
        sums[at] = np.log(_plain_sum(x, y, gains, np.exp(log_opening), np.exp(log_extending)))
        if not np.isfinite(sums[at]):
            sums[at] = _log_sum(x, y, gains, log_opening, log_extending)
    return sums
