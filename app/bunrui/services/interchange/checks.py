"""Checks every array of an uploaded model for its type, shape and range, before any is used."""

from typing import Any

import numpy as np
from pydantic import TypeAdapter

from bunrui.assessment.drift import BINS
from bunrui.data.encoder import Encoder
from bunrui.data.labels import MAX_CLASSES
from bunrui.data.limits import MAX_COLUMNS
from bunrui.data.schema import Schema
from bunrui.data.wording import BUCKETS
from bunrui.schemas.fields import Label, Share
from bunrui.schemas.rows import STRUCTURES
from bunrui.services.interchange.predictor_checks import check_predictor
from bunrui.services.interchange.shapes import (
    ANY,
    FAR,
    check_floats,
    check_integers,
    check_rows,
    check_shaped,
    require,
)


def check_state(state: dict[str, Any]) -> None:
    """Raises a ValueError, or whatever a part that is missing or of a wrong type causes."""
    schema = TypeAdapter(Schema).validate_python(state["schema"])
    state["schema"] = schema.state()
    names, classes = schema.names, TypeAdapter(list[Label]).validate_python(state["classes"])
    require(len(set(names)) == len(names) == len(schema.types) <= MAX_COLUMNS, "bad columns")
    require(len(schema.source_positions) == len(names), "bad column positions")
    require(
        all(0 <= at < schema.source_width <= MAX_COLUMNS + 1 for at in schema.source_positions),
        "bad column positions",
    )
    require(len(classes) != 1 and len(classes) <= MAX_CLASSES, "a wrong number of classes")
    require(sorted(set(classes)) == classes, "the classes are not distinct and in order")
    width = None if schema.kind in STRUCTURES else _encoder(state["encoder"], schema)
    outputs = check_predictor(state["predictor"], schema, width)
    require(not classes or outputs == len(classes), "the scores do not match the classes")
    if state["projector"] is not None:
        check_predictor(state["projector"], schema, width)
    if state["paired"] is not None:
        require(state["paired"]["paired"] is None, "there is a third view")
        check_state(state["paired"])
    if state["seen"] is not None:
        check_shaped("seen", state["seen"], "u", (ANY,))
    if state["positions"] is not None:
        check_integers("positions", state["positions"], 0, FAR, ANY)
        own = state["predictor"]
        last = np.max(own.get("support", len(own.get("targets", ())) - 1))
        require(last < len(state["positions"]), "positions is too short")
    _decision(state["decision"], len(classes))
    if state["sample"] is not None:
        _sample(state["sample"], schema, len(classes))
    if state["histograms"] is not None:
        _histograms(state["histograms"], schema, len(classes))


def _encoder(state: dict[str, Any], schema: Schema) -> int:
    numeric = len(schema.numeric_slots)
    for name in ("medians", "centres", "spreads"):
        check_floats(name, state[name], numeric)
    require(state["spreads"].all(), "a spread is zero")
    if state["quantiles"] is not None:
        require(len(state["quantiles"]) == numeric, "the quantiles do not match the columns")
        for quantiles in state["quantiles"]:
            check_floats("quantiles", quantiles, 2, ANY)
    require(len(schema.date_orders) == len(schema.of_type("date")), "bad date columns")
    check_integers("cyclic", state["cyclic"], 0, numeric, ANY)
    check_floats("periods", state["periods"], len(state["cyclic"]))
    require(len(schema.levels) == len(schema.category_slots), "bad category columns")
    check_shaped("modes", state["modes"], "i", (len(schema.levels),))
    most = sum(max(len(levels), 1) for levels in schema.levels)
    for levels, mode, output in zip(schema.levels, state["modes"], state["outputs"], strict=True):
        check_integers(
            "outputs", output, -1, min(most, state["outputs"][-1].max() + 1), max(len(levels), 1)
        )
        require(0 <= mode < len(output), "a mode is out of range")
    for (buckets, weights), _ in zip(state["ngrams"], schema.of_type("text"), strict=True):
        check_integers("n-grams", buckets, 0, BUCKETS, ANY)
        check_floats("n-gram weights", weights, len(buckets))
    return Encoder(**state).width


def _decision(state: dict[str, Any], classes: int) -> None:
    for name, shape in {
        "slope": (),
        "biases": (classes,),
        "duel_slopes": (classes, classes),
    }.items():
        value = np.asarray(state["calibration"][name])
        check_floats(name, value, *(shape if value.ndim else ()))
    if state["weights"] is not None:
        check_floats("decision weights", state["weights"], classes)
        require((state["weights"] > 0).all(), "a decision weight is not positive")
    TypeAdapter(Share | None).validate_python(state["threshold"])
    positive = state["positive"]
    require(positive is None or (type(positive), classes) == (int, 2), "bad positive class")
    require(positive in (None, 0, 1), "bad positive class")
    if state["own_probabilities"] is not None:
        for own, _ in zip(state["own_probabilities"], range(classes), strict=True):
            check_floats("own_probabilities", own, ANY)


def _sample(state: dict[str, Any], schema: Schema, classes: int) -> None:
    numbers, codes, texts = state["cells"]
    width = None if schema.kind in STRUCTURES else len(schema.numeric_slots)
    size = check_rows("the sample", numbers, width, gaps=True)
    require(1 <= size <= 10_000, "the sample has a wrong size")
    check_shaped("codes", codes, "i", (size, len(schema.levels)))
    for column, levels in zip(codes.T, schema.levels, strict=True):
        check_integers("codes", column, -2, len(levels), size)
    for text in texts:
        require(check_rows("texts", text, BUCKETS) == size, "bad texts")
    check_integers("the sample's targets", state["targets"], 0, classes or 1, size)
    check_integers("the sample's positions", state["positions"], 0, FAR, size)
    if (targets := state["held_out_targets"]) is not None:
        check_integers("held-out targets", targets, 0, classes, ANY)
        check_floats(
            "held-out probabilities", state["held_out_probabilities"], len(targets), classes
        )


def _histograms(state: dict[str, Any], schema: Schema, classes: int) -> None:
    names = TypeAdapter(list[str]).validate_python(state["names"])
    check_floats("edges", state["edges"], len(names) - len(state["levels"]), 11, gaps=True)
    for bins, levels in zip(state["levels"], schema.levels, strict=False):
        check_integers("histogram levels", bins, 0, BINS, len(levels) + 2)
    check_integers("histogram counts", state["counts"], 0, FAR, len(names), BINS)
    check_integers("histogram labels", state["labels"], 0, FAR, classes)
