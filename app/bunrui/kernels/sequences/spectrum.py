from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, StrictInt

from bunrui.kernels.embeddings import Embedding, SparseFeatures, check_feature_count
from bunrui.kernels.items import Items, Pool
from bunrui.kernels.sequences import letters
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import combined
from bunrui.schemas.fields import Count

_NUCLEOTIDES = 5


def placed(points: Array, offset: int) -> Array:
    """A k-mer's key is the sum of these over its letters, so a substitution is one addition."""
    return combined(points.astype(np.uint64), np.array([offset], np.uint64))


@dataclass(frozen=True, kw_only=True)
class Spectrum(ItemKernel):
    """Counts of shared k-mers, with optional mismatches (Leslie et al. 2002)."""

    _takes = "sequence"

    type: Literal["spectrum"] = "spectrum"
    k: Annotated[
        Annotated[Count, Field(le=32)] | None,
        Field(description="By default 5 for up to five letters, as in DNA, and else 3."),
    ] = None
    mismatches: Annotated[
        StrictInt, Field(ge=0, le=3, description="A k-mer also counts for all this close to it.")
    ] = 0
    alphabet: letters.Alphabet = None

    def resolved(self, rows: Items, seed: int) -> Self:
        k = self.k or (5 if len(letters.letters_of(rows.pool)) <= _NUCLEOTIDES else 3)
        alphabet = self.alphabet or (letters.alphabet_of(rows.pool) if self.mismatches else None)
        return replace(self, k=k, alphabet=alphabet)

    def _embed(self, pool: Pool) -> Embedding:
        assert self.k is not None
        texts = [strand.text for strand in pool.parsed(letters.parse_sequence)]
        points, others = letters.code_points("".join(texts)), len(self.alphabet or "") - 1
        variants = sum(comb(self.k, m) * others**m for m in range(self.mismatches + 1))
        check_feature_count(len(points) * variants, "lower k or mismatches, or send fewer rows")
        item, starts = letters.windows([len(text) for text in texts], self.k)
        exact = sum(placed(points[starts + offset], offset) for offset in range(self.k))
        found = [
            self._substituted(points, starts, np.asarray(exact), offsets)
            for changes in range(self.mismatches + 1)
            for offsets in combinations(range(self.k), changes)
        ]
        window, keys = map(np.concatenate, zip(*found, strict=True))
        return SparseFeatures(len(texts), item[window], keys)

    def _substituted(
        self, points: Array, starts: Array, keys: Array, offsets: tuple[int, ...]
    ) -> tuple[Array, Array]:
        """(window, key) of each k-mer that differs from a window at exactly these offsets."""
        window, alphabet = np.arange(len(starts)), letters.code_points(self.alphabet or "")
        for offset in offsets:
            own = points[starts[window] + offset]
            kept, letter = np.nonzero(own[:, None] != alphabet)
            keys = (keys - placed(own, offset))[kept] + placed(alphabet, offset)[letter]
            window = window[kept]
        return window, keys
