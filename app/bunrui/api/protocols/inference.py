"""One Open Inference request: tensors to a table, and an answer to tensors."""

import uuid
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from bunrui.api.protocols.rows import rows_table, usable_names
from bunrui.api.protocols.tensors import datatype_of, read_tensors, write_tensor
from bunrui.data.array_table import ArrayTable
from bunrui.data.schema import Schema
from bunrui.data.spelling import value_text
from bunrui.data.table import Table
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.schemas.protocols import (
    Datatype,
    InferRequest,
    ModelMetadata,
    OutputParameters,
    TensorMetadata,
    WantedOutput,
)
from bunrui.schemas.rows import STRUCTURES
from bunrui.services.serving.cache import Served

_CLASSIFIER_FIELDS = {"label": "labels", "scores": "scores", "probabilities": "probabilities"}
# As MLServer and KServe name them, so that their callers need change only the URL.
_OTHER_NAMES = {"predict": "labels", "output-0": "labels", "predict_proba": "probabilities"}
_MOST_UNASKED_SCORES = 1_000_000
_ONLY_LABELS = (
    f"Only label is sent, as there are over {_MOST_UNASKED_SCORES:,} scores; name the other "
    "outputs to get them."
)


def _row_count(schema: Schema, request: InferRequest) -> int:
    """A flat tensor is one row, unless it can be a column."""
    shape = request.inputs[0].shape or [1]
    is_flat = len(request.inputs) == len(shape) == 1
    return 1 if is_flat and len(schema.names) > 1 and schema.kind not in STRUCTURES else shape[0]


def with_json(served: Served, raw: bytes) -> tuple[bytes, int]:
    """A raw binary request as an ordinary one, and the length of its JSON."""
    tensor, *others = metadata_of(served, []).inputs
    if others:
        detail = f"A request without JSON needs a model of one input, not {len(others) + 1}."
        raise InputError(detail, code="bad_tensor")
    rows, width = 1, tensor.shape[1]
    if tensor.datatype == "BYTES":
        raw = len(raw).to_bytes(4, "little") + raw
    else:
        rows, rest = divmod(len(raw), 8 * width)
        if rest:
            detail = f"The body has {count(len(raw), 'byte')}, but a row of FP64 has {8 * width}."
            raise InputError(detail, code="bad_tensor")
    fields = {"shape": [rows, width], "parameters": {"binary_data_size": len(raw)}}
    head = orjson.dumps(
        {"inputs": [tensor.model_dump() | fields], "parameters": {"binary_data_output": True}}
    )
    return head + raw, len(head)


def table_of(schema: Schema, request: InferRequest, binary: memoryview) -> Table:
    arrays = read_tensors(request.inputs, binary)
    names = [tensor.name for tensor in request.inputs]
    if len(arrays) == 1:
        (array,) = arrays
        matrix = array.reshape(_row_count(schema, request), -1)
        if schema.kind in STRUCTURES and matrix.shape[1] == 1:
            return rows_table([_item(cell) for cell in matrix[:, 0].tolist()])
        return ArrayTable(matrix.T)
    for name, array in zip(names, arrays, strict=True):
        if array.size != len(array) or len(array) != len(arrays[0]):
            raise InputError(
                f"Input {quote(name)} has the shape {[*array.shape]}; with several inputs, each "
                f"is one column of the shape [{len(arrays[0])}, 1].",
                code="bad_tensor",
            )
    if len(set(names)) < len(names):
        raise InputError("Two inputs have the same name.", code="bad_tensor")
    return ArrayTable([array.ravel() for array in arrays], usable_names(schema, names))


def _item(cell: Any) -> Any:
    """A graph, or a sequence with more to it, comes as JSON text."""
    try:
        return orjson.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell
    except orjson.JSONDecodeError as error:
        raise InputError(f"The item {quote(cell)} is not valid JSON.", code="bad_tensor") from error


def wanted_fields(served: Served, request: InferRequest) -> list[tuple[WantedOutput, str]]:
    """Each output, with the field of the answer that it is made from."""
    own = _CLASSIFIER_FIELDS if served.model.classes else {"vectors": "vectors"}
    scores = _row_count(served.model.schema, request) * len(served.model.classes)
    unasked = ["label"] if scores > _MOST_UNASKED_SCORES else own
    wanted = []
    for output in request.outputs or [WantedOutput(name=name) for name in unasked]:
        field = own.get(output.name) or _OTHER_NAMES.get(output.name)
        ranked = output.parameters and output.parameters.classification
        if field not in own.values() or (ranked and field == "vectors"):
            raise InputError(
                f"The model has no such output as {quote(output.name)}, only {quote_all(own)}.",
                code="unknown_output",
            )
        wanted.append((output, "probabilities" if ranked and field == "labels" else field or ""))
    return wanted


def response_of(
    request: InferRequest, wanted: list[tuple[WantedOutput, str]], answer: dict[str, Any]
) -> tuple[bytes, bytes | None]:
    """The JSON, and the binary tail if there is one."""
    tensors, tails, classes = [], [], answer.get("classes", [])
    for output, field in wanted:
        options, as_bytes = output.parameters or OutputParameters(), False
        if options.binary_data is not None:
            as_bytes = options.binary_data
        elif request.parameters is not None:
            as_bytes = request.parameters.binary_data_output
        datatype: Datatype = "FP64"
        values = answer[field]
        if options.classification:
            datatype, values = "BYTES", _ranked(values, classes, options.classification)
        elif field == "labels":
            datatype, values = datatype_of(classes), np.array(values, object)
        tensor, tail = write_tensor(output.name, datatype, values, as_bytes)
        tensors.append(tensor)
        tails += [tail] * as_bytes
    response = {
        "model_name": answer["model"],
        "model_version": str(answer["version"]),
        "id": request.id or uuid.uuid4().hex,
        "outputs": tensors,
    }
    cut_short = bool(classes) and not request.outputs and len(wanted) == 1
    if warnings := [*answer["warnings"], *[_ONLY_LABELS] * cut_short]:
        response["parameters"] = {"warnings": " ".join(warnings)}
    return orjson.dumps(response), b"".join(tails) if tails else None


def _ranked(scores: NDArray[Any], classes: list[Any], most: int) -> NDArray[Any]:
    names = [label if isinstance(label, str) else value_text(label) for label in classes]
    order = np.argsort(-scores, axis=1, kind="stable")[:, :most].tolist()
    ranked = zip(scores.tolist(), order, strict=True)
    return np.array(
        [[f"{row[at]:f}:{at}:{names[at]}" for at in best] for row, best in ranked], object
    )


def metadata_of(served: Served, versions: list[int]) -> ModelMetadata:
    schema, classes = served.model.schema, served.model.classes

    def tensor(name: str, datatype: Datatype, *shape: int) -> TensorMetadata:
        return TensorMetadata(name=name, datatype=datatype, shape=[-1, *shape])

    if schema.kind in STRUCTURES:
        inputs = [tensor("input", "BYTES", 1)]
    elif set(schema.types) == {"number"}:
        inputs = [tensor("input", "FP64", len(schema.names))]
    else:
        columns = zip(schema.names, schema.types, strict=True)
        inputs = [tensor(name, "FP64" if of == "number" else "BYTES", 1) for name, of in columns]
    outputs = [tensor("vectors", "FP64", -1)]
    if classes:
        outputs = [tensor(name, "FP64", len(classes)) for name in ("scores", "probabilities")]
        outputs.insert(0, tensor("label", datatype_of(classes)))
    lists = {"columns": schema.names, "classes": classes}
    return ModelMetadata(
        name=served.name,
        versions=list(map(str, versions)),
        platform="bunrui",
        inputs=inputs,
        outputs=outputs,
        properties={name: orjson.dumps(values).decode() for name, values in lists.items()},
    )
