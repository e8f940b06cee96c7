"""Structured rows: sequences, trees, nodes or graphs, as JSON values."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np
import orjson

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, Matrix
from bunrui.numerics.hashing import bytes_hash, row_hashes
from bunrui.schemas.json_text import json_bytes

Value = TypeVar("Value")


class ItemError(Exception):
    """Finishes the sentence "Row 3 …" about one item."""

    def __init__(self, complaint: str, code: str = "malformed_item") -> None:
        super().__init__(complaint)
        self.complaint, self.code = complaint, code


def within_limit(size: int, limit: int, things: str, kernel: str) -> None:
    if size > limit:
        complaint = f"has {size:,} {things}, and the {kernel} kernel takes at most {limit:,}"
        raise ItemError(complaint, "too_large")


class Pool:
    """All the items of one table, with whatever has been worked out about them."""

    def __init__(self, given: Sequence[Any], where: Callable[[int], str]) -> None:
        self.given, self.where = given, where
        self.matrices: dict[Hashable, Array] = {}
        self._known: dict[Hashable, Any] = {}
        self._lock = threading.RLock()

    def remembered(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._known:
                self._known[key] = make()
            return self._known[key]

    def parsed(self, parse: Callable[[Any], Value]) -> list[Value]:
        return self.remembered(parse, lambda: self.each(parse, self.given))

    def each(self, action: Callable[[Any], Value], values: Sequence[Any]) -> list[Value]:
        """`action` on one value an item, with a failure put down to its item."""
        results = []
        for at, value in enumerate(values):
            try:
                results.append(action(value))
            except ItemError as error:
                raise InputError(f"{self.where(at)} {error.complaint}.", code=error.code) from None
        return results


class Items:
    """Indexes like a one-column matrix. Its parts share one pool, so nothing is parsed twice."""

    def __init__(
        self, given: Sequence[Any], where: Callable[[int], str] = lambda at: f"Row {at + 1}"
    ) -> None:
        self.pool, self.index = Pool(given, where), np.arange(len(given))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process parses them again, and names them as this one would."""
        places = [self.pool.where(at) for at in self.index.tolist()]
        return Items, (self.given(), places.__getitem__)

    def __getitem__(self, rows: Array | slice) -> "Items":
        part = Items(())
        part.pool, part.index = self.pool, self.index[rows]
        return part

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.index), 1

    def copy(self) -> "Items":
        return self

    def given(self) -> list[Any]:
        return [self.pool.given[at] for at in self.index.tolist()]

    def parsed(self, parse: Callable[[Any], Value]) -> list[Value]:
        everything = self.pool.parsed(parse)
        return [everything[at] for at in self.index.tolist()]


def hashes(rows: Matrix) -> Array:
    """A 64-bit hash of each row, of vectors or of items."""
    if not isinstance(rows, Items):
        return row_hashes(rows)
    texts = (json_bytes(item, option=orjson.OPT_SORT_KEYS) for item in rows.given())
    return np.fromiter(map(bytes_hash, texts), np.uint64, rows.shape[0])
