"""Tells dates, free text and categories apart, and turns free text into hashed n-grams."""

import re
import unicodedata
import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from bunrui.data.dates import looks_like_date
from bunrui.data.spelling import value_text
from bunrui.data.table import Levels
from bunrui.numerics.arrays import Matrix
from bunrui.schemas.rows import ColumnType

BUCKETS = 1 << 20

# Thai, Lao, Burmese, Khmer, kana and Han have no spaces, so each character is a token.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(
    f"[{_UNSPACED}]|(?:[^\\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+|[^\\w\\s.,、。]"
)
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
_FEW_PHRASES = 10


def type_of_texts(sample: Sequence[str], distinct: int, filled: int) -> ColumnType:
    """For a column that is not numbers, from some of its distinct values."""
    if sum(map(looks_like_date, sample)) >= 0.8 * len(sample):
        return "date"
    words = [len(text.split()) + len(_UNSPACED_CHARACTER.findall(text)) / 3 for text in sample]
    varied = distinct > _FEW_PHRASES or (distinct > 1 and 2 * distinct > filled)
    return "text" if varied and np.mean(words) >= 3 else "category"


def ngram_counts(column: Levels) -> Matrix:
    """Rows × BUCKETS: how often each token, and each pair of neighbours, comes."""
    buckets: list[int] = []
    ends = [0]
    for value in [*column.values, ""]:
        tokens = _TOKEN.findall(unicodedata.normalize("NFKC", value_text(value)).casefold())
        grams = [*tokens, *map(" ".join, pairwise(tokens))]
        buckets += [zlib.crc32(gram.encode()) % BUCKETS for gram in grams]
        ends.append(len(buckets))
    counts = sparse.csr_array((np.ones(len(buckets)), buckets, ends), (len(ends) - 1, BUCKETS))
    counts.sum_duplicates()
    return counts[column.codes]
