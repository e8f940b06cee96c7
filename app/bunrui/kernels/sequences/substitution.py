"""Substitution scores between letters, in half bits."""

from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field

from bunrui.numerics.arrays import Array

Substitution: TypeAlias = Annotated[
    Literal["blosum62", "identity"] | None,
    Field(description="By default blosum62 for proteins, and else identity: +4 alike, −2 unlike."),
]

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
_ALIKE, _UNLIKE = 4.0, -2.0

# Henikoff and Henikoff (1992), the lower triangle.
_BLOSUM62 = """
     4
    -1  5
    -2  0  6
    -2 -2  1  6
     0 -3 -3 -3  9
    -1  1  0  0 -3  5
    -1  0  0  2 -4  2  5
     0 -2  0 -1 -3 -2 -2  6
    -2  0  1 -1 -3  0  0 -2  8
    -1 -3 -3 -3 -1 -3 -3 -4 -3  4
    -1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
    -1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
    -1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
    -2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
    -1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
     1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
     0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
    -3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
    -2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
     0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
"""


def fitting_substitution(alphabet: str) -> Substitution:
    # No nucleotide code uses these letters.
    protein = (
        alphabet.rstrip("*").isalpha() and alphabet.isascii() and set(alphabet) & set("EFILPQ")
    )
    return "blosum62" if protein else "identity"


def scores(substitution: Substitution, alphabet: str) -> Array:
    """Over the alphabet and one more letter, which stands for all outside it."""
    size = len(alphabet) + 1
    matrix = np.where(np.eye(size, dtype=bool), _ALIKE, _UNLIKE)
    if substitution == "blosum62":
        lower = np.zeros((20, 20))
        lower[np.tril_indices(20)] = _BLOSUM62.split()
        ours = [at for at, letter in enumerate(alphabet) if letter in AMINO_ACIDS]
        theirs = [AMINO_ACIDS.index(alphabet[at]) for at in ours]
        matrix[np.ix_(ours, ours)] = (lower + np.tril(lower, -1).T)[np.ix_(theirs, theirs)]
    return matrix
