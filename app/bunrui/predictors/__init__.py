"""Fitted models, by their shape and not by the method that found them.

Each is stored as a plain dict of arrays, numbers and strings.
"""

from typing import Any

from bunrui.predictors.base import Predictor
from bunrui.predictors.duels import Duels
from bunrui.predictors.foreign import DuelVotes, ExactVote
from bunrui.predictors.kernel_map import KernelMap
from bunrui.predictors.linear import LinearScores, PiecewiseScores
from bunrui.predictors.metric_kernel import MetricKernel
from bunrui.predictors.network import Network
from bunrui.predictors.spline import Spline
from bunrui.predictors.trees import Trees
from bunrui.predictors.vote import NeighbourVote

__all__ = ["KINDS", "Predictor", "load_predictor"]

KINDS = {
    kind.kind: kind
    for kind in (
        *(Duels, KernelMap, LinearScores, NeighbourVote, Network, PiecewiseScores, Spline),
        *(MetricKernel, Trees, DuelVotes, ExactVote),
    )
}


def load_predictor(state: dict[str, Any]) -> Predictor:
    return KINDS[state["kind"]].from_state(state)
