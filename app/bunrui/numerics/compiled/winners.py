"""Finds the class whose worst duel is best."""

import numpy as np
from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, nogil=True)
def sure_winners(pulls: Array, biases: Array, lead: float, labels: Array) -> bool:
    """A row gets −1 unless its winner is ahead by over `lead`. Returns whether any did."""
    unsure = False
    for row in range(len(pulls)):
        first, second, winner, total = -np.inf, -np.inf, 0, 0.0
        for c in range(len(biases)):
            worst, own = np.inf, 0.0
            for j in range(len(biases)):
                duel = pulls[row, c, j] - pulls[row, j, c] + biases[c, j]
                own += duel
                worst = duel if duel < worst and j != c else worst
            winner = c if worst > first else winner
            first, second = max(first, worst), max(second, min(first, worst))
            total += own
        sure = first - second > lead and abs(total) < np.inf
        labels[row] = winner if sure else -1
        unsure |= not sure
    return unsure
