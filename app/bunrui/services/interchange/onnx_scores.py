"""Each predictor's scores as ONNX."""

from functools import reduce
from itertools import pairwise
from operator import add, mul
from typing import Any, NamedTuple

import numpy as np

from bunrui.kernels import parse_kernel
from bunrui.kernels.fourier import Fourier
from bunrui.numerics.arrays import Array, Matrix, dense, squared_norms
from bunrui.numerics.neighbours import TIE
from bunrui.predictors import Predictor
from bunrui.predictors.duels import Duels
from bunrui.predictors.foreign import LIFT, DuelVotes, ExactVote
from bunrui.predictors.kernel_map import KernelMap
from bunrui.predictors.linear import LinearScores, PiecewiseScores
from bunrui.predictors.network import Network
from bunrui.predictors.vote import NeighbourVote
from bunrui.services.interchange.archives import require_dense_size
from bunrui.services.interchange.onnx_graph import Value, cannot

_FAR = 1e300


class Scores(NamedTuple):
    values: Value
    noise: float
    """Scores this close are tied."""
    duels: Value | None = None


def scores_of(predictor: Predictor, rows: Value) -> Scores:
    if (origin := getattr(predictor, "origin", None)) is not None:
        rows = rows - origin
    match predictor:
        case PiecewiseScores(weights=weights, biases=biases, starts=starts):
            pieces, spans = rows @ weights + biases, pairwise([*starts.tolist(), len(biases)])
            return Scores(rows.graph.join([pieces.columns(*span).max() for span in spans]), 1e-13)
        case LinearScores():
            return Scores(rows @ predictor.weights + predictor.biases, 1e-13)
        case KernelMap():
            tile = _kernel(predictor.kernel, rows, _dense(predictor.vectors))
            return Scores(tile @ predictor.weights + predictor.biases, 1e-9)
        case Duels():
            return _duels(predictor, rows)
        case Network():
            return Scores(_network(predictor, rows), 1e-12)
        case ExactVote():
            raise cannot("an imported k-NN's choice among tied neighbours")
        case NeighbourVote():
            return Scores(_vote(predictor, rows), 0.0)
    raise cannot("a spline")


def _dense(rows: Matrix) -> Array:
    require_dense_size(*rows.shape)
    return dense(rows)


def _distances(rows: Value, stored: Array, metric: str) -> Value:
    """From differences, as an expanded square would cancel small ones. Euclid's is squared."""

    def to_all(row: Value) -> Value:
        gaps = (row - stored).then("Abs")
        if metric == "chebyshev":
            return gaps.max(keep=False)
        return (gaps if metric == "manhattan" else gaps * gaps).sum(keep=False)

    return rows.graph.each_row(rows, to_all)


def _kernel(kernel: dict[str, Any], rows: Value, stored: Array) -> Value:
    gamma = float(kernel.get("gamma") or 0)
    match kernel["type"]:
        case "linear":
            return rows @ stored.T
        case "polynomial" | "sigmoid" as kind:
            base = rows @ (gamma * stored.T) + float(kernel["coef0"])
            return (
                base.then("Tanh")
                if kind == "sigmoid"
                else base.then("Pow", float(kernel["degree"]))
            )
        case "rbf":
            centre = stored.mean(axis=0)
            if gamma * (norms := squared_norms(stored - centre)).max() > 1e5:
                return (_distances(rows, stored, "euclidean") * -gamma).then("Exp")
            rows = rows - centre
            squares = (rows * rows).sum() + norms - rows @ (2 * (stored - centre).T)
            return (squares * -gamma).then("Exp")
        case "laplacian":
            return (_distances(rows, stored, "manhattan") * -gamma).then("Exp")
        case "sum" | "product" as kind:
            parts = (_kernel(part, rows, stored) for part in kernel["kernels"])
            return reduce(add if kind == "sum" else mul, parts)
    if not isinstance(fourier := parse_kernel(kernel), Fourier):
        raise cannot(f"the {kernel['type']} kernel")
    omega = fourier.omega(stored.shape[1])
    ours, theirs = (rows - stored[0]) @ omega, ((stored - stored[0]) @ omega).T
    cosines = (ours + np.pi / 2).then("Sin")  # not every runtime has a cosine in float64
    return (cosines @ np.cos(theirs) + ours.then("Sin") @ np.sin(theirs)) / float(omega.shape[1])


def _duels(svm: Duels, rows: Value) -> Scores:
    graph, classes = rows.graph, len(svm.biases)
    tile = _kernel(svm.kernel, rows, _dense(svm.vectors))
    owned = (tile.columns(a, b) @ svm.alphas[a:b] for a, b in pairwise(svm.starts.tolist()))
    pulls = graph.join([own.then("Unsqueeze", [1]) for own in owned])
    duels = pulls - pulls.then("Transpose", perm=[0, 2, 1]) + svm.biases
    worst = (duels + _FAR * np.eye(classes)).min(2, keep=False)
    if not isinstance(svm, DuelVotes):
        return Scores(worst, 1e-9, duels)
    later = svm.ranks[:, None] > svm.ranks
    votes = (duels > 0.0).then("Or", (duels >= 0.0) & later).number().sum(2, keep=False)
    if svm.ties == "first":
        votes = votes - svm.ranks / classes
    else:
        sums = duels.sum(2, keep=False)
        votes = votes + sums / ((sums.then("Abs") + 1.0) * 3.0)
    won = votes.first_largest().one_hot(classes)
    rival = graph.where(won, -_FAR, worst).max()
    lifted = rival + (rival.then("Abs") + 1.0) * LIFT
    return Scores(graph.where(won & (worst <= rival), lifted, worst), 0.0, duels)


def _network(network: Network, rows: Value) -> Value:
    sums = rows @ network.weights[0] + network.biases[0]
    for weights, biases, slopes in zip(
        network.weights[1:], network.biases[1:], network.slopes, strict=True
    ):
        if network.activation == "prelu":
            active = rows.graph.where(sums > 0.0, sums, sums * slopes)
        else:
            active = sums.then(network.activation.capitalize())
        sums = active @ weights + biases
    return sums


def _vote(vote: NeighbourVote, rows: Value) -> Value:
    """Rows tied with the k-th share its place, and the nearer of tied classes wins."""
    if vote.kernel is not None:
        raise cannot("knn with a kernel")
    graph, stored = rows.graph, _dense(vote.rows)
    if vote.metric == "cosine":
        lengths = (rows * rows).sum().then("Sqrt")
        zero = (lengths <= 0.0).number()
        rows, stored = graph.join([rows / (lengths + zero), zero]), vote.placed(stored)
    distance = _distances(rows, stored, vote.metric)
    if vote.metric in ("euclidean", "cosine"):
        distance = distance.then("Sqrt")
    kth = distance.then("TopK", [vote.k], outputs=2, largest=0).max()
    # onnxruntime's optimiser would drop a factor of 1 ± TIE, which is 1 in float32.
    nearer = (distance < kth - kth * TIE).number()
    tied = (distance <= kth + kth * TIE).number() - nearer
    share = nearer - tied * (nearer.sum() - float(vote.k)) / tied.sum()
    weight = share * vote.class_weights[vote.targets].astype(float)
    if vote.metric == "cosine":
        distance = distance * distance / 2.0
    if vote.weighting == "distance":
        weight = weight * graph.where(distance > 0.0, distance.min() / distance, 1.0)
    membership = graph.value(vote.targets[:, None]).one_hot(len(vote.class_weights)).number()
    votes = weight @ membership
    shares = votes / votes.sum()
    top = shares.max()
    leading = shares >= top - TIE
    mean_distance = graph.where(leading, ((weight * distance) @ membership) / votes, _FAR)
    least = mean_distance.min()
    nearest = mean_distance <= least + least * TIE
    return graph.where(nearest, top, graph.where(leading, top - TIE, shares))
