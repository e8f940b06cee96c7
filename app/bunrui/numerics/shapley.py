"""Shapley values, as weighted sums of what a fixed list of coalitions is worth."""

from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from bunrui.numerics.arrays import Array


class Design(NamedTuple):
    """Both are coalitions × players. The values are worths @ weights, and they add up to the worth
    of all players less that of none."""

    present: Array
    weights: Array


@lru_cache(64)
def design(players: int, pairs: int) -> Design:
    """From pairs of an order and its reverse, or exact if that takes no more coalitions.

    One pair is already exact where no more than two players interact at a time.
    """
    if 2**players <= 2 * pairs * players:
        return _exact(players)
    random = np.random.default_rng(0)
    turns = np.array([random.permutation(players) for _ in range(pairs)])
    turns = np.concatenate([turns, players - 1 - turns])[:, None]
    joined = np.arange(players + 1)[:, None]
    signs = (turns == joined - 1).astype(float) - (turns == joined)
    present, same = np.unique((turns < joined).reshape(-1, players), axis=0, return_inverse=True)
    weights = np.zeros(present.shape)
    np.add.at(weights, same.ravel(), signs.reshape(-1, players) / len(turns))
    return Design(present.astype(float), weights)


def _exact(players: int) -> Design:
    present = np.arange(2**players)[:, None] >> np.arange(players) & 1
    by_others = np.array([1 / (players * comb(players - 1, others)) for others in range(players)])
    others = present.sum(axis=1, keepdims=True) - present
    return Design(present.astype(float), by_others[others] * (2 * present - 1))
