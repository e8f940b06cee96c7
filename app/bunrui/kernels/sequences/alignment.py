from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from bunrui.kernels.embeddings import Embedding, Pairwise
from bunrui.kernels.items import Items, Pool, within_limit
from bunrui.kernels.sequences import letters
from bunrui.kernels.sequences.substitution import Substitution, fitting_substitution, scores
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import NonNegative, Positive

_MAX_LENGTH = 2000


@dataclass(frozen=True, kw_only=True)
class LocalAlignment(ItemKernel):
    """The sum of exp(beta · score) over all local alignments (Saigo et al. 2004)."""

    _takes = "sequence"

    type: Literal["local_alignment"] = "local_alignment"
    beta: Annotated[
        Positive, Field(le=5, description="The larger, the more the best alignment alone counts.")
    ] = 0.05
    gap_open: Annotated[NonNegative, Field(le=1000, description="A gap's first letter.")] = 40.0
    gap_extend: Annotated[NonNegative, Field(le=1000, description="Each further letter.")] = 10.0
    substitution: Substitution = None
    alphabet: letters.Alphabet = None

    def resolved(self, rows: Items, seed: int) -> Self:
        alphabet = self.alphabet or letters.alphabet_of(rows.pool)
        substitution = self.substitution or fitting_substitution(alphabet)
        return replace(self, alphabet=alphabet, substitution=substitution)

    def _embed(self, pool: Pool) -> Embedding:
        from bunrui.numerics.compiled.alignment import log_alignment_sums

        alphabet = self.alphabet or ""

        def coded(strand: letters.Strand) -> tuple[Array]:
            within_limit(len(strand.text), _MAX_LENGTH, "letters", self.type)
            return (letters.letter_codes(strand.text, alphabet),)

        return Pairwise(
            pool.each(coded, pool.parsed(letters.parse_sequence)),
            log_alignment_sums,
            np.exp(self.beta * scores(self.substitution, alphabet)),
            -self.beta * self.gap_open,
            -self.beta * self.gap_extend,
            logarithmic=True,
        )
