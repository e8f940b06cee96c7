from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field

from bunrui.errors import InputError
from bunrui.kernels.embeddings import Embedding, SparseFeatures, check_feature_count
from bunrui.kernels.items import Items, Pool
from bunrui.kernels.sequences import letters
from bunrui.kernels.structured import ItemKernel
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Count, Number

Shares: TypeAlias = list[Annotated[Number, Field(ge=1e-100, le=1)]]

_MAX_ROUNDS = 100
_LEAST_GAIN_A_LETTER = 1e-6
_PSEUDOCOUNT = 0.01


def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


@dataclass(frozen=True, kw_only=True)
class MarginalizedSequence(ItemKernel):
    """Expected counts of (hidden state, symbol) under an HMM of the rows (Tsuda et al. 2002)."""

    _takes = "sequence"

    type: Literal["marginalized_sequence"] = "marginalized_sequence"
    states: Annotated[Count, Field(le=50, description="The HMM's hidden states.")] = 8
    alphabet: letters.Alphabet = None
    start: Annotated[Shares | None, Field(description="Give all three to skip the fit.")] = None
    transitions: Annotated[list[Shares] | None, Field(description="States × states.")] = None
    emissions: Annotated[list[Shares] | None, Field(description="States × letters.")] = None

    def resolved(self, rows: Items, seed: int) -> Self:
        kernel = replace(self, alphabet=self.alphabet or letters.alphabet_of(rows.pool))
        given = (self.start, self.transitions, self.emissions)
        if given == (None, None, None):
            return kernel._baum_welch(rows.parsed(letters.parse_sequence), seed)
        states, size = len(self.start or ()), len(kernel.alphabet or "")
        shapes = [np.array(part, object).shape for part in given]
        if shapes != [(states,), (states, states), (states, size)]:
            raise InputError(
                "The kernel needs start with a value a state, transitions as states × states, and "
                f"emissions as states × the {size} letters {kernel.alphabet}.",
                code="wrong_width",
            )
        return replace(kernel, states=states)

    def _symbols(self, strands: list[letters.Strand]) -> tuple[Array, Array]:
        ends = np.cumsum([len(strand.text) for strand in strands])
        check_feature_count(ends[-1] * self.states, "use fewer states, or send fewer rows")
        text = "".join(strand.text for strand in strands)
        return letters.letter_codes(text, self.alphabet or ""), ends

    def _baum_welch(self, strands: list[letters.Strand], seed: int) -> Self:
        symbols, ends = self._symbols(strands)
        random, size = np.random.default_rng(seed), len(self.alphabet or "")
        start = np.full(self.states, 1 / self.states)
        transitions = _shares(random.uniform(0.1, 1, (self.states, self.states)))
        emissions = _shares(random.uniform(0.1, 1, (self.states, size)))
        firsts, last = np.append(0, ends[:-1]), -np.inf
        for _ in range(_MAX_ROUNDS):
            shares, moves, likelihood = _posteriors(symbols, ends, start, transitions, emissions)
            if likelihood - last < _LEAST_GAIN_A_LETTER * len(symbols):
                break
            emitted = np.array([np.bincount(symbols, share, size)[:size] for share in shares.T])
            start, transitions, emissions = (
                _shares(counts + _PSEUDOCOUNT) for counts in (shares[firsts].sum(0), moves, emitted)
            )
            last = likelihood
        return replace(
            self,
            start=start.tolist(),
            transitions=transitions.tolist(),
            emissions=emissions.tolist(),
        )

    def _embed(self, pool: Pool) -> Embedding:
        symbols, ends = self._symbols(pool.parsed(letters.parse_sequence))
        model = (np.array(part, float) for part in (self.start, self.transitions, self.emissions))
        shares = _posteriors(symbols, ends, *model)[0]
        item = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0) * self.states)
        keys = symbols[:, None] * self.states + np.arange(self.states)
        return SparseFeatures(len(ends), item, keys.ravel(), shares.ravel())


def _posteriors(
    symbols: Array, ends: Array, start: Array, transitions: Array, emissions: Array
) -> tuple[Array, Array, float]:
    from bunrui.numerics.compiled.hidden_markov import posteriors

    by_symbol = np.ones((emissions.shape[1] + 1, len(start)))  # an unknown letter favours no state
    by_symbol[:-1] = emissions.T
    return posteriors(symbols, ends, start, transitions, by_symbol)
