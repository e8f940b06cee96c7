"""One-vs-one kernel machines that share their support vectors."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.predictors.base import ROUNDING, Predictor, cost_of


@dataclass(kw_only=True, eq=False)
class Duels(Predictor):
    """Scores a class by its worst duel, which is positive only if it wins them all."""

    kind = "duels"
    matrices = ("vectors",)

    kernel: dict[str, Any]
    origin: Array | None
    vectors: Matrix
    """The support vectors, less the origin, sorted by class."""
    starts: Array
    """Class c owns vectors[starts[c]:starts[c + 1]]."""
    alphas: Array
    """[s, j]: vector s's α in the duel between its own class and class j."""
    biases: Array
    """[c, j]: the bias of the duel between c and j, in c's favour."""

    def __post_init__(self) -> None:
        self._gram = parse_kernel(self.kernel).gram(self.vectors)
        self._owned = [slice(*span) for span in pairwise(self.starts.tolist())]
        self._no_own_duel = np.diag(np.full(len(self.biases), np.inf))

    @property
    def cost(self) -> int:
        return cost_of(self.vectors, self.kernel) + self.alphas.size + 4 * self.biases.size

    def _pulls(self, rows: Matrix) -> Array:
        """[c, row, j]: the sum of α · kernel over class c's vectors in its duel with j."""
        tile = self._gram.against(rows if self.origin is None else dense(rows) - self.origin)
        pulls = np.empty((len(self._owned), len(tile), len(self._owned)))
        for pull, owned in zip(pulls, self._owned, strict=True):
            np.dot(tile[:, owned], self.alphas[owned], out=pull)
        return pulls

    def _decisions(self, pulls: Array) -> Array:
        return pulls.transpose(1, 0, 2) - pulls.transpose(1, 2, 0) + self.biases

    def decisions(self, rows: Matrix) -> Array:
        """[row, c, j]: the duel between c and j, positive where c wins."""
        return self._decisions(self._pulls(rows))

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        size = rows.shape[0]
        scores, noise = np.empty((size, len(self.biases))), np.empty((size, 1))
        for part in batches(size, max(len(self.alphas), self.biases.size), 1 << 19, least=8):
            pulls = self._pulls(rows[part])
            scores[part] = (self._decisions(pulls) + self._no_own_duel).min(axis=2)
            noise[part, 0] = np.abs(pulls).max(axis=(0, 2))
        # Margins are 1, so the first term is far below anything that the solver resolved.
        return scores, 1e-9 + ROUNDING * noise
