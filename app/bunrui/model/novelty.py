"""How unlike the training rows a row is."""

import math

import numpy as np

from bunrui.assessment.vocabulary import Vocabulary
from bunrui.data.encoder import Encoder
from bunrui.data.schema import Cells
from bunrui.kernels import parse_kernel
from bunrui.model.sample import Sample
from bunrui.numerics.arrays import Array, Matrix, batches, like
from bunrui.numerics.neighbours import EuclideanSearch, NeighbourSearch

_NEIGHBOURS = 3


class Novelty:
    """The share of the sample that lies closer to its own nearest neighbours than the row does.

    An encoder drops the n-grams that it does not know, which leaves gibberish near every row. So a
    text is also ranked by its strangeness, and the row by the highest of its ranks.
    """

    def __init__(
        self,
        sample: Sample,
        encoder: Encoder,
        kernel: dict[str, object] | None,
        vocabularies: list[Vocabulary],
    ) -> None:
        self.vocabularies = vocabularies
        self.encoder, rows = encoder, encoder.encode(sample.cells)
        self.rows, self.k = rows, min(_NEIGHBOURS, rows.shape[0] - 1)
        self.search: NeighbourSearch
        if kernel is None:
            self.search = EuclideanSearch(rows)
        else:
            parsed = parse_kernel(kernel)
            self.search = parsed.search(parsed.training_rows(rows, sample.positions))
        # A row of the sample finds itself first, at no distance.
        self.usual = np.sort(self._summed_distances(rows, self.k + 1))

    def _summed_distances(self, rows: Matrix, k: int) -> Array:
        found = self.search.search(like(rows, self.rows), max(k, 1))
        return np.concatenate([np.bincount(n.query, n.distance * n.share) for _, n in found])

    def of(self, cells: Cells) -> Array:
        parts = batches(cells.size, self.encoder.width, least=256 if self.encoder.sparse else 1)
        return np.concatenate([self._ranks(cells.take(part)) for part in parts])

    def _ranks(self, cells: Cells) -> Array:
        distances = self._summed_distances(self.encoder.encode(cells), self.k) * (1 - 1e-9)
        highest = np.searchsorted(self.usual, distances) / len(self.usual)
        for vocabulary, texts in zip(self.vocabularies, cells.texts, strict=False):
            highest = np.maximum(highest, vocabulary.rank(vocabulary.strangeness(texts)))
        # The share of training rows with no rank above it, if their ranks are independent.
        shares = (
            np.searchsorted(known.rank(known.usual), highest, "right") / len(known.usual)
            for known in self.vocabularies
        )
        return math.prod(shares, start=highest)
