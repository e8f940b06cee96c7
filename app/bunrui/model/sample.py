"""The few training rows that a version keeps, for novelty and plots."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bunrui.data.folds import stratified_sample
from bunrui.data.schema import Cells
from bunrui.kernels.items import Items
from bunrui.numerics.arrays import Array
from bunrui.predictors.base import pack, unpack
from bunrui.schemas.evaluation import MOST_MISTAKES

if TYPE_CHECKING:
    from bunrui.data.selection import Features, LabelledData

_MOST_ROWS, _MOST_ITEMS, _MOST_CELLS = 2000, 300, 500_000
_MOST_PROBABILITIES = 50_000


@dataclass(kw_only=True, eq=False)
class Sample:
    cells: Cells
    """Distinct rows."""
    targets: Array
    positions: Array
    held_out_targets: Array | None = None
    held_out_probabilities: Array | None = None
    held_out_positions: Array | None = None
    scored: dict[str, Array] | None = None
    """Those rows as the metrics counted them: `predicted`, `probabilities`, `clusters`, `weights`.

    After a search each fold's own choice answers here, so that the search does not flatter it.
    """
    mistakes: Array | None = None
    """The surest of those on held-out rows: each one's position, true class and label."""
    mistake_probabilities: Array | None = None
    """Of that class and that label."""

    def note_scored(
        self, positions: Array, predicted: Array, shares: Array, clusters: Array, weights: Array
    ) -> None:
        kept = np.isin(positions, np.asarray(self.held_out_positions))
        self.scored = {
            "predicted": predicted[kept].astype(np.int32),
            "probabilities": shares[kept].astype(np.float32),
            "clusters": clusters[kept].astype(np.int32),
            "weights": weights[kept].astype(float),
        }

    def note_mistakes(
        self, positions: Array, targets: Array, predicted: Array, probabilities: Array
    ) -> None:
        wrong = np.flatnonzero(targets != predicted)
        wrong = wrong[np.argsort(probabilities[wrong, targets[wrong]], kind="stable")][
            :MOST_MISTAKES
        ]
        self.mistakes = np.column_stack([positions, targets, predicted])[wrong]
        self.mistake_probabilities = probabilities[wrong[:, None], self.mistakes[:, 1:]]

    @classmethod
    def of(
        cls,
        data: "LabelledData",
        hashes: Array,
        seed: int,
        scored: Array | None = None,
        probabilities: Array | None = None,
    ) -> Self:
        most = _room(data.cells)
        distinct = np.unique(hashes, return_index=True)[1]
        part = data.take(distinct[stratified_sample(data.targets[distinct], most, seed, least=3)])
        sample = cls(cells=part.cells, targets=part.targets, positions=part.positions)
        if scored is not None and probabilities is not None:
            kept = kept_of_held_out(data.targets[scored], len(data.classes), seed)
            sample.held_out_positions = data.positions[scored[kept]]
            sample.held_out_targets = data.targets[scored[kept]]
            sample.held_out_probabilities = probabilities[kept].astype(np.float32)
        return sample

    @classmethod
    def unlabelled(cls, data: "Features", hashes: Array, seed: int) -> Self:
        """The views of one table get the same rows, in the same order, as far as each has room."""
        distinct = np.unique(hashes, return_index=True)[1]
        order = np.random.default_rng(seed).permutation(distinct)[
            : min(_room(data.cells), _MOST_ITEMS)
        ]
        return cls(
            cells=data.cells.take(order), targets=np.zeros(len(order), np.intp), positions=order
        )

    def state(self) -> dict[str, Any]:
        numbers, codes, texts = self.cells
        return vars(self) | {"cells": [pack(numbers), codes, [pack(text) for text in texts]]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        numbers, codes, texts = state["cells"]
        return replace(cls(**state), cells=Cells(unpack(numbers), codes, tuple(map(unpack, texts))))


def kept_of_held_out(targets: Array, classes: int, seed: int) -> Array:
    return stratified_sample(targets, min(_MOST_PROBABILITIES // classes, 5000), seed)


def _room(cells: Cells) -> int:
    if isinstance(cells.numbers, Items):
        return _MOST_ITEMS
    stored = sum(block.size for block in (cells.numbers, cells.codes, *cells.texts))
    return int(np.clip(_MOST_CELLS * cells.size // max(stored, 1), 50, _MOST_ROWS))
