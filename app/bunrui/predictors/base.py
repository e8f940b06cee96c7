"""What every fitted model provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args, get_origin

import numpy as np
from scipy import sparse

from bunrui.errors import InputError, not_in_onnx
from bunrui.kernels import parse_kernel
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array, Matrix, is_sparse
from bunrui.numerics.onnx_builder import Value
from bunrui.predictors.shapes import Rows, Sizes, require

ROUNDING = 1e-14
"""The error of a float64 sum, as a share of the sizes of its terms, with room to spare."""


class OnnxScores(NamedTuple):
    values: Value
    noise: float
    """Scores this close are tied."""
    duels: Value | None = None


class Witnesses(NamedTuple):
    """The training rows behind one answer. `field` and `measure` are their names in it."""

    field: str
    rows: Array
    targets: Array
    measure: str
    values: Array


@dataclass(kw_only=True, eq=False)
class Predictor(ABC):
    """Its fields are its stored form, so renaming one changes the artifact format.

    Each array is annotated with its shape, in which "width" is that of the rows it takes and
    "outputs" that of the scores it gives.
    """

    kind: ClassVar[str]

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the multiplications that one row takes."""

    @property
    def is_quick(self) -> bool:
        """Whether its time is sure to follow its cost, so that an event loop may run it."""
        return True

    @property
    def rows_named(self) -> int:
        """How many training rows there must have been for its witnesses."""
        return 0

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

    def assess(
        self, rows: Matrix, first_row: int = 0, roughly: bool = False
    ) -> tuple[Array, Array]:
        """The scores, and the evidence that probabilities are calibrated on.

        `roughly` allows float32's rounding where it changes no label, as validation can.
        """
        scores = self.scores(rows, first_row)
        return scores, scores

    def _snapped(self, scores: Array, noise: Array | float) -> Array:
        # BLAS rounds differently for different batch sizes. Making near-ties exact keeps the label
        # of a row on the boundary from depending on the rows sent with it.
        top = scores.max(axis=1, keepdims=True)
        return np.where(scores >= top - noise, top, scores)

    def centre(self) -> Array | None:
        """The mean of the rows that it holds, which stands in for unknown training rows."""
        return None

    def witnesses(self, row: Matrix, first: int, second: int) -> Witnesses | None:
        return None

    def onnx(self, rows: Value) -> OnnxScores:
        raise not_in_onnx(f"a {self.kind}")

    @classmethod
    def check(cls, state: dict[str, Any], sizes: Sizes) -> None:
        """Of an uploaded state. `sizes` has the "input" kind and "width", and gets "outputs"."""
        cls._check_kernel(state.get("kernel"), sizes["input"])
        for field in fields(cls):
            value, kinds = state[field.name], get_args(field.type)
            if get_origin(field.type) is Literal:
                require(value in kinds, f"its {field.name} is unknown")
            elif hasattr(field.type, "__metadata__") and not (
                value is None and type(None) in get_args(kinds[0])
            ):
                kinds[-1].check(field.name, value, sizes)

    @classmethod
    def _check_kernel(cls, kernel: Any, given: str) -> None:
        takes = "vector" if kernel is None else parse_kernel(kernel).takes
        require(takes == given, "the kernel does not take the model's rows")

    @classmethod
    def _matrices(cls) -> list[str]:
        """The fields that may be sparse, or structured items."""
        return [f.name for f in fields(cls) if any(isinstance(a, Rows) for a in get_args(f.type))]

    def state(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return (
            {"kind": self.kind} | values | {name: pack(values[name]) for name in self._matrices()}
        )

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        values = {name: value for name, value in state.items() if name != "kind"}
        return cls(**values | {name: unpack(values[name]) for name in cls._matrices()})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state(),)


class Additive(Predictor):
    """Its scores are a constant plus a term for each feature, which explains them exactly."""

    @abstractmethod
    def terms(self, rows: Matrix, directions: Array) -> Matrix:
        """Rows × features: each one's part in the product of a row's scores and its direction."""

    @abstractmethod
    def baseline(self, usual: Array) -> tuple[Array, Matrix]:
        """The scores that explanations start from, and their terms as features × classes."""


def cost_of(rows: Matrix) -> int:
    """Of comparing one row with these."""
    return 1000 * rows.shape[0] if isinstance(rows, Items) else 2 * rows.size + 70 * rows.shape[0]


def is_one_product(kernel: dict[str, Any] | None) -> bool:
    return kernel is None or kernel["type"] in ("linear", "polynomial", "rbf", "precomputed")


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
