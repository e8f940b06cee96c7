"""What a stored array must be. An uploaded one is checked against this before any is used."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Sizes: TypeAlias = dict[str, Any]
"""Named lengths. The first array that has one sets it, and the others must agree."""
Length: TypeAlias = str | int | None
"""A name, a number, or None for any."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


class Shaped:
    def __init__(self, *lengths: Length, kinds: str = "fi") -> None:
        self.lengths, self.kinds = lengths, kinds

    def check(self, name: str, array: Any, sizes: Sizes) -> None:
        typed = isinstance(array, np.ndarray) and array.dtype.kind in self.kinds
        require(typed, f"{name} has a wrong type")
        fits = array.ndim == len(self.lengths) and all(
            (sizes.setdefault(wanted, length) if isinstance(wanted, str) else wanted)
            in (None, length)
            for wanted, length in zip(self.lengths, array.shape, strict=True)
        )
        require(fits, f"{name} has the shape {array.shape}, which does not fit the rest")


class Floats(Shaped):
    def __init__(self, *lengths: Length, gaps: bool = False) -> None:
        super().__init__(*lengths)
        self.gaps = gaps

    def check(self, name: str, array: Any, sizes: Sizes) -> None:
        super().check(name, array, sizes)
        require(
            not (np.isinf(array) if self.gaps else ~np.isfinite(array)).any(),
            f"{name} is not finite",
        )


class Integers(Shaped):
    def __init__(self, *lengths: Length, least: int = 0, below: str | int = 2**62) -> None:
        super().__init__(*lengths)
        self.least, self.below = least, below

    def check(self, name: str, array: Any, sizes: Sizes) -> None:
        super().check(name, array, sizes)
        require(array.dtype.kind == "i" or not array.size, f"{name} has a wrong type")
        below = sizes[self.below] if isinstance(self.below, str) else self.below
        require(((self.least <= array) & (array < below)).all(), f"{name} is out of range")


class Starts(Integers):
    """Where each of some runs begins."""

    def check(self, name: str, array: Any, sizes: Sizes) -> None:
        super().check(name, array, sizes)
        require(array[0] == 0 and (np.diff(array) >= 0).all(), f"{name} is out of order")


@dataclass
class Rows:
    """Dense or sparse rows of the "width", or structured items if that is None."""

    length: str
    gaps: bool = False

    def check(self, name: str, packed: Any, sizes: Sizes) -> None:
        if sizes["width"] is None:
            require(isinstance(packed, list), f"{name} is not a list of items")
            sizes[self.length] = len(packed)
        elif isinstance(packed, dict):
            Floats(None).check(name, packed["data"], sizes)
            sizes[self.length], stored = len(packed["indptr"]) - 1, len(packed["data"])
            shape = sizes[self.length], sizes["width"]
            require(tuple(packed["shape"]) == shape, f"{name} has a wrong shape")
            Starts(None, below=stored + 1).check(name, packed["indptr"], sizes)
            Integers(stored, below="width").check(name, packed["indices"], sizes)
        else:
            Floats(self.length, "width", gaps=self.gaps).check(name, packed, sizes)


def check_arrays(state: dict[str, Any], sizes: Sizes, **shapes: Shaped | Rows) -> None:
    for name, shape in shapes.items():
        shape.check(name, state[name], sizes)
