"""One-vs-one kernel machines that share their support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.onnx_builder import Value
from bunrui.numerics.threads import may_compile, spread
from bunrui.predictors.base import (
    ROUNDING,
    OnnxScores,
    Predictor,
    Witnesses,
    cost_of,
    is_one_product,
)
from bunrui.predictors.onnx_kernels import as_constant, onnx_kernel, require_resolved
from bunrui.predictors.shapes import Floats, Integers, Rows, Sizes, Starts, require

MOST_COUPLED_CLASSES = 30
_ROWS_FOR_FLOAT32 = 128
_SAFETY, _MOST_BLUR = 20, 0.1
_MOST_WITNESSES = 5


def duel_decisions(
    tile: Array, owned: list[slice], alphas: Array, biases: Array
) -> tuple[Array, Array]:
    """[machine, row, c, j], from the kernel between the rows and the vectors that each class owns.

    Several machines' alphas may stand side by side. Also gives the sums that were subtracted.
    """
    pulls = np.empty((len(owned), len(tile), alphas.shape[1]), alphas.dtype)
    for pull, own in zip(pulls, owned, strict=True):
        np.matmul(tile[:, own], alphas[own], out=pull)
    ours = pulls.reshape(len(owned), len(tile), -1, len(owned)).transpose(2, 1, 0, 3)
    return ours - ours.swapaxes(2, 3) + biases, pulls


def worst_duels(decisions: Array) -> Array:
    return (decisions + _no_own_duel(decisions.shape[-1], decisions.dtype)).min(axis=-1)


@lru_cache(16)
def _no_own_duel(classes: int, dtype: np.dtype[Any]) -> Array:
    return np.diag(np.full(classes, np.inf, dtype))


@dataclass(kw_only=True, eq=False)
class Duels(Predictor):
    """Scores a class by its worst duel, which is positive only if it wins them all."""

    kind = "duels"

    kernel: dict[str, Any]
    origin: Annotated[Array | None, Floats("width")]
    vectors: Annotated[Matrix, Rows("vectors")]
    """The support vectors, less the origin, sorted by class."""
    starts: Annotated[Array, Starts(None)]
    """Class c owns vectors[starts[c]:starts[c + 1]]."""
    alphas: Annotated[Array, Floats("vectors", "outputs")]
    """[s, j]: vector s's α in the duel between its own class and class j."""
    biases: Annotated[Array, Floats("outputs", "outputs")]
    """[c, j]: the bias of the duel between c and j, in c's favour."""

    support: Annotated[Array, Integers("vectors")]
    """Each vector's position among the training rows."""

    def __post_init__(self) -> None:
        self._owned = [slice(*span) for span in pairwise(self.starts.tolist())]

    @cached_property
    def _gram(self) -> Gram:
        return parse_kernel(self.kernel).gram(self.vectors)

    @property
    def cost(self) -> int:
        return cost_of(self.vectors) + self.alphas.size + 4 * self.biases.size

    @property
    def is_quick(self) -> bool:
        return is_one_product(self.kernel)

    @property
    def rows_named(self) -> int:
        return int(self.support.max()) + 1

    def _duels(self, rows: Matrix, gram: Gram, alphas: Array) -> tuple[Array, Array | float]:
        """[row, c, j], and the size of each row's largest term."""
        rows = rows if self.origin is None else dense(rows) - self.origin
        if len(self.biases) == 2 and alphas.dtype == np.float32:
            second_wins = gram.weighted(rows, alphas[:, 0] - alphas[:, 1])
            return second_wins[:, None, None] * np.array([[0, -1], [1, 0]]) + self.biases, 0.0
        decisions, pulls = duel_decisions(gram.against(rows), self._owned, alphas, self.biases)
        return decisions[0], np.abs(pulls).max(axis=(0, 2))

    def _class_scores(self, decisions: Array) -> Array:
        return worst_duels(decisions)

    def decisions(self, rows: Matrix) -> Array:
        """[row, c, j]: the duel between c and j, positive where c wins."""
        return self._duels(rows, self._gram, self.alphas)[0]

    def centre(self) -> Array:
        return self.vectors.mean(axis=0) + (0 if self.origin is None else self.origin)

    def witnesses(self, row: Matrix, first: int, second: int) -> Witnesses:
        """The vectors with the largest terms in this duel, in the first class's favour."""
        owners = np.repeat(np.arange(len(self.biases)), np.diff(self.starts))
        ours, theirs = self.alphas[:, second] * (owners == first), self.alphas[:, first]
        values = self._gram.against(row if self.origin is None else dense(row) - self.origin)[0]
        pulls = values * (ours - theirs * (owners == second))
        top = np.argsort(-np.abs(pulls))[: min(_MOST_WITNESSES, np.count_nonzero(pulls))]
        return Witnesses("support_vectors", self.support[top], owners[top], "value", pulls[top])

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
            scores[part] = self._class_scores(decisions)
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

    def onnx(self, rows: Value) -> OnnxScores:
        tile, level = onnx_kernel(self.kernel, rows.less(self.origin), as_constant(self.vectors))
        levels = np.full((1, len(self.alphas)), level)
        biases = duel_decisions(levels, self._owned, self.alphas, self.biases)[0][0, 0]
        if rows.graph.is_single:
            some = self._gram.against(self.vectors[:: 1 + len(self.alphas) // 48])
            decisions = duel_decisions(some, self._owned, self.alphas, self.biases)[0][0]
            require_resolved(some - level, self.alphas, decisions)
        owned = (tile.columns(own.start, own.stop) @ self.alphas[own] for own in self._owned)
        pulls = rows.graph.join([own.then("Unsqueeze", [1]) for own in owned])
        duels = pulls - pulls.then("Transpose", perm=[0, 2, 1]) + biases
        no_own_duel = rows.graph.far * np.eye(len(self.biases))
        return OnnxScores((duels + no_own_duel).min(2, keep=False), 1e-9, duels)

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        super().check(state, sizes)
        ends = state["starts"][sizes["outputs"] :].tolist()
        require(ends == [sizes["vectors"]], "the classes do not own all the vectors")
