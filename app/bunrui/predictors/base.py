"""What every fitted model provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from bunrui.errors import InputError
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array, Matrix, is_sparse

SLOW = 1 << 40
"""The cost of work that is never to be done on an event loop."""

ROUNDING = 1e-14
"""The error of a float64 sum, as a share of the sizes of its terms, with room to spare."""


@dataclass(kw_only=True, eq=False)
class Predictor(ABC):
    """Its fields are its stored form, so renaming one changes the artifact format."""

    kind: ClassVar[str]
    matrices: ClassVar[tuple[str, ...]] = ()
    """The fields that may be sparse, or structured items."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the multiplications that one row takes."""

    @abstractmethod
    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array | float]:
        """Rows × classes, and how far rounding may have moved each row's scores."""

    def _finite_scores(self, rows: Matrix, first_row: int) -> tuple[Array, Array | float]:
        with np.errstate(over="ignore", invalid="ignore"):
            scores, noise = self._raw_scores(rows)
        if not np.isfinite(scores).all():
            row = first_row + np.flatnonzero(~np.isfinite(scores).all(axis=1))[0]
            raise InputError(
                f"Row {row + 1} holds values so large that its scores overflow.", code="overflow"
            )
        return scores, noise

    def values(self, rows: Matrix, first_row: int = 0) -> Array:
        """Rows × outputs, for a projection."""
        return self._finite_scores(rows, first_row)[0]

    def scores(self, rows: Matrix, first_row: int = 0) -> Array:
        """Rows × classes. The label is the first class with the largest score."""
        return self._snapped(*self._finite_scores(rows, first_row))

    def best(self, rows: Matrix, first_row: int = 0) -> Array:
        """Each row's class, which may be quicker to find than its exact scores."""
        return self.scores(rows, first_row).argmax(axis=1)

    def assess(self, rows: Matrix, first_row: int = 0) -> tuple[Array, Array]:
        """The scores, and the evidence that probabilities are calibrated on."""
        scores = self.scores(rows, first_row)
        return scores, scores

    @property
    def effort(self) -> float:
        """Like `cost`, but for comparing and not for keeping off an event loop."""
        stored = [getattr(self, name) for name in self.matrices]
        sizes = (
            1000 * m.shape[0] if isinstance(m, Items) else m.size + 50 * m.shape[0] for m in stored
        )
        return self.cost % SLOW + sum(sizes)

    def _snapped(self, scores: Array, noise: Array | float) -> Array:
        # BLAS rounds differently for different batch sizes. Making near-ties exact keeps the label
        # of a row on the boundary from depending on the rows sent with it.
        top = scores.max(axis=1, keepdims=True)
        return np.where(scores >= top - noise, top, scores)

    def state(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            "kind": self.kind,
            **values,
            **{name: pack(values[name]) for name in self.matrices},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        values = {name: value for name, value in state.items() if name != "kind"}
        return cls(**values | {name: unpack(values[name]) for name in cls.matrices})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state(),)


def cost_of(rows: Matrix, kernel: dict[str, Any] | None) -> int:
    """Comparing one row with these. Only a single matrix product is sure to be quick."""
    quick = kernel is None or kernel["type"] in ("linear", "polynomial", "rbf", "precomputed")
    return rows.size + 20 * rows.shape[0] if quick else SLOW


def pack(rows: Matrix) -> Any:
    """Rows as plain values, so that storing them pickles no class."""
    if isinstance(rows, Items):
        return rows.given()
    if not is_sparse(rows):
        return rows
    return {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}


def unpack(packed: Any) -> Matrix:
    if isinstance(packed, list):
        return Items(packed)
    if not isinstance(packed, dict):
        return packed
    parts = (packed["data"], packed["indices"], packed["indptr"])
    return sparse.csr_array(parts, shape=packed["shape"])
