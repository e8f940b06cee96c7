"""Shares a change in a model's scores among a table's columns, and among a text's words."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bunrui.data.text_weights import word_shares
from bunrui.data.wording import Words
from bunrui.model.model import Encoded, Member, Model
from bunrui.numerics.arrays import Array, Matrix, batches, dense, like
from bunrui.numerics.shapley import design
from bunrui.predictors.base import Additive

_MOST_PLAYERS, _MOST_TRIED_WORDS = 128, 50
_PAIRS_OF_ORDERS = 2, 8
_EFFORT_A_ROW = 2e7
"""What a member may spend on more than the fewest orders."""
_EFFORT_A_TEXT = 3_000_000
_TILE_CELLS = 1 << 20


class _Part:
    """One member's. `directions` are rows × classes, and weigh its scores into one figure."""

    def __init__(self, model: Model, member: Member) -> None:
        self.encoder, self.weight = member.encoder, member.weight
        self.usual, self.sources = model.usual_row(member), member.encoder.sources(model.schema)
        self.columns, features = len(model.schema.names), np.arange(member.encoder.width)
        halves = np.full(self.sources.size, 0.5), (np.tile(features, 2), self.sources.ravel())
        self.owners = sparse.csr_array(halves, shape=(len(features), self.columns))

    def word_features(self, rows: Matrix, text: int, words: Words) -> Matrix:
        """Words × features: each word's share of its row's features."""
        before = self.encoder.width - sum(len(of) for of, _ in self.encoder.ngrams[text:])
        shares = word_shares(words, self.encoder.ngrams[text][0])
        cells = shares.data, shares.indices + before, shares.indptr
        shares = sparse.csr_array(cells, shape=(len(words.rows), self.encoder.width))
        shares.data *= _at_cells(rows, words.rows, shares) != 0
        shares.eliminate_zeros()
        return shares


class _Summed(_Part):
    """Its scores are a sum of terms, which are read off."""

    def __init__(self, model: Model, member: Member, predictor: Additive) -> None:
        super().__init__(model, member)
        self.predictor, self.effort = predictor, 8 * predictor.cost
        self.start, usual_terms = predictor.baseline(self.usual)
        self._usual_columns = self.owners.T @ usual_terms

    def by_column(self, rows: Matrix, directions: Array) -> Array:
        terms = self.predictor.terms(rows, directions)
        return dense(terms @ self.owners) - directions @ self._usual_columns.T

    def by_word(self, rows: Matrix, directions: Array, owners: Array, shares: Matrix) -> Array:
        shares.data *= _at_cells(self.predictor.terms(rows, directions), owners, shares)
        return shares.sum(axis=1)


class _Probed(_Part):
    """It is asked about rows that are partly the usual one."""

    def __init__(self, model: Model, member: Member, by_evidence: bool) -> None:
        super().__init__(model, member)
        self.predictor, self.calibration = member.predictor, model.decision.calibration
        self.by_evidence = by_evidence
        self.start = self._scores(self.usual[None])[0]
        players = min(self.columns, _MOST_PLAYERS)
        step = self.predictor.cost + 100 * self.encoder.width + 5000
        pairs = int(np.clip(_EFFORT_A_ROW // (2 * players * step), *_PAIRS_OF_ORDERS))
        self.design = design(players, pairs)
        words = 4 * _MOST_TRIED_WORDS * len(self.encoder.ngrams)
        self.effort = len(self.design.present) * step + words * self.predictor.cost

    def _scores(self, rows: Matrix) -> Array:
        if self.by_evidence:
            return self.calibration.scores(self.predictor.assess(rows)[1])
        return self.predictor.values(rows)

    def by_column(self, rows: Matrix, directions: Array) -> Array:
        size = len(self.design.present) * max(self.encoder.width, len(self.start))
        if self.columns > _MOST_PLAYERS:
            each = enumerate(directions)
            return np.array([self._of_wide(dense(rows[at : at + 1]), own) for at, own in each])
        parts = batches(len(directions), size, _TILE_CELLS)
        return np.concatenate(
            [self._shapley(dense(rows[part]), directions[part], self.sources) for part in parts]
        )

    def _of_wide(self, row: Array, direction: Array) -> Array:
        """The columns nearest to the usual row play as one, and share by squared distance."""
        apart = (row[0] - self.usual) ** 2 @ self.owners
        players = np.argsort(np.argsort(-apart, kind="stable")).clip(max=_MOST_PLAYERS - 1)
        values = self._shapley(row, direction[None], players[self.sources])[0]
        return values[players] * apart / np.bincount(players, apart).clip(min=1e-300)[players]

    def _shapley(self, rows: Array, directions: Array, players: Array) -> Array:
        """`players` are each feature's two."""
        present, weights = self.design
        worths = np.empty((len(rows), len(present)))
        for part in batches(len(present), rows.size):
            own = (present[part][:, players[0]] + present[part][:, players[1]]) / 2
            mixed = rows[:, None] * own
            mixed += self.usual * (1 - own)
            scores = self._scores(mixed.reshape(-1, rows.shape[1])).reshape(len(rows), len(own), -1)
            worths[:, part] = np.vecdot(scores, directions[:, None])
        return worths @ weights

    def by_word(self, rows: Matrix, directions: Array, owners: Array, shares: Matrix) -> Array:
        """The mean of what a word adds as the first of its text, and as the last."""
        shares.data *= _at_cells(rows, owners, shares)
        order = np.lexsort((-(masses := shares.sum(axis=1)), owners))
        places = np.arange(len(owners)) - np.searchsorted(owners, owners)
        tried = order[(places < _MOST_TRIED_WORDS) & (masses[order] > 0)]
        by_row = sparse.csr_array(
            (np.ones(len(owners)), (owners, np.arange(len(owners)))),
            shape=(len(directions), len(owners)),
        )
        whole = sparse.csr_array(rows)
        bare = whole - by_row @ shares

        def gap(more: Matrix, less: Matrix, along: Array) -> Array:
            return np.vecdot(self._scores(like(more, rows)) - self._scores(like(less, rows)), along)

        values = np.zeros(len(owners))
        for part in batches(len(tried), whole.nnz // len(directions) + 1000):
            own, word = owners[tried[part]], shares[tried[part]]
            values[tried[part]] = gap(bare[own] + word, whole[own] - word, directions[own])
        values[tried] += gap(whole, bare, directions)[owners[tried]]
        return values / 2


class Attribution:
    """The members' shares, added up by their weights."""

    def __init__(self, model: Model, by_evidence: bool) -> None:
        """With `by_evidence`, of the scores that the probabilities are made from."""
        self._parts: Sequence[_Summed | _Probed] = [
            _Summed(model, member, member.predictor)
            if isinstance(member.predictor, Additive)
            else _Probed(model, member, by_evidence)
            for member in model.members
        ]
        self.exact = all(isinstance(part, _Summed) for part in self._parts)
        self.start = np.sum([part.weight * part.start for part in self._parts], axis=0)
        """The scores that the shares are measured from."""
        texts = len(model.encoders[0].ngrams) * len(self._parts)
        self.effort = sum(part.effort + 1000 * part.columns for part in self._parts)
        """Roughly the multiplications that one row takes."""
        self.effort += model.cost + _EFFORT_A_TEXT * texts

    def by_column(self, rows: Encoded, directions: Array) -> Array:
        """Rows × columns, which add up to directions · (scores − start)."""
        return np.sum(
            [part.weight * part.by_column(rows[part.encoder], directions) for part in self._parts],
            axis=0,
        )

    def by_word(self, rows: Encoded, directions: Array, text: int, words: Words) -> Array:
        values = np.zeros(len(words.rows))
        for part in self._parts:
            shares = part.word_features(own := rows[part.encoder], text, words)
            values += part.weight * part.by_word(own, directions, words.rows, shares)
        return values


def _at_cells(rows: Matrix, owners: Array, shares: Matrix) -> Array:
    """For each stored cell of `shares`, that feature of the word's row."""
    if not shares.nnz:
        return np.empty(0)
    return rows[owners.repeat(np.diff(shares.indptr)), shares.indices]
