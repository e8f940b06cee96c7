"""A vector model, from its raw columns to its label, as one ONNX graph."""

from functools import reduce
from importlib.metadata import version
from operator import add
from typing import Any

import numpy as np
import orjson
from onnx import TensorProto, helper, numpy_helper

from bunrui.assessment.decision import Decision
from bunrui.data.categories import UNSEEN, Lookup, truth_of
from bunrui.data.encoder import Encoder
from bunrui.data.scaling import SOFT_LIMIT
from bunrui.data.schema import Schema
from bunrui.errors import not_in_onnx, quote, quote_all
from bunrui.interchange.onnx_nodes import add_nodes
from bunrui.model.model import Model
from bunrui.numerics.arrays import Array
from bunrui.numerics.onnx_builder import Node, OnnxBuilder, Value, out_of_range
from bunrui.predictors.base import OnnxScores
from bunrui.predictors.duels import MOST_COUPLED_CLASSES
from bunrui.schemas.interchange import OnnxDtype

_TEXT, _OPSETS = TensorProto.STRING, {"": 17, "ai.onnx.ml": 3}
_OUTPUTS = ("label", "scores", "probabilities", "vectors")
_NO_DATE = np.iinfo(np.int64).min
"""As NumPy stores NaT."""


def write_onnx(model: Model, dtype: OnnxDtype) -> bytes:
    schema, classes = model.schema, model.classes
    if schema.kind != "vector":
        raise not_in_onnx(f"a model of {schema.kind} rows")
    if unread := [schema.names[at] for at in schema.of_type("text")]:
        raise not_in_onnx(f"the reading of text, as in {quote_all(unread)}")
    graph, declare = OnnxBuilder(frozenset(schema.names), dtype), helper.make_tensor_value_info
    real = graph.real
    if _by_name(schema):
        if clash := [name for name in schema.names if name in _OUTPUTS]:
            raise not_in_onnx(f"a column that has an output's name, {quote(clash[0])}")
        columns = zip(schema.names, schema.types, strict=True)
        # float32 would round a date to two minutes.
        types = {"category": _TEXT, "date": TensorProto.INT64 if graph.is_single else real}
        inputs = [declare(name, types.get(of, real), ["rows", 1]) for name, of in columns]
    else:
        inputs = [declare("input", real, ["rows", len(schema.names)])]
    scores = _scores(model, [Value(graph, given.name) for given in inputs])
    results, outputs = [scores.values], [declare("vectors", real, ["rows", "components"])]
    if classes:
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        chosen, probabilities = _decided(model.decision, scores, len(classes))
        results = [
            graph.op("Gather", labels, chosen.then("Squeeze", [1])),
            scores.values,
            probabilities,
        ]
        outputs = [declare("label", helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"])]
        outputs += [declare(name, real, ["rows", len(classes)]) for name in _OUTPUTS[1:3]]
    for result, output in zip(results, outputs, strict=True):
        graph.nodes.append(Node("Identity", [result.name], [output.name], {}))
    constants = [numpy_helper.from_array(array, name) for name, array in graph.constants.items()]
    proto = helper.make_model(
        helper.make_graph([], "bunrui", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        ir_version=8,
        producer_name="bunrui",
        producer_version=version("bunrui"),
    )
    add_nodes(proto.graph, graph.nodes, real)
    lists = {"columns": schema.names, "classes": classes}
    helper.set_model_props(proto, {name: orjson.dumps(of).decode() for name, of in lists.items()})
    return proto.SerializeToString()


def _by_name(schema: Schema) -> bool:
    """Whether each column is an input of its own."""
    return set(schema.types) != {"number"}


def _scores(model: Model, inputs: list[Value]) -> OnnxScores:
    schema, graph, numbers, seconds = model.schema, inputs[0].graph, inputs[0], None
    if _by_name(schema) and schema.numeric_slots:
        plain, dates = ([inputs[at] for at in schema.of_type(of)] for of in ("number", "date"))
        if dates and graph.is_single:
            seconds = graph.join(dates)
            dates = [graph.where(seconds.then("Equal", _NO_DATE), np.nan, seconds.number())]
        numbers = graph.join(plain + dates)
    codes = [
        _codes(inputs[at], of) for at, of in zip(schema.category_slots, schema.lookups, strict=True)
    ]
    rows = {
        e: _encoded(e, numbers if schema.numeric_slots else None, seconds, codes)
        for e in model.encoders
    }
    parts = [member.predictor.onnx(rows[member.encoder]) for member in model.members]
    if model.sole:
        return parts[0]
    weighted = (part.values * m.weight for part, m in zip(parts, model.members, strict=True))
    return OnnxScores(reduce(add, weighted), 0.0)


def _codes(column: Value, lookup: Lookup) -> Value:
    words = (text for text in lookup.exact if truth_of(text) is not None)
    spellings = [
        *lookup.exact,
        *(spelt for word in words for spelt in (word.upper(), word.title())),
    ]
    codes = {text: lookup.code(text) for text in spellings}
    return _looked_up(column, "keys_strings", codes, UNSEEN)


def _looked_up(keys: Value, kind: str, table: dict[Any, int], otherwise: int) -> Value:
    lists = {kind: list(table), "values_int64s": list(table.values())}
    return keys.then("LabelEncoder", domain="ai.onnx.ml", default_int64=otherwise, **lists)


def _encoded(
    encoder: Encoder, given: Value | None, seconds: Value | None, codes: list[Value]
) -> Value:
    """Block by block, as `Encoder.encode` makes it. `seconds` are the dates, if they are int64."""
    graph, blocks, later = (given or codes[0]).graph, [], []
    if given is not None:
        present = given >= given  # only NaN is not; IsNaN lacks float64 in older runtimes
        filled = graph.where(present, given, encoder.medians)
        blocks.append(_scaled(given if encoder.keeps_gaps else filled, encoder))
        if len(encoder.cyclic):
            blocks.append(_cycles(_remainders(filled, seconds, encoder), encoder.periods))
        if len(encoder.flagged):
            later.append(present.then("Not").number().then("Gather", encoder.flagged, axis=1))
        if len(encoder.ramped):
            above = filled.then("Gather", encoder.ramped, axis=1).less(encoder.ramp_lows)
            later.append((above / (encoder.ramp_highs - encoder.ramp_lows)).then("Clip", 0.0, 1.0))
    for code, lookup in zip(codes, encoder.lookups, strict=True):
        place = graph.op("Gather", lookup, code)
        blocks.append(place.then("Equal", np.unique(lookup[lookup >= 0])).number())
    if (statistics := encoder.statistics) is not None:
        first, second = (
            graph.join(codes).then("Gather", own, axis=1) for own in statistics.columns.T
        )
        keys = first * statistics.strides + second + statistics.offsets
        places = {key: at for at, key in enumerate(statistics.keys.tolist())}
        found = graph.op("Gather", statistics.values, _looked_up(keys, "keys_int64s", places, -1))
        later.append(found.then("Flatten"))
    rows = graph.join(blocks + later)
    if encoder.quantiles is None and not encoder.softens:
        usual = (encoder.medians - encoder.centres) / encoder.spreads
        rows.usual = np.pad(usual, (0, encoder.width - len(usual)))
    return rows


def _remainders(filled: Value, seconds: Value | None, encoder: Encoder) -> Value:
    """How far each cycle's date is into its period."""
    graph, periods, columns = filled.graph, encoder.periods, encoder.cyclic
    if seconds is None:
        past = filled.then("Gather", columns, axis=1).then("Mod", periods, fmod=1)
        return graph.where(past < 0.0, past + periods, past)
    dates = seconds.then("Gather", columns - len(encoder.medians), axis=1)  # they come last
    past = dates.then("Mod", periods.round().astype(np.int64)).number()
    return graph.where(dates.then("Equal", _NO_DATE), encoder.medians[columns] % periods, past)


def _cycles(remainders: Value, periods: Array) -> Value:
    graph, turns = remainders.graph, remainders / periods
    # A tree may cut at sin π, which is 1e-16 in NumPy and 0 in ONNX. So both waves are sines of
    # angles that are small where they are, with the digits of π that a float64 drops.
    beyond, dropped = (turns - 0.5) * (2 * np.pi), np.sin(np.pi)
    for_sine = graph.where(turns > 0.25, (beyond - dropped) * -1.0, turns * (2 * np.pi))
    for_cosine = beyond.then("Abs") - np.pi / 2
    for_cosine = for_cosine + graph.where(beyond > 0.0, -1.5 * dropped, 0.5 * dropped)
    waves = [angle.then("Sin").then("Unsqueeze", [2]) for angle in (for_sine, for_cosine)]
    return graph.join(waves, axis=2).then("Flatten")


def _scaled(numbers: Value, encoder: Encoder) -> Value:
    if dates := len(encoder.latest):
        latest = np.append(np.full(len(encoder.medians) - dates, np.inf), encoder.latest)
        numbers = numbers.graph.where(numbers > latest, latest, numbers)
    if encoder.quantiles is None:
        if (np.abs(encoder.spreads) < np.finfo(numbers.graph.dtype).tiny).any():
            raise out_of_range()
        scaled = numbers.less(encoder.centres) / encoder.spreads
        if not encoder.softens:
            return scaled
        return scaled / (scaled * scaled / SOFT_LIMIT**2 + 1.0).then("Sqrt")
    # A piecewise linear function is its first value, plus the part of each step that is passed.
    longest = max(2, *(pair.shape[1] for pair in encoder.quantiles))
    padded = [
        np.pad(pair, [(0, 0), (0, longest - pair.shape[1])], "edge") for pair in encoder.quantiles
    ]
    values, ranks = np.stack(padded, axis=1)
    widths: Array = np.diff(values)
    passed = numbers.then("Unsqueeze", [2]).less(values[:, :-1]) / np.where(widths > 0, widths, 1)
    return (passed.then("Clip", 0.0, 1.0) * np.diff(ranks)).sum(2, keep=False) + ranks[:, 0]


def _decided(decision: Decision, scores: OnnxScores, classes: int) -> tuple[Value, Value]:
    """Each row's class, and its probabilities."""
    calibration, evidence, graph = decision.calibration, scores.values, scores.values.graph
    tied = evidence.max() - scores.noise
    if graph.is_single and scores.noise:
        tied = tied - evidence.max().then("Abs") * float(4 * np.finfo(graph.dtype).eps)
    best = (evidence >= tied).number().first_largest()
    if scores.duels is not None and 2 < classes <= MOST_COUPLED_CLASSES:
        losing = scores.duels * -np.asarray(calibration.duel_slopes, float)
        worst = losing.max(2)
        logs = worst + (losing - worst).then("Exp").sum(2).then("Log")
        evidence = logs.then("Squeeze", [2]) * -1.0
    logits = evidence * float(calibration.slope) + np.asarray(calibration.biases, float)
    shares = logits.then("Softmax", axis=1)
    if decision.costs is not None and decision.positive is None:
        return (shares @ decision.costs.astype(float)).then("ArgMin", axis=1), shares
    if decision.threshold is not None and (positive := decision.positive) is not None:
        reached = shares.columns(positive, positive + 1) >= float(decision.threshold)
        return graph.where(reached, positive, 1 - positive), shares
    weights = np.ones(classes) if decision.weights is None else decision.weights
    if decision.by_weights:
        return (shares * weights).first_largest(), shares
    worth, own = shares * weights, best.one_hot(classes).number()
    above = worth >= (worth * own).sum()
    level = (shares * above.number()).sum() / (above.number() / weights).sum()
    shares = graph.where(above, level / weights, shares) * (own * graph.tolerance(1e-9) + 1.0)
    return best, shares / shares.sum()
