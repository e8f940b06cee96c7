"""Duels in float32, with a bound on their error that tells which labels are sure."""

from collections.abc import Callable

import numpy as np

from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import BATCH_CELLS, Array, squared_norms
from bunrui.numerics.threads import one_blas_thread

_SAFETY, _MOST_BLUR = 20, 0.1
_SPREAD_SAMPLE, _FAR_SAMPLE = 40, 8


class RoughDuels:
    def __init__(
        self, gram: Gram, vectors: Array, starts: Array, alphas: Array, biases: Array
    ) -> None:
        from bunrui.numerics.compiled import winners

        self._loops, self._vectors = winners, vectors
        self._error = 1e-6 + gram.rough_error * float(np.abs(alphas).max())  # of one term
        self._biases = np.array(biases, float, order="C")
        with np.errstate(over="ignore"):
            self.pulls = gram.owned_sums(starts, alphas)
        self.rows_at_once = max(16, min(256, BATCH_CELLS // max(gram.size, 8 * biases.size)))

    def measure_error(self, exact: Callable[[Array], Array]) -> bool:
        """Says whether it is small enough to be of use.

        Terms are largest at the support vectors, and rounding at those far from the centre.
        """
        spread = self._vectors[:: 1 + len(self._vectors) // _SPREAD_SAMPLE]
        far = np.argsort(squared_norms(self._vectors - spread.mean(axis=0)))[-_FAR_SAMPLE:]
        sample = np.concatenate([spread, self._vectors[far]])
        with np.errstate(over="ignore", invalid="ignore"), one_blas_thread:
            errors = np.abs(self.decisions(self.pulls(sample)) - exact(sample))
        self._error += _SAFETY * float(errors.max())
        return self._error < _MOST_BLUR

    def decisions(self, pulls: Array) -> Array:
        return pulls - pulls.swapaxes(1, 2) + self._biases

    def winners(self, pulls: Array) -> tuple[Array, bool]:
        """Each row's class, or −1 where float32 could have changed it, and whether any is −1."""
        labels = np.empty(len(pulls), np.intp)
        return labels, self._loops.sure_winners(pulls, self._biases, 2 * self._error, labels)
