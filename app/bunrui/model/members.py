"""A model's members, and how one or several of them score a piece of rows."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.numerics.arrays import Array, Matrix
from bunrui.predictors import Predictor

Encoded = dict[Encoder, Matrix]
"""The same rows, as each of a model's encoders gives them."""


@dataclass(frozen=True, eq=False)
class Member:
    encoder: Encoder
    """Members that want the same encoding share one."""
    predictor: Predictor
    weight: float = 1.0
    projector: Predictor | None = None
    """A classifier's projection."""


class Alone(NamedTuple):
    """A predictor whose scores are the model's, with its own shortcuts and evidence."""

    member: Member

    def scores(self, rows: Encoded, at: int) -> Array:
        return self.member.predictor.scores(rows[self.member.encoder], at)

    def best(self, rows: Encoded, at: int) -> Array:
        return self.member.predictor.best(rows[self.member.encoder], at)

    def assess(self, rows: Encoded, at: int, roughly: bool = False) -> tuple[Array, Array]:
        return self.member.predictor.assess(rows[self.member.encoder], at, roughly)


class Blend(NamedTuple):
    members: tuple[Member, ...]

    def scores(self, rows: Encoded, at: int) -> Array:
        return reduce(np.add, (m.weight * Alone(m).scores(rows, at) for m in self.members))

    def best(self, rows: Encoded, at: int) -> Array:
        return self.scores(rows, at).argmax(axis=1)

    def assess(self, rows: Encoded, at: int, roughly: bool = False) -> tuple[Array, Array]:
        return (scores := self.scores(rows, at)), scores
