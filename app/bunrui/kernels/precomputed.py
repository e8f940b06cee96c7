"""A kernel whose values the caller has worked out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.kernels.base import Kernel
from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import Array, Matrix, dense
from bunrui.numerics.threads import factorising
from bunrui.schemas.fields import Count

_ROUNDED = 1e-6  # as from float32, or from text with six or seven digits


@dataclass(frozen=True, kw_only=True)
class Precomputed(Kernel):
    """Each row holds its kernel values with every training row, in their order."""

    _takes = "gram"

    type: Literal["precomputed"] = "precomputed"
    size: Annotated[Count | None, Field(description="Found by the fit: the training rows.")] = None

    def resolved(self, rows: Matrix, seed: int) -> Self:
        return replace(self, size=rows.shape[1])

    def training_rows(self, rows: Matrix, positions: Array | None) -> Array:
        """Each gets one more cell, which says which column is its own."""
        rows = dense(rows)
        if positions is None:
            check_square(*rows.shape)
            positions = np.arange(len(rows))
        _check_gram(rows[:, positions])
        return np.column_stack([rows, positions])

    def gram(self, rows: Array) -> Gram:
        return _GivenGram(rows)

    def diagonal(self, rows: Matrix) -> Array:
        return rows[np.arange(len(rows)), rows[:, -1].astype(np.intp)]

    def distances_to(self, rows: Array) -> Callable[[Matrix], Array]:
        """A new row's k(x, x) is not given, and ranks nothing. Take the least that is plausible."""
        gram, theirs = self.gram(rows), self.diagonal(rows)

        def distances(queries: Matrix) -> Array:
            values = gram.against(queries)
            least = (values**2 / np.where(theirs > 0, theirs, 1)).max(axis=1, keepdims=True)
            return np.maximum(np.maximum(least, theirs.min()) - 2 * values + theirs, 0)

        return distances


def check_square(size: int, width: int) -> None:
    if size != width:
        raise InputError(
            f"A precomputed kernel needs a square matrix, and this one is {size:,} × {width:,}.",
            code="wrong_width",
        )


def _check_gram(matrix: Array) -> None:
    slack = _ROUNDED * max(np.abs(matrix).max(), np.finfo(float).tiny)
    if (np.abs(matrix - matrix.T) > 10 * slack).any():
        raise InputError("The precomputed matrix is not symmetric.", code="not_a_kernel")
    try:
        with factorising(len(matrix)):
            np.linalg.cholesky(matrix + np.eye(len(matrix)) * slack * np.sqrt(len(matrix)))
    except np.linalg.LinAlgError:
        detail = "The precomputed matrix is not positive semidefinite."
        raise InputError(detail, code="not_a_kernel") from None


class _GivenGram(Gram):
    def __init__(self, rows: Array) -> None:
        self.rows, self.own, self.size = rows, rows[:, -1].astype(np.intp), len(rows)

    def against(self, queries: Matrix) -> Array:
        return dense(queries)[:, self.own]

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        return lambda rows: self.rows[np.ix_(rows, self.own[columns])]
