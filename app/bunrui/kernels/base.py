"""What every kernel provides."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import Array, Matrix
from bunrui.schemas.fields import CLOSED


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """Frozen, so one default instance can be shared by every learner."""

    __pydantic_config__: ClassVar = CLOSED

    type: str

    def __call__(self, x: Any, y: Any) -> Array:
        """The kernel between each row of `x` and each of `y`, which sets any defaults."""
        rows = np.asarray(y, float)
        return self.resolved(rows).gram(rows).against(np.asarray(x, float))

    @abstractmethod
    def gram(self, rows: Matrix) -> Gram:
        """This kernel, already resolved, bound to `rows`."""

    def resolved(self, rows: Matrix) -> Self:
        """A copy in which the defaults that depend on the training rows have their values."""
        return self

    def origin(self, rows: Matrix) -> Array | None:
        """A point that a method with a bias should subtract first, to keep its precision."""
        return None

    def describe(self) -> dict[str, Any]:
        return asdict(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Lets scikit-learn list and search `kernel__gamma` and its like."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "type"}
