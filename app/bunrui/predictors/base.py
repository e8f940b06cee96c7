"""What every fitted model provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix, pack, unpack

ROUNDING = 1e-14
"""The error of a float64 sum, as a share of the sizes of its terms, with room to spare."""


@dataclass(kw_only=True, eq=False)
class Predictor(ABC):
    """Its fields are its stored form, so renaming one changes the artifact format."""

    kind: ClassVar[str]
    matrices: ClassVar[tuple[str, ...]] = ()
    """The fields that may be sparse."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the multiplications that one row takes."""

    @abstractmethod
    def _raw_scores(self, rows: Matrix) -> tuple[Array, Array | float]:
        """Rows × classes, and how far rounding may have moved each row's scores."""

    def scores(self, rows: Matrix, first_row: int = 0) -> Array:
        """Rows × classes. The label is the first class with the largest score."""
        with np.errstate(over="ignore", invalid="ignore"):
            scores, noise = self._raw_scores(rows)
        if not np.isfinite(scores).all():
            row = first_row + np.flatnonzero(~np.isfinite(scores).all(axis=1))[0]
            raise InputError(
                f"Row {row + 1} holds values so large that its scores overflow.", code="overflow"
            )
        # BLAS rounds differently for different batch sizes. Making near-ties exact keeps the label
        # of a row on the boundary from depending on the rows sent with it.
        top = scores.max(axis=1, keepdims=True)
        return np.where(scores >= top - noise, top, scores)

    def state(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {"kind": self.kind, **values, **{name: pack(values[name]) for name in self.matrices}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        values = {name: value for name, value in state.items() if name != "kind"}
        return cls(**values | {name: unpack(values[name]) for name in cls.matrices})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self.state(),)
