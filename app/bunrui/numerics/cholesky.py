"""A basis for the span of a Gram matrix's rows."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import factorising


def pivoted_cholesky(gram: Array, rounding: float) -> tuple[Array, Array]:
    """(L, pivots) with gram[pivots][:, pivots] = LLᵀ. The other rows add only rounding to them."""
    largest = float(gram.diagonal().max())
    if largest <= 0:
        return np.ones((1, 1)), np.zeros(1, np.intp)
    with factorising(len(gram)):
        factor, pivots, rank, _ = dpstrf(gram, tol=rounding * largest, lower=True)
    return np.asfortranarray(np.tril(factor[:rank, :rank])), pivots[:rank].astype(np.intp) - 1
