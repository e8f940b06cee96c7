"""One row against weights that have their bias first. A dense row comes with no `columns`."""

from numba import njit

from bunrui.numerics.arrays import Array


@njit(cache=True, fastmath={"reassoc", "contract"})
def score_row(weights: Array, values: Array, columns: Array) -> float:
    total = 0.0
    if len(columns):
        for t in range(len(values)):
            total += weights[1 + columns[t]] * values[t]
    else:
        for t in range(len(values)):
            total += weights[1 + t] * values[t]
    return weights[0] + total


@njit(cache=True)
def add_row(weights: Array, values: Array, columns: Array, amount: float) -> None:
    weights[0] += amount
    if len(columns):
        for t in range(len(values)):
            weights[1 + columns[t]] += amount * values[t]
    else:
        for t in range(len(values)):
            weights[1 + t] += amount * values[t]
