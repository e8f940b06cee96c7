"""Checks every array of an uploaded model for its type, shape and range, before any is used."""

from typing import Any

import numpy as np
from pydantic import TypeAdapter

from bunrui.assessment.drift import RARE_LEVELS
from bunrui.data.encoder import Encoder
from bunrui.data.labels import MAX_CLASSES
from bunrui.data.limits import MAX_COLUMNS
from bunrui.data.relations import Extent
from bunrui.data.schema import Schema
from bunrui.data.wording import BUCKETS, WORD_BUCKETS
from bunrui.predictors import KINDS
from bunrui.predictors.shapes import Floats, Integers, Rows, Shaped, check_arrays, require
from bunrui.schemas.fields import Label, Number, Positive, Share
from bunrui.schemas.rows import STRUCTURES


def check_state(state: dict[str, Any]) -> None:
    """Raises a ValueError, or whatever a part that is missing or of a wrong type causes."""
    schema = TypeAdapter(Schema).validate_python(state["schema"])
    state["schema"] = schema.state()
    names, classes = schema.names, TypeAdapter(list[Label]).validate_python(state["classes"])
    require(len(set(names)) == len(names) == len(schema.types) <= MAX_COLUMNS, "bad columns")
    _forms(schema)
    require(len(schema.source_positions) == len(names), "bad column positions")
    require(
        all(0 <= at < schema.source_width <= MAX_COLUMNS + 1 for at in schema.source_positions),
        "bad column positions",
    )
    require(len(classes) != 1 and len(classes) <= MAX_CLASSES, "a wrong number of classes")
    require(sorted(set(classes)) == classes, "the classes are not distinct and in order")
    widths = [None if schema.kind in STRUCTURES else _encoder(e, schema) for e in state["encoders"]]
    require(1 <= len(state["members"]) <= (100 if classes else 1), "a wrong number of members")
    for member in state["members"]:
        require(type(at := member["encoder"]) is int and at >= 0, "a member has no encoder")
        TypeAdapter(Positive).validate_python(member["weight"])
        outputs = _predictor(member["predictor"], schema, widths[at])
        require(not classes or outputs == len(classes), "the scores do not match the classes")
        if member["projector"] is not None:
            _predictor(member["projector"], schema, widths[at])
    for usual, width in zip(state.get("usual", ()), widths, strict=False):
        if usual is not None:
            Floats(width).check("the usual row", usual, {})
    if state["paired"] is not None:
        require(state["paired"]["paired"] is None, "there is a third view")
        check_state(state["paired"])
    for name, shape in {"seen": Shaped(None, kinds="u"), "positions": Integers(None)}.items():
        if state[name] is not None:
            shape.check(name, state[name], {})
    _decision(state["decision"], len(classes))
    _extent(Extent(**state.get("extent", {})))
    if state["sample"] is not None:
        _sample(state["sample"], schema, len(classes))
    if state["histograms"] is not None:
        _histograms(state["histograms"], schema, len(classes))


def _extent(extent: Extent) -> None:
    parts = extent.group_column, extent.order_columns, extent.end
    TypeAdapter(tuple[str | None, list[str], Number | None]).validate_python(parts)
    if extent.groups is not None:
        Shaped(None, kinds="u").check("groups", extent.groups, {})


def _forms(schema: Schema) -> None:
    require(len(schema.forms) in (0, len(schema.names)), "bad column forms")
    for form in schema.forms:
        require(np.isfinite(form.span or 0).all(), "a column's span is not finite")
        require(all(abs(offset) < 10**6 for offset in form.offsets), "bad time zones")
    for slot, levels in zip(schema.category_slots, schema.levels, strict=False):
        require(all(-1 <= at < len(levels) for _, at in schema.form(slot).aliases), "bad aliases")


def _predictor(state: dict[str, Any], schema: Schema, width: int | None) -> int:
    """Returns its number of outputs."""
    require(state["kind"] in KINDS, "its kind of predictor is unknown")
    sizes: dict[str, Any] = {
        "input": schema.kind,
        "width": width and width + (schema.kind == "gram"),
    }
    require(width or state.get("origin") is None, "items have no origin")
    KINDS[state["kind"]].check(state, sizes)
    return sizes["outputs"]


def _encoder(state: dict[str, Any], schema: Schema) -> int:
    sizes = {"numeric": len(schema.numeric_slots)}
    check_arrays(
        state, sizes, **dict.fromkeys(["medians", "centres", "spreads"], Floats("numeric"))
    )
    check_arrays(state, sizes, cyclic=Integers("cycles", below="numeric"), periods=Floats("cycles"))
    if "latest" in state:  # empty in a model that was upgraded
        check_arrays(
            state, sizes, latest=Floats(len(schema.date_orders) * bool(state["latest"].size))
        )
    require(state["spreads"].all(), "a spread is zero")
    if state["quantiles"] is not None:
        for quantiles, _ in zip(state["quantiles"], schema.numeric_slots, strict=True):
            Floats(2, None).check("quantiles", quantiles, sizes)
    require(len(schema.date_orders) == len(schema.of_type("date")), "bad date columns")
    require(len(schema.levels) == len(schema.category_slots), "bad category columns")
    most = sum(max(len(levels), 1) + 1 for levels in schema.levels)
    check_arrays(state, sizes, blanks=Integers(len(schema.levels), least=-1, below=most))
    for levels, output in zip(schema.levels, state["outputs"], strict=True):
        Integers(max(len(levels), 1), least=-1, below=most).check("outputs", output, sizes)
    ends = dict.fromkeys(["ramp_lows", "ramp_highs"], Floats("ramps"))
    check_arrays(
        state,
        sizes,
        flagged=Integers(None, below="numeric"),
        ramped=Integers("ramps", below="numeric"),
        **ends,
    )
    require((state["ramp_highs"] > state["ramp_lows"]).all(), "a ramp does not rise")
    require(
        all(type(state[name]) is bool for name in ("softens", "keeps_gaps", "sparse")),
        "bad encoder",
    )
    if (statistics := state["statistics"]) is not None:
        steps = dict.fromkeys(["strides", "offsets"], Integers("tables"))
        columns = Integers("tables", 2, below=len(schema.levels))
        check_arrays(statistics, sizes, columns=columns, keys=Integers("keys"), **steps)
        check_arrays(statistics, sizes, values=Floats(sizes["keys"] + 1, None))
    for (buckets, weights), _ in zip(state["ngrams"], schema.of_type("text"), strict=True):
        Integers(None, below=BUCKETS).check("n-grams", buckets, sizes)
        Floats(len(buckets)).check("n-gram weights", weights, sizes)
    encoder = Encoder.from_state(state)
    require(
        encoder.sources(schema).shape[1] == encoder.width, "the levels do not fill their places"
    )
    return encoder.width


def _decision(state: dict[str, Any], classes: int) -> None:
    for rank, name in enumerate(["slope", "biases", "duel_slopes"]):
        value = np.asarray(state["calibration"][name])
        Floats(*[classes] * (rank if value.ndim else 0)).check(name, value, {})
    if state["weights"] is not None:
        Floats(classes).check("decision weights", state["weights"], {})
        require((state["weights"] > 0).all(), "a decision weight is not positive")
    require(
        state["by_weights"] is False
        or (state["by_weights"] is True and state["weights"] is not None),
        "bad weights",
    )
    if state.get("costs") is not None:
        Floats(classes, classes).check("costs", state["costs"], {})
    TypeAdapter(Share | None).validate_python(state["threshold"])
    positive = state["positive"]
    require(positive is None or (type(positive), classes) == (int, 2), "bad positive class")
    require(positive in (None, 0, 1), "bad positive class")
    if state["own_probabilities"] is not None:
        for own, _ in zip(state["own_probabilities"], range(classes), strict=True):
            Floats(None).check("own_probabilities", own, {})


def _sample(state: dict[str, Any], schema: Schema, classes: int) -> None:
    numbers, codes, texts = state["cells"]
    sizes: dict[str, Any] = {
        "width": None if schema.kind in STRUCTURES else len(schema.numeric_slots)
    }
    Rows("rows", gaps=True).check("the sample", numbers, sizes)
    require(1 <= sizes["rows"] <= 10_000, "the sample has a wrong size")
    Shaped("rows", len(schema.levels), kinds="i").check("codes", codes, sizes)
    for column, levels in zip(codes.T, schema.levels, strict=True):
        Integers("rows", least=-2, below=len(levels)).check("codes", column, sizes)
    for text in texts:
        Rows("rows").check("texts", text, own := {"width": BUCKETS})
        require(own["rows"] == sizes["rows"], "bad texts")
    targets = Integers("rows", below=classes or 1)
    check_arrays(state, sizes, targets=targets, positions=Integers("rows"))
    if state["held_out_targets"] is not None:
        check_arrays(state, sizes, held_out_targets=Integers("held", below=classes))
        check_arrays(state, sizes, held_out_probabilities=Floats("held", classes))
    if state.get("mistakes") is not None:
        check_arrays(
            state, sizes, mistakes=Integers("wrong", 3), mistake_probabilities=Floats("wrong", 2)
        )
        require(bool((state["mistakes"][:, 1:] < classes).all()), "a mistake has no class")
    if state.get("held_out_positions") is not None:
        check_arrays(state, sizes, held_out_positions=Integers("held"))
    if (scored := state.get("scored")) is not None:
        check_arrays(state, sizes, held_out_positions=Integers("held"))
        shapes = {
            "predicted": Integers("held", below=classes),
            "probabilities": Floats("held", classes),
            "clusters": Integers("held"),
            "weights": Floats("held"),
        }
        require(scored.keys() == shapes.keys(), "the scored rows have other parts")
        require(state["held_out_targets"] is not None, "the scored rows have no labels")
        check_arrays(scored, sizes, **shapes)
        require(bool((scored["weights"] > 0).all()), "a scored row has no weight")


def _histograms(state: dict[str, Any], schema: Schema, classes: int) -> None:
    names, sizes = TypeAdapter(list[str]).validate_python(state["names"]), dict[str, Any]()
    check_arrays(state, sizes, counts=Integers(len(names), "bins"), labels=Integers(classes))
    require(RARE_LEVELS + 3 <= (bins := sizes["bins"]) <= 100, "a wrong number of bins")
    check_arrays(state, sizes, edges=Floats("numeric", bins - 1, gaps=True))
    vocabularies = TypeAdapter(list[dict[str, Any]]).validate_python(state.get("vocabularies", []))
    categories, texts = len(state["levels"]), len(vocabularies)
    slots = schema.numeric_slots[: sizes["numeric"]] + schema.category_slots[:categories]
    slots += sorted(2 * schema.of_type("text")[:texts])
    require(
        names == [schema.names[slot] for slot in slots]
        and len(names) == sizes["numeric"] + categories + 2 * texts,
        "the histograms are of other columns",
    )
    for lookup, levels in zip(state["levels"], schema.levels, strict=False):
        Integers(len(levels) + 2, below=bins).check("histogram levels", lookup, {})
    if state.get("unseen") is not None:
        _shares("unseen", state["unseen"], categories)
    if texts or state.get("lengths") is not None:
        check_arrays(state, sizes, lengths=Floats(texts, bins - 1, gaps=True))
    for vocabulary in vocabularies:
        check_arrays(vocabulary, {}, known=Shaped(WORD_BUCKETS // 8, kinds="u"))
        require(vocabulary["known"].itemsize == 1, "known has a wrong type")
        _shares("usual", usual := vocabulary["usual"], None)
        require(len(usual) and (np.diff(usual) >= 0).all(), "usual is out of order")


def _shares(name: str, shares: Any, length: int | None) -> None:
    Floats(length).check(name, shares, {})
    require(((shares >= 0) & (shares <= 1)).all(), f"{name} is out of range")
