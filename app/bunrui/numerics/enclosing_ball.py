"""The smallest ball that holds all rows in a kernel's feature space."""

import numpy as np

from bunrui.numerics.arrays import Array
from bunrui.numerics.kernel_matrix import KernelMatrix

_FRESH_ROWS = 100
_ROUNDS = 3
_CLOSE_ENOUGH = 0.1


def enclosing_radius(matrix: KernelMatrix, diagonal: Array) -> float:
    """The radius of a ball that holds every row: the smallest, or a little larger.

    The centre is Σαφ(x) over a few far rows, where α ≥ 0 sums to 1 and maximises
    αᵀdiagonal − αᵀKα. That has the form of the SVM's dual, and takes the same steps.
    """
    from bunrui.numerics.compiled.smo_steps import optimise_pairs

    everyone = np.arange(len(diagonal))
    working, least = everyone[:: 1 + len(everyone) // _FRESH_ROWS], float(diagonal.max())
    for _ in range(_ROUNDS):
        block = matrix.block(working)
        alpha, lower, upper = np.zeros(len(working)), np.zeros(len(working)), np.ones(len(working))
        alpha[0] = 1.0
        gradient = diagonal[working] / 2 - block[0]
        spread = float((gradient - gradient[0]).max())
        optimise_pairs(block, alpha, gradient, lower, upper, 1e-3 * spread + 1e-300, 300)
        support, weights = working[alpha > 0], alpha[alpha > 0]
        pull = matrix.product(everyone, support, weights)
        distances = diagonal - 2 * pull + weights @ pull[support]
        least = min(least, float(distances.max()))
        if least <= (1 + _CLOSE_ENOUGH) * weights @ distances[support] or len(working) == len(pull):
            break
        working = np.union1d(support, np.argsort(distances)[-_FRESH_ROWS:])
    return max(least, 0.0) ** 0.5
