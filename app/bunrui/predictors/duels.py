"""One-vs-one kernel machines that share their support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from bunrui.errors import InputError
from bunrui.kernels import parse_kernel
from bunrui.kernels.gram import Gram, sums_by_owner
from bunrui.numerics.arrays import Array, Matrix, batches, dense
from bunrui.numerics.onnx_builder import Value
from bunrui.numerics.threads import spread
from bunrui.predictors.base import (
    ROUNDING,
    OnnxScores,
    Predictor,
    Witnesses,
    cost_of,
    is_one_product,
)
from bunrui.predictors.onnx_kernels import as_constant, onnx_kernel, require_resolved
from bunrui.predictors.rough_duels import RoughDuels
from bunrui.predictors.shapes import Floats, Integers, Rows, Sizes, Starts, require

MOST_COUPLED_CLASSES = 30
_ROWS_TO_ESTIMATE = 128
_MOST_WITNESSES = 5


def duel_decisions(
    tile: Array, owned: list[slice], alphas: Array, biases: Array
) -> tuple[Array, Array]:
    """[machine, row, c, j], from the kernel between the rows and the vectors that each class owns.

    Several machines' alphas may stand side by side. Also gives the sums that were subtracted.
    """
    pulls = sums_by_owner(tile, owned, alphas)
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

    def _duels(self, rows: Matrix) -> tuple[Array, Array]:
        """[row, c, j], and the size of each row's largest term."""
        tile = self._gram.against(rows if self.origin is None else dense(rows) - self.origin)
        decisions, pulls = duel_decisions(tile, self._owned, self.alphas, self.biases)
        return decisions[0], np.abs(pulls).max(axis=(0, 2))

    def _class_scores(self, decisions: Array) -> Array:
        return worst_duels(decisions)

    def decisions(self, rows: Matrix) -> Array:
        """[row, c, j]: the duel between c and j, positive where c wins."""
        return self._duels(rows)[0]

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
        if (rough := self._rough) is None:
            return super().best(rows, first_row)
        if rows.shape[0] <= rough.rows_at_once:
            labels, unsure = rough.winners(rough.pulls(rows))
        else:
            parts = batches(rows.shape[0], 1, rough.rows_at_once)
            found = spread(lambda part: rough.winners(rough.pulls(rows[part]))[0], parts)
            labels, unsure = np.concatenate(found), True
        if unsure and len(again := np.flatnonzero(labels < 0)):
            try:
                labels[again] = super().best(rows[again])
            except InputError:  # which must name the row by its place among them all
                return super().best(rows, first_row)
        return labels

    def assess(
        self, rows: Matrix, first_row: int = 0, roughly: bool = False
    ) -> tuple[Array, Array]:
        classes, duels = len(self.biases), None
        if 2 < classes <= MOST_COUPLED_CLASSES:
            duels = np.empty((rows.shape[0], classes, classes), np.float32)
        rough = self._rough if roughly and rows.shape[0] >= _ROWS_TO_ESTIMATE else None
        with np.errstate(over="ignore", invalid="ignore"):
            scores, noise = self._raw_scores(rows, duels, rough)
        finite = np.isfinite(scores).all()
        scores = self._snapped(scores, noise) if finite else self.scores(rows, first_row)
        return scores, scores if duels is None else duels.clip(-1e30, 1e30, out=duels)

    @cached_property
    def _rough(self) -> RoughDuels | None:
        is_plain = self.kernel["type"] == "rbf" and self.origin is None
        if not is_plain or (gram := self._gram.rough()) is None:
            return None
        rough = RoughDuels(gram, self.vectors, self.starts, self.alphas, self.biases)
        return rough if rough.measure_error(self.decisions) else None

    def _raw_scores(
        self, rows: Matrix, duels: Array | None = None, rough: RoughDuels | None = None
    ) -> tuple[Array, Array]:
        size = rows.shape[0]
        scores, noise = np.empty((size, len(self.biases))), np.zeros((size, 1))

        def keep(part: slice | Array, decisions: Array) -> None:
            scores[part] = self._class_scores(decisions)
            if duels is not None:
                duels[part] = decisions

        def exactly(part: slice | Array) -> None:
            decisions, noise[part, 0] = self._duels(rows[part])
            keep(part, decisions)

        def parts(length: int) -> Iterator[slice]:
            width = max(len(self.alphas), self.biases.size)
            return batches(length, width, 1 << 18, least=min(32 + self.vectors.shape[1] // 2, 384))

        def estimate(part: slice) -> Array:
            assert rough is not None
            keep(part, rough.decisions(pulls := rough.pulls(rows[part])))
            return rough.winners(pulls)[0]

        if rough is None:
            spread(exactly, parts(size))
        else:
            labels = np.concatenate(spread(estimate, batches(size, 1, rough.rows_at_once)))
            again = np.flatnonzero(labels < 0)
            spread(lambda part: exactly(again[part]), parts(len(again)))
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
