"""Checks every array of an uploaded model for its type, shape and range, before any is used."""

from collections.abc import Callable
from typing import Any, get_args

import numpy as np
from pydantic import TypeAdapter

from bunrui.assessment.drift import BINS
from bunrui.data.encoder import Encoder
from bunrui.data.labels import MAX_CLASSES
from bunrui.data.limits import MAX_COLUMNS
from bunrui.data.schema import Schema
from bunrui.data.wording import BUCKETS
from bunrui.kernels import parse_kernel
from bunrui.numerics.network import Activation
from bunrui.predictors.vote import Metric, Weighting
from bunrui.schemas.fields import Label, Number, Share
from bunrui.schemas.rows import STRUCTURES

_ANY = -1
_FAR = 2**62


def _require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def _shaped(name: str, array: Any, kinds: str, shape: tuple[int, ...]) -> None:
    _require(
        isinstance(array, np.ndarray) and array.dtype.kind in kinds, f"{name} has a wrong type"
    )
    fits = array.ndim == len(shape) and all(
        wanted in (_ANY, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    _require(fits, f"{name} has the shape {array.shape}, which does not fit the rest")


def _floats(name: str, array: Any, *shape: int, gaps: bool = False) -> None:
    _shaped(name, array, "fi", shape)
    _require(not (np.isinf(array) if gaps else ~np.isfinite(array)).any(), f"{name} is not finite")


def _integers(name: str, array: Any, low: int, high: int, *shape: int) -> None:
    """From `low` up to, but without, `high`."""
    _shaped(name, array, "i" if np.size(array) else "if", shape)
    _require(((low <= array) & (array < high)).all(), f"{name} is out of range")


def _starts(name: str, array: Any, length: int, total: int) -> None:
    _integers(name, array, 0, total + 1, length)
    _require(array[0] == 0 and (np.diff(array) >= 0).all(), f"{name} is out of order")


def _rows(name: str, packed: Any, width: int | None, gaps: bool = False) -> int:
    """Dense, sparse, or with no width, structured items. Returns how many there are."""
    if width is None:
        _require(isinstance(packed, list), f"{name} is not a list of items")
        return len(packed)
    if isinstance(packed, dict):
        _floats(name, packed["data"], _ANY)
        size, stored = len(packed["indptr"]) - 1, len(packed["data"])
        _require(tuple(packed["shape"]) == (size, width), f"{name} has a wrong shape")
        _starts(name, packed["indptr"], size + 1, stored)
        _integers(name, packed["indices"], 0, width, stored)
        return size
    _floats(name, packed, _ANY, width, gaps=gaps)
    return len(packed)


def check_state(state: dict[str, Any]) -> None:
    """Raises a ValueError, or whatever a part that is missing or of a wrong type causes."""
    schema = TypeAdapter(Schema).validate_python(state["schema"])
    state["schema"] = schema.state()
    names, classes = schema.names, TypeAdapter(list[Label]).validate_python(state["classes"])
    _require(len(set(names)) == len(names) == len(schema.types) <= MAX_COLUMNS, "bad columns")
    _require(len(schema.source_positions) == len(names), "bad column positions")
    _require(
        all(0 <= at < schema.source_width <= MAX_COLUMNS + 1 for at in schema.source_positions),
        "bad column positions",
    )
    _require(len(classes) != 1 and len(classes) <= MAX_CLASSES, "a wrong number of classes")
    _require(sorted(set(classes)) == classes, "the classes are not distinct and in order")
    width = None if schema.kind in STRUCTURES else _encoder(state["encoder"], schema)
    outputs = _predictor(state["predictor"], schema, width)
    _require(not classes or outputs == len(classes), "the scores do not match the classes")
    if state["projector"] is not None:
        _predictor(state["projector"], schema, width)
    if state["paired"] is not None:
        _require(state["paired"]["paired"] is None, "there is a third view")
        check_state(state["paired"])
    if state["seen"] is not None:
        _shaped("seen", state["seen"], "u", (_ANY,))
    if state["positions"] is not None:
        _integers("positions", state["positions"], 0, _FAR, _ANY)
        own = state["predictor"]
        last = np.max(own.get("support", len(own.get("targets", ())) - 1))
        _require(last < len(state["positions"]), "positions is too short")
    _decision(state["decision"], len(classes))
    if state["sample"] is not None:
        _sample(state["sample"], schema, len(classes))
    if state["histograms"] is not None:
        _histograms(state["histograms"], schema, len(classes))


def _encoder(state: dict[str, Any], schema: Schema) -> int:
    numeric = len(schema.numeric_slots)
    for name in ("medians", "centres", "spreads"):
        _floats(name, state[name], numeric)
    _require(state["spreads"].all(), "a spread is zero")
    if state["quantiles"] is not None:
        _require(len(state["quantiles"]) == numeric, "the quantiles do not match the columns")
        for quantiles in state["quantiles"]:
            _floats("quantiles", quantiles, 2, _ANY)
    _require(len(schema.date_orders) == len(schema.of_type("date")), "bad date columns")
    _integers("cyclic", state["cyclic"], 0, numeric, _ANY)
    _floats("periods", state["periods"], len(state["cyclic"]))
    _require(len(schema.levels) == len(schema.category_slots), "bad category columns")
    _shaped("modes", state["modes"], "i", (len(schema.levels),))
    most = sum(max(len(levels), 1) for levels in schema.levels)
    for levels, mode, output in zip(schema.levels, state["modes"], state["outputs"], strict=True):
        _integers(
            "outputs", output, -1, min(most, state["outputs"][-1].max() + 1), max(len(levels), 1)
        )
        _require(0 <= mode < len(output), "a mode is out of range")
    for (buckets, weights), _ in zip(state["ngrams"], schema.of_type("text"), strict=True):
        _integers("n-grams", buckets, 0, BUCKETS, _ANY)
        _floats("n-gram weights", weights, len(buckets))
    return Encoder(**state).width


def _predictor(state: dict[str, Any], schema: Schema, width: int | None) -> int:
    """Returns its number of outputs."""
    kernel: Any = state.get("kernel")
    kind = state["kind"]
    if kind == "duel_votes" and kernel["type"] in ("sigmoid", "polynomial"):
        TypeAdapter(list[Number]).validate_python([kernel["gamma"], kernel["coef0"]])
        _require(kernel.get("degree", 0) in range(101), "the degree is out of range")
    else:
        takes = "vector" if kernel is None else parse_kernel(kernel).takes
        _require(takes == schema.kind, "the kernel does not take the model's rows")
    if state.get("origin") is not None:
        _floats("origin", state["origin"], width or 0)
    _require(kind in _CHECKS, "its kind of predictor is unknown")
    return _CHECKS[kind](state, width and width + (schema.kind == "gram"))


def _linear(state: dict[str, Any], width: Any) -> int:
    _floats("biases", state["biases"], _ANY)
    _floats("weights", state["weights"], width, outputs := len(state["biases"]))
    if state["kind"] == "linear":
        return outputs
    _starts("starts", state["starts"], _ANY, outputs - 1)
    return len(state["starts"])


def _kernel_map(state: dict[str, Any], width: Any) -> int:
    _floats("biases", state["biases"], _ANY)
    size = _rows("vectors", state["vectors"], width)
    _floats("weights", state["weights"], size, len(state["biases"]))
    return len(state["biases"])


def _duels(state: dict[str, Any], width: Any) -> int:
    size, classes = _rows("vectors", state["vectors"], width), len(state["biases"])
    _floats("biases", state["biases"], classes, classes)
    _floats("alphas", state["alphas"], size, classes)
    _starts("starts", state["starts"], classes + 1, size)
    _require(state["starts"][-1] == size, "the classes do not own all the vectors")
    _integers("support", state["support"], 0, _FAR, size)
    if state["kind"] == "duel_votes":
        _integers("ranks", state["ranks"], 0, classes, classes)
        _require(state["ties"] in ("first", "confidence"), "the tie rule is unknown")
    return classes


def _vote(state: dict[str, Any], width: Any) -> int:
    size, classes = _rows("rows", state["rows"], width), len(state["class_weights"])
    _floats("class_weights", state["class_weights"], classes)
    _integers("targets", state["targets"], 0, classes, size)
    _require(type(state["k"]) is int and 1 <= state["k"] <= size, "k is out of range")
    _require(state["metric"] in get_args(Metric), "the metric is unknown")
    _require(state["weighting"] in get_args(Weighting), "the weighting is unknown")
    if (tree := state.get("tree")) is not None:
        _floats("radii", tree["radii"], _ANY)
        nodes = len(tree["radii"])
        for name in ("lows", "highs"):
            _floats(name, tree[name], nodes, width)
        _integers("order", tree["order"], 0, size, size)
        _integers("spans", tree["spans"], 0, size + 1, nodes, 2)
        _require(
            np.abs(np.diff(tree["spans"][nodes // 2 :])).sum() == size, "the tree is not whole"
        )
    return classes


def _network(state: dict[str, Any], width: Any) -> int:
    _require(state["activation"] in get_args(Activation), "the activation is unknown")
    for weights, biases in zip(state["weights"], state["biases"], strict=True):
        _floats("biases", biases, _ANY)
        _floats("weights", weights, width, width := len(biases))
    for slopes, biases in zip(state["slopes"], state["biases"][:-1], strict=True):
        _floats("slopes", slopes, len(biases))
    return width


def _spline(state: dict[str, Any], width: Any) -> int:
    _require(width == 1, "a spline takes one column")
    _floats("the range", np.array([state["low"], state["span"]]), 2)
    _floats("knots", state["knots"], _ANY)
    _floats("line", state["line"], 2, _ANY)
    _floats("weights", state["weights"], len(state["knots"]), outputs := state["line"].shape[1])
    return outputs


_CHECKS: dict[str, Callable[[dict[str, Any], Any], int]] = {
    **dict.fromkeys(["linear", "piecewise"], _linear),
    **dict.fromkeys(["duels", "duel_votes"], _duels),
    **dict.fromkeys(["vote", "exact_vote"], _vote),
    "kernel_map": _kernel_map,
    "network": _network,
    "spline": _spline,
}


def _decision(state: dict[str, Any], classes: int) -> None:
    for name, shape in {
        "slope": (),
        "biases": (classes,),
        "duel_slopes": (classes, classes),
    }.items():
        value = np.asarray(state["calibration"][name])
        _floats(name, value, *(shape if value.ndim else ()))
    if state["weights"] is not None:
        _floats("decision weights", state["weights"], classes)
        _require((state["weights"] > 0).all(), "a decision weight is not positive")
    TypeAdapter(Share | None).validate_python(state["threshold"])
    positive = state["positive"]
    _require(positive is None or (type(positive), classes) == (int, 2), "bad positive class")
    _require(positive in (None, 0, 1), "bad positive class")
    if state["own_probabilities"] is not None:
        for own, _ in zip(state["own_probabilities"], range(classes), strict=True):
            _floats("own_probabilities", own, _ANY)


def _sample(state: dict[str, Any], schema: Schema, classes: int) -> None:
    numbers, codes, texts = state["cells"]
    width = None if schema.kind in STRUCTURES else len(schema.numeric_slots)
    size = _rows("the sample", numbers, width, gaps=True)
    _require(1 <= size <= 10_000, "the sample has a wrong size")
    _shaped("codes", codes, "i", (size, len(schema.levels)))
    for column, levels in zip(codes.T, schema.levels, strict=True):
        _integers("codes", column, -2, len(levels), size)
    for text in texts:
        _require(_rows("texts", text, BUCKETS) == size, "bad texts")
    _integers("the sample's targets", state["targets"], 0, classes or 1, size)
    _integers("the sample's positions", state["positions"], 0, _FAR, size)
    if (targets := state["held_out_targets"]) is not None:
        _integers("held-out targets", targets, 0, classes, _ANY)
        _floats("held-out probabilities", state["held_out_probabilities"], len(targets), classes)


def _histograms(state: dict[str, Any], schema: Schema, classes: int) -> None:
    names = TypeAdapter(list[str]).validate_python(state["names"])
    _floats("edges", state["edges"], len(names) - len(state["levels"]), 11, gaps=True)
    for bins, levels in zip(state["levels"], schema.levels, strict=False):
        _integers("histogram levels", bins, 0, BINS, len(levels) + 2)
    _integers("histogram counts", state["counts"], 0, _FAR, len(names), BINS)
    _integers("histogram labels", state["labels"], 0, _FAR, classes)
