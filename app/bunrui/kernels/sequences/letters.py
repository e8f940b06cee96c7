"""Sequences and their alphabets. Letter case is ignored."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from pydantic import AfterValidator, Field

from bunrui.errors import InputError, quote
from bunrui.kernels.items import ItemError, Pool
from bunrui.numerics.arrays import Array

MAX_LETTERS = 256
SEQUENCE_KEYS = {"sequence", "structure", "profile"}


def _distinct(letters: str) -> str:
    if len(set(letters.upper())) != len(letters):
        raise ValueError("a letter cannot come twice")
    return letters.upper()


Letters: TypeAlias = Annotated[
    str, Field(min_length=1, max_length=MAX_LETTERS), AfterValidator(_distinct)
]
Alphabet: TypeAlias = Annotated[
    Letters | None, Field(description="By default, the letters of the rows in sorted order.")
]


class Strand(NamedTuple):
    text: str
    structure: Any = None
    profile: Any = None


def parse_sequence(item: Any) -> Strand:
    fields = item if isinstance(item, dict) else {"sequence": item}
    if unknown := fields.keys() - SEQUENCE_KEYS:
        raise ItemError(f"has the field {quote(min(unknown))}, which a sequence does not take")
    text = fields.get("sequence")
    if not isinstance(text, str | None):
        raise ItemError(f"is {quote(text)}, and not a string")
    if not (text and text.strip()):
        raise ItemError("has no sequence")
    return Strand(text.strip().upper(), fields.get("structure"), fields.get("profile"))


def letters_of(pool: Pool) -> str:
    return "".join(sorted(set().union(*(strand.text for strand in pool.parsed(parse_sequence)))))


def alphabet_of(pool: Pool) -> str:
    letters = letters_of(pool)
    if len(letters) > MAX_LETTERS:
        raise InputError(
            f"The sequences use {len(letters):,} letters, and this kernel takes at most "
            f"{MAX_LETTERS}; use spectrum without mismatches.",
            code="too_large",
        )
    return letters


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), "<u4").astype(np.int64)


def letter_codes(text: str, alphabet: str) -> Array:
    """Each letter's position in the alphabet. All other letters share the position after it."""
    points, letters = code_points(text), code_points(alphabet)
    order = np.argsort(letters)
    found = order[np.searchsorted(letters, points, sorter=order).clip(max=len(letters) - 1)]
    return np.where(letters[found] == points, found, len(letters))


def windows(lengths: Sequence[int], k: int) -> tuple[Array, Array]:
    """(sequence, start) of every k-mer, in sequences laid end to end."""
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    starts = np.flatnonzero(np.arange(len(sequence)) + k <= np.cumsum(lengths)[sequence])
    return sequence[starts], starts
