"""The runs of characters that a text column had in training, and how strange a text is to them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bunrui.data.wording import WORD_BUCKETS
from bunrui.numerics.arrays import Array, Matrix

_MOST_USUAL = 1000


@dataclass(kw_only=True, eq=False)
class Vocabulary:
    known: Array
    """A bit for each bucket of characters."""
    usual: Array
    """The strangeness of training texts, each to the others, in order."""

    @classmethod
    def fit(cls, texts: Matrix) -> tuple[Self, Array]:
        """Also gives each text's strangeness to the others, which is what a new text would have."""
        rows, runs = _runs(texts)
        holders = np.bincount(runs, minlength=WORD_BUCKETS)
        own = _shares(rows, holders[runs] == 1, texts.shape[0])
        places = np.linspace(0, len(own) - 1, min(len(own), _MOST_USUAL)).astype(np.intp)
        known = np.packbits(holders > 0, bitorder="little")
        return cls(known=known, usual=np.sort(own)[places]), own

    def strangeness(self, texts: Matrix) -> Array:
        """The share of each text's runs that training never had."""
        rows, runs = _runs(texts)
        return _shares(rows, (self.known[runs >> 3] >> (runs & 7)) & 1 == 0, texts.shape[0])

    def rank(self, strangeness: Array) -> Array:
        """The share of training texts that are less strange."""
        return np.searchsorted(self.usual, strangeness) / len(self.usual)


def _runs(texts: Matrix) -> tuple[Array, Array]:
    spelt = texts.indices >= WORD_BUCKETS
    rows = np.arange(texts.shape[0]).repeat(np.diff(texts.indptr))
    return rows[spelt], texts.indices[spelt] - WORD_BUCKETS


def _shares(rows: Array, unknown: Array, size: int) -> Array:
    return np.bincount(rows[unknown], minlength=size) / np.bincount(rows, minlength=size).clip(1)
