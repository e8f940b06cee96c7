"""What every kernel provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from bunrui.kernels.gram import Gram
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array, Matrix
from bunrui.numerics.neighbours import NeighbourSearch, TileSearch
from bunrui.schemas.fields import CLOSED
from bunrui.schemas.rows import STRUCTURES, InputKind


@dataclass(frozen=True, kw_only=True)
class Kernel(ABC):
    """Frozen, so one default instance can be shared by every learner."""

    __pydantic_config__: ClassVar = CLOSED
    _takes: ClassVar[InputKind] = "vector"

    type: str

    @property
    def takes(self) -> InputKind:
        return self._takes

    def __call__(self, x: Any, y: Any) -> Array:
        """The kernel between each row of `x` and each of `y`, which sets any defaults."""
        convert = Items if self.takes in STRUCTURES else lambda rows: np.asarray(rows, float)
        kernel, rows = self.fitted(convert(y))
        return kernel.gram(rows).against(convert(x))

    def fitted(
        self, rows: Matrix, positions: Array | None = None, seed: int = 0
    ) -> tuple[Self, Matrix]:
        """This kernel resolved on training rows, and those rows as its `gram` takes them."""
        kernel = self.resolved(rows, seed)
        return kernel, kernel.training_rows(rows, positions)

    def resolved(self, rows: Matrix, seed: int) -> Self:
        """A copy in which the defaults that depend on the training rows have their values."""
        return self

    def training_rows(self, rows: Matrix, positions: Array | None) -> Matrix:
        """`positions` are the rows' places in the whole table, if they are only a part of it."""
        return rows

    def for_columns(self, names: Sequence[str]) -> Self:
        """A copy that knows the names of the table's columns."""
        return self

    @abstractmethod
    def gram(self, rows: Matrix) -> Gram:
        """This kernel, already resolved, bound to `rows`."""

    @abstractmethod
    def diagonal(self, rows: Matrix) -> Array:
        """k(x, x) for each row."""

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        """A function from queries to k(x, x) − 2k(x, y) + k(y, y), for each y of `rows`."""
        gram, theirs = self.gram(rows), self.diagonal(rows)

        def distances(queries: Matrix) -> Array:
            sizes = self.diagonal(queries)[:, None] + theirs
            squared = sizes - 2 * gram.against(queries)
            return np.where(squared <= 1e-13 * sizes, 0.0, squared)

        return distances

    def search(self, rows: Matrix) -> NeighbourSearch:
        """Finds neighbours by their distance in this kernel's feature space."""
        squared = self.distances_to(rows)
        return TileSearch(rows.shape[0], lambda queries: np.sqrt(squared(queries)))

    def origin(self, rows: Matrix) -> Array | None:
        """A point that a method with a bias should subtract first, to keep its precision."""
        return None

    def describe(self) -> dict[str, Any]:
        return asdict(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Lets scikit-learn list and search `kernel__gamma` and its like."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "type"}
