"""Counts a column's distinct values as rows arrive, from a bounded sample of their hashes."""

import hashlib
from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from bunrui.numerics.arrays import Array

_STORED = np.dtype("<u8")


def number_hashes(distinct: Array) -> Array:
    """SplitMix64's finaliser, which maps no two numbers to one."""
    bits = (distinct + 0.0).view(np.uint64)  # the sum turns −0 into 0
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))


def text_hashes(texts: Iterable[str]) -> Array:
    encoded = (text.encode(errors="replace") for text in set(texts))
    digests = (hashlib.blake2b(text, digest_size=8).digest() for text in encoded)
    return np.frombuffer(b"".join(digests), _STORED)


class DistinctCount(BaseModel):
    """Exact while the sample has room for every value."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    count: float
    room: int
    lowest: bytes

    @classmethod
    def of(cls, hashes: Array, count: int, room: int) -> Self:
        lowest = np.partition(hashes, room)[:room] if len(hashes) > room else hashes
        return cls(count=count, room=room, lowest=np.sort(lowest).astype(_STORED).tobytes())

    def plus(self, hashes: Array, earlier_cells: int) -> Self:
        known = np.frombuffer(self.lowest, _STORED)
        is_full = len(known) == self.room
        sampled = hashes[hashes <= known[-1]] if is_full else hashes
        share = float(known[-1]) / 2**64 if is_full else 1.0
        new = np.setdiff1d(sampled, known, assume_unique=True)
        # The rarer of new and repeated values is the one to estimate: ids then stay exact.
        if 2 * self.count > earlier_cells:
            more = len(hashes) - (len(sampled) - len(new)) / share
        else:
            more = len(new) / share
        merged = self.of(np.concatenate([known, new]), 0, self.room)
        return merged.model_copy(update={"count": self.count + more})
