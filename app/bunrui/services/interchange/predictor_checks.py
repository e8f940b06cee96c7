"""What each kind of predictor must hold, if it is uploaded."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
from pydantic import TypeAdapter

from bunrui.data.schema import Schema
from bunrui.kernels import parse_kernel
from bunrui.numerics.network import Activation
from bunrui.predictors.vote import Metric, Weighting
from bunrui.schemas.fields import Number
from bunrui.services.interchange.shapes import (
    ANY,
    FAR,
    check_floats,
    check_integers,
    check_rows,
    check_starts,
    require,
)


def check_predictor(state: dict[str, Any], schema: Schema, width: int | None) -> int:
    """Returns its number of outputs."""
    kernel: Any = state.get("kernel")
    kind = state["kind"]
    if kind == "duel_votes" and kernel["type"] in ("sigmoid", "polynomial"):
        TypeAdapter(list[Number]).validate_python([kernel["gamma"], kernel["coef0"]])
        require(kernel.get("degree", 0) in range(101), "the degree is out of range")
    else:
        takes = "vector" if kernel is None else parse_kernel(kernel).takes
        require(takes == schema.kind, "the kernel does not take the model's rows")
    if state.get("origin") is not None:
        check_floats("origin", state["origin"], width or 0)
    require(kind in _CHECKS, "its kind of predictor is unknown")
    return _CHECKS[kind](state, width and width + (schema.kind == "gram"))


def _linear(state: dict[str, Any], width: Any) -> int:
    check_floats("biases", state["biases"], ANY)
    check_floats("weights", state["weights"], width, outputs := len(state["biases"]))
    if state["kind"] == "linear":
        return outputs
    check_starts("starts", state["starts"], ANY, outputs - 1)
    return len(state["starts"])


def _kernel_map(state: dict[str, Any], width: Any) -> int:
    check_floats("biases", state["biases"], ANY)
    size = check_rows("vectors", state["vectors"], width)
    check_floats("weights", state["weights"], size, len(state["biases"]))
    return len(state["biases"])


def _duels(state: dict[str, Any], width: Any) -> int:
    size, classes = check_rows("vectors", state["vectors"], width), len(state["biases"])
    check_floats("biases", state["biases"], classes, classes)
    check_floats("alphas", state["alphas"], size, classes)
    check_starts("starts", state["starts"], classes + 1, size)
    require(state["starts"][-1] == size, "the classes do not own all the vectors")
    check_integers("support", state["support"], 0, FAR, size)
    if state["kind"] == "duel_votes":
        check_integers("ranks", state["ranks"], 0, classes, classes)
        require(state["ties"] in ("first", "confidence"), "the tie rule is unknown")
    return classes


def _vote(state: dict[str, Any], width: Any) -> int:
    size, classes = check_rows("rows", state["rows"], width), len(state["class_weights"])
    check_floats("class_weights", state["class_weights"], classes)
    check_integers("targets", state["targets"], 0, classes, size)
    require(type(state["k"]) is int and 1 <= state["k"] <= size, "k is out of range")
    require(state["metric"] in get_args(Metric), "the metric is unknown")
    require(state["weighting"] in get_args(Weighting), "the weighting is unknown")
    if (tree := state.get("tree")) is not None:
        check_floats("radii", tree["radii"], ANY)
        nodes = len(tree["radii"])
        for name in ("lows", "highs"):
            check_floats(name, tree[name], nodes, width)
        check_integers("order", tree["order"], 0, size, size)
        check_integers("spans", tree["spans"], 0, size + 1, nodes, 2)
        require(np.abs(np.diff(tree["spans"][nodes // 2 :])).sum() == size, "the tree is not whole")
    return classes


def _network(state: dict[str, Any], width: Any) -> int:
    require(state["activation"] in get_args(Activation), "the activation is unknown")
    for weights, biases in zip(state["weights"], state["biases"], strict=True):
        check_floats("biases", biases, ANY)
        check_floats("weights", weights, width, width := len(biases))
    for slopes, biases in zip(state["slopes"], state["biases"][:-1], strict=True):
        check_floats("slopes", slopes, len(biases))
    return width


def _spline(state: dict[str, Any], width: Any) -> int:
    require(width == 1, "a spline takes one column")
    check_floats("the range", np.array([state["low"], state["span"]]), 2)
    check_floats("knots", state["knots"], ANY)
    check_floats("line", state["line"], 2, ANY)
    check_floats(
        "weights", state["weights"], len(state["knots"]), outputs := state["line"].shape[1]
    )
    return outputs


_CHECKS: dict[str, Callable[[dict[str, Any], Any], int]] = {
    **dict.fromkeys(["linear", "piecewise"], _linear),
    **dict.fromkeys(["duels", "duel_votes"], _duels),
    **dict.fromkeys(["vote", "exact_vote"], _vote),
    "kernel_map": _kernel_map,
    "network": _network,
    "spline": _spline,
}
