"""One-vs-one kernel machines that share their support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.threads import may_compile, spread
from bunrui.predictors.base import ROUNDING, Predictor, cost_of

MOST_COUPLED_CLASSES = 30
_ROWS_FOR_FLOAT32 = 128
_SAFETY, _MOST_BLUR = 20, 0.1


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

    support: Array
    """Each vector's position among the training rows."""

    def __post_init__(self) -> None:
        self._owned = [slice(*span) for span in pairwise(self.starts.tolist())]
        self._no_own_duel = np.diag(np.full(len(self.biases), np.inf))

    @cached_property
    def _gram(self) -> Gram:
        return parse_kernel(self.kernel).gram(self.vectors)

    @property
    def cost(self) -> int:
        return cost_of(self.vectors, self.kernel) + self.alphas.size + 4 * self.biases.size

    def _duels(self, rows: Matrix, gram: Gram, alphas: Array) -> tuple[Array, Array | float]:
        """[row, c, j], and the size of each row's largest term."""
        rows = rows if self.origin is None else dense(rows) - self.origin
        if len(self.biases) == 2 and alphas.dtype == np.float32:
            second_wins = gram.weighted(rows, alphas[:, 0] - alphas[:, 1])
            return second_wins[:, None, None] * np.array([[0, -1], [1, 0]]) + self.biases, 0.0
        tile = gram.against(rows)
        pulls = np.empty((len(self._owned), len(tile), len(self._owned)), alphas.dtype)
        for pull, owned in zip(pulls, self._owned, strict=True):
            np.matmul(tile[:, owned], alphas[owned], out=pull)
        decisions = pulls.transpose(1, 0, 2) - pulls.transpose(1, 2, 0) + self.biases
        return decisions, np.abs(pulls).max(axis=(0, 2))

    def decisions(self, rows: Matrix) -> Array:
        """[row, c, j]: the duel between c and j, positive where c wins."""
        return self._duels(rows, self._gram, self.alphas)[0]

    def pulls_in_duel(self, row: Matrix, first: int, second: int) -> tuple[Array, Array]:
        """Each vector's term in one row's duel, in the first class's favour, and its class."""
        owners = np.repeat(np.arange(len(self.biases)), np.diff(self.starts))
        weights = self.alphas[:, second] * (owners == first) - self.alphas[:, first] * (
            owners == second
        )
        return self._gram.against(row if self.origin is None else dense(row) - self.origin)[
            0
        ] * weights, owners

    def best(self, rows: Matrix, first_row: int = 0) -> Array:
        return self._checked_scores(rows, first_row, None, roughly=True).argmax(axis=1)

    def assess(self, rows: Matrix, first_row: int = 0) -> tuple[Array, Array]:
        """Exact when serving, where a threshold may hang on it; validation can do with float32."""
        classes, duels = len(self.biases), None
        if 2 < classes <= MOST_COUPLED_CLASSES:
            duels = np.empty((rows.shape[0], classes, classes), np.float32)
        scores = self._checked_scores(rows, first_row, duels, roughly=may_compile())
        return scores, scores if duels is None else duels.clip(-1e30, 1e30, out=duels)

    def _checked_scores(
        self, rows: Matrix, first_row: int, duels: Array | None, roughly: bool
    ) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            scores, noise = self._raw_scores(rows, duels, roughly)
        return (
            self._snapped(scores, noise)
            if np.isfinite(scores).all()
            else self.scores(rows, first_row)
        )

    @cached_property
    def _rough(self) -> tuple[Gram, Array, float] | None:
        """The kernel and the alphas in float32, and a bound on the error that this brings."""
        rough = self._gram.rough() if self.kernel["type"] == "rbf" else None
        if rough is None:
            return None
        # Support vectors are where the terms are largest, so a sample of them shows the error.
        sample, alphas = self.vectors[:: 1 + len(self.alphas) // 48], self.alphas.astype(np.float32)
        error = np.abs(self._duels(sample, rough, alphas)[0] - self.decisions(sample))
        bound = _SAFETY * float(error.max()) + 1e-6
        return (rough, alphas, bound) if bound < _MOST_BLUR else None

    def _raw_scores(
        self, rows: Matrix, duels: Array | None = None, roughly: bool = False
    ) -> tuple[Array, Array]:
        size = rows.shape[0]
        scores, noise = np.empty((size, len(self.biases))), np.empty((size, 1))
        rough = self._rough if roughly and size >= _ROWS_FOR_FLOAT32 else None

        def fill(part: slice | Array, gram: Gram, alphas: Array) -> None:
            decisions, noise[part, 0] = self._duels(rows[part], gram, alphas)
            scores[part] = (decisions + self._no_own_duel).min(axis=2)
            if duels is not None:
                duels[part] = decisions

        def parts(length: int) -> Iterator[slice]:
            width = max(len(self.alphas), self.biases.size)
            return batches(length, width, 1 << 18, least=min(32 + self.vectors.shape[1] // 2, 384))

        gram, alphas, error = rough or (self._gram, self.alphas, 0.0)
        tiled = rough is not None and len(self.biases) == 2
        spread(
            lambda part: fill(part, gram, alphas), batches(size, 1, 256) if tiled else parts(size)
        )
        if rough is not None:
            ordered = np.sort(
                scores, axis=1
            )  # rows whose label float32 could change are done again
            again = np.flatnonzero(~(ordered[:, -1] - ordered[:, -2] > 2 * error))
            spread(lambda part: fill(again[part], self._gram, self.alphas), parts(len(again)))
        # Margins are 1, so the first term is far below anything that the solver resolved.
        return scores, 1e-9 + ROUNDING * noise
