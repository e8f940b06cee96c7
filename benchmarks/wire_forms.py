"""How each server is asked for labels, and how it gives them."""

import json
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_JSON_LENGTH, _BYTES = "Inference-Header-Content-Length", "application/octet-stream"


class Form(NamedTuple):
    path: str
    request: Callable
    """Rows to a body and its headers."""
    labels: Callable
    """A response to a list."""


def in_json(path, body, labels):
    return Form(
        path,
        lambda rows: (json.dumps(body(rows)).encode(), {"Content-Type": "application/json"}),
        lambda response: labels(response.json()),
    )


def bare_floats(path):
    """float32 in and int64 out, with nothing around them."""
    return Form(
        path,
        lambda rows: (np.array(rows, "<f4").tobytes(), {"Content-Type": _BYTES}),
        lambda response: np.frombuffer(response.content, "<i8").tolist(),
    )


def json_tensors(model, datatype):
    def body(rows):
        flat = [cell for row in rows for cell in row]
        return {"inputs": [_tensor(rows, datatype) | {"data": flat}]}

    return in_json(f"/v2/models/{model}/infer", body, lambda answer: answer["outputs"][0]["data"])


def binary_tensors(model):
    def request(rows):
        tail = np.array(rows, "<f4").tobytes()
        given = _tensor(rows, "FP32") | {"parameters": {"binary_data_size": len(tail)}}
        wanted = {"name": "label", "parameters": {"binary_data": True}}
        head = json.dumps({"inputs": [given], "outputs": [wanted]}).encode()
        return head + tail, {"Content-Type": _BYTES, _JSON_LENGTH: str(len(head))}

    def labels(response):
        return np.frombuffer(
            response.content[int(response.headers[_JSON_LENGTH]) :], "<i8"
        ).tolist()

    return Form(f"/v2/models/{model}/infer", request, labels)


def _tensor(rows, datatype):
    return {"name": "x", "shape": [len(rows), len(rows[0])], "datatype": datatype}
