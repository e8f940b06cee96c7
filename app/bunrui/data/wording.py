"""Tells free text from categories, and turns it into hashed n-grams."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from bunrui.data.spelling import value_text
from bunrui.data.table import Levels
from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import Label

WORD_BUCKETS = 1 << 20
BUCKETS = 2 * WORD_BUCKETS
"""Those of words, and then those of characters."""
_SPELT_CHARACTERS = 240
"""Of each text. In a long one the words say enough."""

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    f"[{_UNSPACED}]|(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+|[^\\w\\s.,、。]"
)
# To show to people, those are joined: a run of katakana, or up to four characters of one kind.
_WORD = re.compile(
    "[\u30a0-\u30ff]+|[\u3040-\u309f]{1,4}|[\u3400-\u9fff]{1,4}|"
    f"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{{1,4}}|{_TOKEN.pattern}"
)
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
MOST_ROWS_COUNTED = 10_000
"""At once, when scoring. A row's counts take some kilobytes."""
_FEW_PHRASES, _MANY_PHRASES = 10, 100


def is_free_text(sample: Sequence[str], distinct: int, filled: int) -> bool:
    """From some of a column's distinct values."""
    words = [len(text.split()) + len(_UNSPACED_CHARACTER.findall(text)) / 3 for text in sample]
    varied = distinct > _FEW_PHRASES or (distinct > 1 and 2 * distinct > filled)
    # Short phrases that seldom repeat, but whose words do, as in "red shoes" and "blue shoes".
    tokens = [token for text in sample for token in text.casefold().split()]
    phrases = distinct > max(_MANY_PHRASES, filled // 5) and 2 * len(set(tokens)) < len(tokens)
    return bool((varied and np.mean(words) >= 3) or (phrases and np.mean(words) > 1.5))


def ngram_counts(column: Levels) -> Matrix:
    """Rows × BUCKETS: how often each token, pair of tokens and run of 2 to 5 characters comes."""
    texts = [*map(_folded, [*column.values, ""])]
    parts = spread(lambda part: _counted(texts[part]), batches(len(texts), 1, 1000))
    return (parts[0] if len(parts) == 1 else sparse.vstack(parts, "csr"))[column.codes]


class LaterCounts:
    """Stands for `ngram_counts`, and counts only the rows that are taken from it."""

    def __init__(self, column: Levels) -> None:
        self.column = column

    @property
    def size(self) -> int:
        """About how many counts there are: four a character."""
        lengths = [min(len(str(value)), _SPELT_CHARACTERS) for value in self.column.values]
        return 4 * int(np.array([*lengths, 0])[self.column.codes].sum())

    def __getitem__(self, rows: Array | slice) -> Matrix:
        used, codes = np.unique(self.column.codes[rows], return_inverse=True)
        values = ["" if code < 0 else self.column.values[code] for code in used.tolist()]
        return ngram_counts(Levels(codes, values))


def _folded(cell: Label) -> str:
    return unicodedata.normalize("NFKC", value_text(cell)).casefold()


class Words(NamedTuple):
    """Each text's distinct words, one text after another."""

    spellings: list[str]
    rows: Array
    buckets: Matrix
    """Words × BUCKETS: the n-grams within each, and the pairs that it makes with its neighbours."""


def words_of(cells: Sequence[Label | None]) -> Words:
    places: dict[tuple[int, str], int] = {}
    paired: list[int] = []
    pairs: list[int] = []
    for row, cell in enumerate(cells):
        words = [] if cell is None else _WORD.findall(_folded(cell))
        own = [places.setdefault((row, word), len(places)) for word in words]
        for first, second in pairwise(words):
            left = first[-1] if _UNSPACED_CHARACTER.match(first) else first
            right = second[0] if _UNSPACED_CHARACTER.match(second) else second
            pairs.append(zlib.crc32(f"{left} {right}".encode()) % WORD_BUCKETS)
        paired += chain.from_iterable(pairwise(own))
    distinct: dict[str, int] = {}
    codes = np.array([distinct.setdefault(word, len(distinct)) for _, word in places], np.intp)
    within = _counted([*distinct, ""])[codes]
    between = sparse.csr_array(
        (np.ones(len(paired)), (np.array(paired, np.intp), np.array(pairs, np.intp).repeat(2))),
        shape=within.shape,
    )
    rows = np.array([row for row, _ in places], np.intp)
    return Words([word for _, word in places], rows, within + between)


def _counted(texts: list[str]) -> Matrix:
    buckets: list[int] = []
    sizes = []
    for text in texts:
        tokens = [token.encode() for token in _TOKEN.findall(text)]
        buckets += map(zlib.crc32, chain(tokens, map(b" ".join, pairwise(tokens))))
        sizes.append(max(2 * len(tokens) - 1, 0))
    starts = np.arange(len(texts)) * BUCKETS
    places = [starts.repeat(sizes) + np.array(buckets, np.int64) % WORD_BUCKETS]
    spelt = [f" {' '.join(text[:_SPELT_CHARACTERS].split())} " if text else "" for text in texts]
    letters = np.frombuffer("".join(spelt).encode("utf-32-le", "replace"), np.uint32)
    owners, hashes = (starts + WORD_BUCKETS).repeat([len(text) for text in spelt]), letters
    for more in range(1, 5):  # in 32 bits, by multiplying with odd numbers
        hashes = (hashes[:-1] * np.uint32(0x01000193) + letters[more:] + np.uint32(1)) * np.uint32(
            0x9E3779B1
        )
        whole = owners[more:] == owners[:-more]
        places.append((owners[more:] + (hashes >> 12))[whole])
    found, counts = np.unique(np.concatenate(places), return_counts=True)
    ends = np.searchsorted(found, np.append(starts, len(texts) * BUCKETS)).astype(np.int32)
    cells = counts.astype(np.float32), (found % BUCKETS).astype(np.int32), ends
    return sparse.csr_array(cells, (len(texts), BUCKETS))
