from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bunrui.errors import quote
from bunrui.kernels.embeddings import Embedding, SparseFeatures
from bunrui.kernels.items import ItemError, Pool, within_limit
from bunrui.kernels.sequences import letters
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array

_BASES = "ACGU"
_AMBIGUOUS = "NRYKMSWBDHV"
_KINDS = len(_BASES) + 1
_MAX_FOLDED = 600

_PAIR_WEIGHTS = np.zeros((_KINDS, _KINDS))
_PAIR_WEIGHTS[[1, 0, 2], [2, 3, 3]] = np.exp([3.0, 2.0, 1.0])  # C·G, A·U and G·U
_PAIR_WEIGHTS += _PAIR_WEIGHTS.T


@dataclass(frozen=True, kw_only=True)
class Rna(ItemKernel):
    """Counts of bases, pairs and stacked pairs over secondary structures (Kin et al. 2002)."""

    _takes = "sequence"

    type: Literal["rna"] = "rna"

    def _embed(self, pool: Pool) -> Embedding:
        counts = np.array(pool.each(_counts, pool.parsed(letters.parse_sequence)))
        item, key = np.nonzero(counts)
        return SparseFeatures(len(counts), item, key, counts[item, key])


def _counts(strand: letters.Strand) -> Array:
    text = strand.text.replace("T", "U")
    if strange := set(text).difference(_BASES, _AMBIGUOUS):
        raise ItemError(f"has the letter {quote(min(strange))}, which is not a base")
    bases = letters.letter_codes(text, _BASES)
    left, right, paired, stacked = (
        _given_pairs(strand.structure, len(text)) if strand.structure else _likely_pairs(bases)
    )
    unpaired = 1 - np.bincount(np.append(left, right), np.tile(paired, 2), len(bases))
    pair, inner = bases[left] * _KINDS + bases[right], bases[left + 1] * _KINDS + bases[right - 1]
    return np.concatenate(
        [
            np.bincount(bases, unpaired, _KINDS),
            np.bincount(pair, paired, _KINDS**2),
            np.bincount(pair * _KINDS**2 + inner, stacked, _KINDS**4),
        ]
    )


def _likely_pairs(bases: Array) -> tuple[Array, Array, Array, Array]:
    from bunrui.numerics.compiled.rna_folding import pair_probabilities

    within_limit(len(bases), _MAX_FOLDED, "bases and no structure", "rna")
    pairs, stacks = pair_probabilities(bases, _PAIR_WEIGHTS)
    left, right = np.nonzero(pairs)
    return left, right, pairs[left, right], stacks[left, right]


def _given_pairs(structure: Any, size: int) -> tuple[Array, Array, Array, Array]:
    if not isinstance(structure, str) or len(structure) != size or set(structure) - set("(.)"):
        raise ItemError(f"needs a structure of {size:,} dots and round brackets")
    partners: dict[int, int] = {}
    opened = []
    for at, mark in enumerate(structure):
        if mark == "(":
            opened.append(at)
        elif mark == ")" and opened:
            partners[opened.pop()] = at
    if opened or len(partners) != structure.count(")"):
        raise ItemError("has a structure whose brackets do not balance")
    stacked = np.array([partners.get(i + 1) == j - 1 for i, j in partners.items()], float)
    left, right = np.array([[*partners], [*partners.values()]], np.intp)
    return left, right, np.ones(len(left)), stacked
