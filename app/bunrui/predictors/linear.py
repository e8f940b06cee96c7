"""Linear functions: one or several a class, or one an output."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import numpy as np
from scipy import sparse

from bunrui.numerics.arrays import Array, Matrix, batches, is_sparse
from bunrui.numerics.onnx_builder import Value
from bunrui.predictors.base import ROUNDING, Additive, OnnxScores, Predictor
from bunrui.predictors.shapes import Floats, Starts


@dataclass(kw_only=True, eq=False)
class _Affine(Predictor):
    """(x − origin) · weights + biases."""

    weights: Annotated[Array, Floats("width", "outputs")]
    biases: Annotated[Array, Floats("outputs")]
    origin: Annotated[Array | None, Floats("width")] = None

    def __post_init__(self) -> None:
        self._largest_weights = np.abs(self.weights).max(axis=1, keepdims=True)
        self._largest_bias = np.abs(self.biases).max()

    @property
    def cost(self) -> int:
        return self.weights.size

    def onnx(self, rows: Value) -> OnnxScores:
        return OnnxScores(rows.less(self.origin).affine(self.weights, self.biases), 1e-13)

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        biases = self.biases
        if self.origin is not None and is_sparse(rows):
            biases = biases - self.origin @ self.weights
        elif self.origin is not None:
            rows = rows - self.origin
        noise = ROUNDING * (abs(rows) @ self._largest_weights + self._largest_bias)
        return rows @ self.weights + biases, noise


@dataclass(kw_only=True, eq=False)
class LinearScores(_Affine, Additive):
    kind = "linear"

    def terms(self, rows: Matrix, directions: Array) -> Matrix:
        if not is_sparse(rows):
            return rows * (directions @ self.weights.T)
        terms, owners = rows.data.copy(), np.arange(len(directions)).repeat(np.diff(rows.indptr))
        for part in batches(len(terms), len(self.biases)):
            terms[part] *= np.vecdot(self.weights[rows.indices[part]], directions[owners[part]])
        return sparse.csr_array((terms, rows.indices.copy(), rows.indptr), shape=rows.shape)

    def baseline(self, usual: Array) -> tuple[Array, Matrix]:
        return self.values(usual[None])[0], usual[:, None] * self.weights


def linear_map(centre: Array, axes: Array) -> LinearScores:
    return LinearScores(
        weights=np.ascontiguousarray(axes), biases=np.zeros(axes.shape[1]), origin=centre
    )


@dataclass(kw_only=True, eq=False)
class PiecewiseScores(_Affine):
    """A class scores the largest of its linear functions."""

    kind = "piecewise"

    weights: Annotated[Array, Floats("width", "pieces")]
    biases: Annotated[Array, Floats("pieces")]
    starts: Annotated[Array, Starts("outputs", below="pieces")]
    """Each class's first column of `weights`."""

    def onnx(self, rows: Value) -> OnnxScores:
        pieces, spans = (
            super().onnx(rows).values,
            pairwise([*self.starts.tolist(), len(self.biases)]),
        )
        return OnnxScores(rows.graph.join([pieces.columns(*span).max() for span in spans]), 1e-13)

    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array]:
        scores, noise = np.empty((rows.shape[0], len(self.starts))), np.empty((rows.shape[0], 1))
        for part in batches(len(scores), len(self.biases)):
            pieces, noise[part] = super()._raw_scores(rows[part])
            scores[part] = np.maximum.reduceat(pieces, self.starts, axis=1)
        return scores, noise
