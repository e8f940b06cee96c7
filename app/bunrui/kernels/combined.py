"""Sums and products of kernels that take the same rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from bunrui.kernels.base import Kernel
from bunrui.kernels.gram import Gram
from bunrui.numerics.arrays import Array, Matrix
from bunrui.schemas.rows import InputKind

_MAX_DEPTH = 4


def _parsed(description: Any) -> Kernel:
    from bunrui.kernels.catalogue import parse_kernel  # which lists these kernels too

    return parse_kernel(description)


def _depth(kernel: Kernel) -> int:
    return 1 + max(map(_depth, kernel.kernels)) if isinstance(kernel, _Combined) else 0


def _compatible(kernels: list[Kernel]) -> list[Kernel]:
    kinds = {kernel.takes for kernel in kernels}
    if len(kinds - {"vector"} if "presence" in kinds else kinds) > 1 or "gram" in kinds:
        raise ValueError("the kernels must all take the same kind of row, and none be precomputed")
    if max(map(_depth, kernels)) >= _MAX_DEPTH:
        raise ValueError(f"sums and products may be nested {_MAX_DEPTH} deep")
    return kernels


@dataclass(frozen=True, kw_only=True)
class _Combined(Kernel):
    _join: ClassVar[np.ufunc]

    kernels: Annotated[
        list[Annotated[Any, BeforeValidator(_parsed)]],
        Field(min_length=1, max_length=10, description="Kernels that take the same rows."),
        AfterValidator(_compatible),
    ]

    @property
    def takes(self) -> InputKind:
        return min(kernel.takes for kernel in self.kernels)  # presence, if any part needs that

    def resolved(self, rows: Matrix, seed: int) -> Self:
        return replace(self, kernels=[kernel.resolved(rows, seed) for kernel in self.kernels])

    def training_rows(self, rows: Matrix, positions: Array | None) -> Matrix:
        for kernel in self.kernels:
            kernel.training_rows(rows, positions)
        return rows

    def for_columns(self, names: Sequence[str]) -> Self:
        return replace(self, kernels=[kernel.for_columns(names) for kernel in self.kernels])

    def gram(self, rows: Matrix) -> Gram:
        return _JoinedGram([kernel.gram(rows) for kernel in self.kernels], self._join)

    def diagonal(self, rows: Matrix) -> Array:
        return reduce(self._join, (kernel.diagonal(rows) for kernel in self.kernels))


@dataclass(frozen=True, kw_only=True)
class Sum(_Combined):
    """The sum of kernels: their features side by side."""

    _join = np.add

    type: Literal["sum"] = "sum"

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        parts = [kernel.distances_to(rows) for kernel in self.kernels]
        return lambda queries: reduce(np.add, (part(queries) for part in parts))


@dataclass(frozen=True, kw_only=True)
class Product(_Combined):
    """The product of kernels: rows are alike only if every one finds them so."""

    _join = np.multiply

    type: Literal["product"] = "product"

    def distances_to(self, rows: Matrix) -> Callable[[Matrix], Array]:
        """Built from the parts' distances, so that nothing large cancels."""
        parts = [(k, k.diagonal(rows), k.distances_to(rows)) for k in self.kernels]

        def distances(queries: Matrix) -> Array:
            x, y, total = np.ones((1, 1)), np.ones(1), np.zeros(1)
            for kernel, v, distances_of in parts:
                u, own = kernel.diagonal(queries)[:, None], distances_of(queries)
                total = ((x - y) * (u - v) + total * (u + v - own) + own * (x + y)) / 2
                x, y = x * u, y * v
            return np.maximum(total, 0)

        return distances


class _JoinedGram(Gram):
    def __init__(self, parts: list[Gram], join: np.ufunc) -> None:
        self.parts, self.join, self.size = parts, join, parts[0].size
        self.tile_cells = min(part.tile_cells for part in parts)

    def against(self, queries: Matrix) -> Array:
        return reduce(self.join, (part.against(queries) for part in self.parts))

    def columns(self, columns: Array) -> Callable[[Array], Array]:
        tiles = [part.columns(columns) for part in self.parts]
        return lambda rows: reduce(self.join, (tile_of(rows) for tile_of in tiles))
