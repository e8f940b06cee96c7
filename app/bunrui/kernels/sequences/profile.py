from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from bunrui.kernels.embeddings import Embedding, SparseFeatures, check_feature_count
from bunrui.kernels.items import ItemError, Items, Pool
from bunrui.kernels.sequences import letters
from bunrui.kernels.sequences.spectrum import placed
from bunrui.kernels.sequences.substitution import Substitution, fitting_substitution, scores
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array, batches
from bunrui.schemas.fields import Count, Positive

_ROOM_FOR_ONE_SUBSTITUTION = 3.1


@dataclass(frozen=True, kw_only=True)
class Profile(ItemKernel):
    """Counts of the k-mers likely under a position-specific profile (Kuang et al. 2004)."""

    _takes = "sequence"

    type: Literal["profile"] = "profile"
    k: Annotated[
        Annotated[Count, Field(le=10)] | None,
        Field(description="By default 3 for proteins, and else 5."),
    ] = None
    threshold: Annotated[
        Positive | None,
        Field(description="A k-mer counts where its negative log probability is under this."),
    ] = None
    substitution: Substitution = None
    alphabet: letters.Alphabet = None

    def resolved(self, rows: Items, seed: int) -> Self:
        alphabet = self.alphabet or letters.alphabet_of(rows.pool)
        substitution = self.substitution or fitting_substitution(alphabet)
        k = self.k or (3 if substitution == "blosum62" else 5)
        kernel = replace(self, k=k, alphabet=alphabet, substitution=substitution)
        exact = k * float(kernel._letter_costs().diagonal().mean())
        return replace(kernel, threshold=self.threshold or exact + _ROOM_FOR_ONE_SUBSTITUTION)

    def _letter_costs(self) -> Array:
        """[a, b]: −log p(b | a), where p(b | a) ∝ 2^(score / 2)."""
        odds = np.exp2(scores(self.substitution, self.alphabet or "")[:, :-1] / 2)
        return -np.log(odds / odds.sum(axis=1, keepdims=True))

    def _embed(self, pool: Pool) -> Embedding:
        assert self.k is not None
        by_letter = self._letter_costs()
        profiles = pool.each(
            lambda s: self._costs(s, by_letter), pool.parsed(letters.parse_sequence)
        )
        item, starts = letters.windows([len(profile) for profile in profiles], self.k)
        costs = np.concatenate(profiles)
        cheapest = costs.min(axis=1)
        items, keys, total = [item[:0]], [np.empty(0, np.uint64)], 0
        for part in batches(len(starts), 1, 256):
            window, found = self._likely(costs, cheapest, starts[part])
            check_feature_count(total := total + len(found), "lower threshold or k")
            items.append(item[part][window])
            keys.append(found)
        return SparseFeatures(len(profiles), np.concatenate(items), np.concatenate(keys))

    def _costs(self, strand: letters.Strand, by_letter: Array) -> Array:
        assert self.alphabet is not None
        if strand.profile is None:
            return by_letter[letters.letter_codes(strand.text, self.alphabet)]
        given = np.array(strand.profile, object)
        if given.shape != (len(strand.text), len(self.alphabet)) or not all(
            type(share) in (int, float) and 0 <= share <= 1 for share in given.flat
        ):
            raise ItemError(
                f"needs a profile of {len(strand.text):,} rows, each with a probability for each "
                f"letter of {self.alphabet}"
            )
        return -np.log(np.maximum(given.astype(float), 1e-300))

    def _likely(self, costs: Array, cheapest: Array, starts: Array) -> tuple[Array, Array]:
        """(window, key) of the k-mers under the threshold, grown a letter at a time."""
        assert self.k is not None and self.threshold is not None
        alphabet = letters.code_points(self.alphabet or "")
        window, keys = np.arange(len(starts)), np.zeros(len(starts), np.uint64)
        spare = self.threshold - cheapest[starts[:, None] + np.arange(self.k)].sum(axis=1)
        for offset in range(self.k):
            check_feature_count(len(window) * len(alphabet), "lower threshold or k")
            at = starts[window] + offset
            left = (spare + cheapest[at])[:, None] - costs[at]
            kept, letter = np.nonzero(left > 0)
            window, spare = window[kept], left[kept, letter]
            keys = keys[kept] + placed(alphabet, offset)[letter]
        return window, keys
