"""Checks on one uploaded array. Each raises a ValueError that names it."""

from typing import Any

import numpy as np

ANY = -1
FAR = 2**62


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def check_shaped(name: str, array: Any, kinds: str, shape: tuple[int, ...]) -> None:
    require(isinstance(array, np.ndarray) and array.dtype.kind in kinds, f"{name} has a wrong type")
    fits = array.ndim == len(shape) and all(
        wanted in (ANY, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the shape {array.shape}, which does not fit the rest")


def check_floats(name: str, array: Any, *shape: int, gaps: bool = False) -> None:
    check_shaped(name, array, "fi", shape)
    require(not (np.isinf(array) if gaps else ~np.isfinite(array)).any(), f"{name} is not finite")


def check_integers(name: str, array: Any, low: int, high: int, *shape: int) -> None:
    """From `low` up to, but without, `high`."""
    check_shaped(name, array, "i" if np.size(array) else "if", shape)
    require(((low <= array) & (array < high)).all(), f"{name} is out of range")


def check_starts(name: str, array: Any, length: int, total: int) -> None:
    check_integers(name, array, 0, total + 1, length)
    require(array[0] == 0 and (np.diff(array) >= 0).all(), f"{name} is out of order")


def check_rows(name: str, packed: Any, width: int | None, gaps: bool = False) -> int:
    """Dense, sparse, or with no width, structured items. Returns how many there are."""
    if width is None:
        require(isinstance(packed, list), f"{name} is not a list of items")
        return len(packed)
    if isinstance(packed, dict):
        check_floats(name, packed["data"], ANY)
        size, stored = len(packed["indptr"]) - 1, len(packed["data"])
        require(tuple(packed["shape"]) == (size, width), f"{name} has a wrong shape")
        check_starts(name, packed["indptr"], size + 1, stored)
        check_integers(name, packed["indices"], 0, width, stored)
        return size
    check_floats(name, packed, ANY, width, gaps=gaps)
    return len(packed)
