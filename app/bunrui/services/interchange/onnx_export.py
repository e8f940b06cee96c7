"""A vector model, from its raw columns to its label, as one ONNX graph."""

from importlib.metadata import version

import numpy as np
import orjson
from onnx import helper

from bunrui.assessment.decision import Decision
from bunrui.data.encoder import Encoder
from bunrui.data.spelling import MISSING_CATEGORIES
from bunrui.errors import quote, quote_all
from bunrui.numerics.arrays import Array
from bunrui.predictors.duels import MOST_COUPLED_CLASSES
from bunrui.services.interchange.onnx_graph import DOUBLE, OPSETS, TEXT, Graph, Value, cannot
from bunrui.services.interchange.onnx_scores import Scores, scores_of
from bunrui.services.pipeline import Pipeline

_OUTPUTS = ("label", "scores", "probabilities", "vectors")


def write_onnx(pipeline: Pipeline) -> bytes:
    schema, classes = pipeline.schema, pipeline.classes
    if schema.kind != "vector":
        raise cannot(f"a model of {schema.kind} rows")
    if unread := [schema.names[at] for at in schema.of_type("date") + schema.of_type("text")]:
        raise cannot(f"the reading of dates or text, as in {quote_all(unread)}")
    graph, declare = Graph(frozenset(schema.names)), helper.make_tensor_value_info
    if schema.levels:
        if clash := [name for name in schema.names if name in _OUTPUTS]:
            raise cannot(f"a column that has an output's name, {quote(clash[0])}")
        columns = zip(schema.names, schema.types, strict=True)
        inputs = [declare(n, DOUBLE if of == "number" else TEXT, ["rows", 1]) for n, of in columns]
    else:
        inputs = [declare("input", DOUBLE, ["rows", len(schema.names)])]
    scores = scores_of(
        pipeline.predictor, _encoded(pipeline, [Value(graph, i.name) for i in inputs])
    )

    results, outputs = [scores.values], [declare("vectors", DOUBLE, ["rows", "components"])]
    if classes:
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        chosen, probabilities = _decided(pipeline.decision, scores, len(classes))
        results = [
            graph.op("Gather", labels, chosen.then("Squeeze", [1])),
            scores.values,
            probabilities,
        ]
        outputs = [declare("label", helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"])]
        outputs += [declare(name, DOUBLE, ["rows", len(classes)]) for name in _OUTPUTS[1:3]]
    for result, output in zip(results, outputs, strict=True):
        graph.nodes.append(helper.make_node("Identity", [result.name], [output.name]))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "bunrui", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        ir_version=8,
        producer_name="bunrui",
        producer_version=version("bunrui"),
    )
    lists = {"columns": schema.names, "classes": classes}
    helper.set_model_props(model, {name: orjson.dumps(of).decode() for name, of in lists.items()})
    return model.SerializeToString()


def _encoded(pipeline: Pipeline, inputs: list[Value]) -> Value:
    schema, encoder, graph, blocks = pipeline.schema, pipeline.encoder, inputs[0].graph, []
    if schema.numeric_slots:
        numbers = (
            graph.join([inputs[at] for at in schema.numeric_slots]) if schema.levels else inputs[0]
        )
        # Only NaN is not at least itself; IsNaN lacks float64 in older runtimes.
        numbers = graph.where(numbers >= numbers, numbers, encoder.medians)
        blocks.append(_scaled(numbers, encoder))
    for at, levels, mode, output in zip(
        schema.category_slots, schema.levels, encoder.modes, encoder.outputs, strict=True
    ):
        places = dict(zip(levels, output.tolist(), strict=False))
        places |= {
            spelling: places[level]
            for level in places.keys() & {"true", "false"}
            for spelling in (level.upper(), level.title())
        }
        places |= dict.fromkeys(MISSING_CATEGORIES, int(output[mode]))
        found = inputs[at].then(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=list(places),
            values_int64s=list(places.values()),
            default_int64=-1,
        )
        blocks.append(found.then("Equal", np.unique(output[output >= 0])).number())
    return graph.join(blocks)


def _scaled(numbers: Value, encoder: Encoder) -> Value:
    if encoder.quantiles is None:
        return (numbers - encoder.centres) / encoder.spreads
    # A piecewise linear function is its first value, plus the part of each step that is passed.
    longest = max(2, *(pair.shape[1] for pair in encoder.quantiles))
    padded = [
        np.pad(pair, [(0, 0), (0, longest - pair.shape[1])], "edge") for pair in encoder.quantiles
    ]
    values, ranks = np.stack(padded, axis=1)
    widths: Array = np.diff(values)
    passed = (numbers.then("Unsqueeze", [2]) - values[:, :-1]) / np.where(widths > 0, widths, 1)
    return (passed.then("Clip", 0.0, 1.0) * np.diff(ranks)).sum(2, keep=False) + ranks[:, 0]


def _decided(decision: Decision, scores: Scores, classes: int) -> tuple[Value, Value]:
    """Each row's class, and its probabilities."""
    calibration, evidence, graph = decision.calibration, scores.values, scores.values.graph
    best = (evidence >= evidence.max() - scores.noise).number().first_largest()
    if scores.duels is not None and 2 < classes <= MOST_COUPLED_CLASSES:
        losing = scores.duels * -np.asarray(calibration.duel_slopes, float)
        worst = losing.max(2)
        logs = worst + (losing - worst).then("Exp").sum(2).then("Log")
        evidence = logs.then("Squeeze", [2]) * -1.0
    logits = evidence * float(calibration.slope) + np.asarray(calibration.biases, float)
    shares = logits.then("Softmax", axis=1)
    if decision.threshold is not None and (positive := decision.positive) is not None:
        reached = shares.columns(positive, positive + 1) >= float(decision.threshold)
        return graph.where(reached, positive, 1 - positive), shares
    weights = np.ones(classes) if decision.weights is None else decision.weights
    worth, own = shares * weights, best.one_hot(classes).number()
    above = worth >= (worth * own).sum()
    level = (shares * above.number()).sum() / (above.number() / weights).sum()
    shares = graph.where(above, level / weights, shares) * (own * 1e-9 + 1.0)
    return best, shares / shares.sum()
