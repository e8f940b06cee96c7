"""The OpenAPI entries of bodies that routes parse themselves, and the examples on /docs."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from bunrui.api.body_stream import ARROW_TYPES
from bunrui.schemas.service import Problem

_REFERENCE = "#/components/schemas/{model}"
_PARSED_BY_ROUTES: dict[type[BaseModel], None] = {Problem: None}
_JSON_ONLY = {"rows", "columns"}

DESCRIPTION = """
POST a table to `/train`, then send new rows to `/predict`.

The examples run as they stand, from the top down: the first trains the model `xor` that the
others use.
"""

TRAIN_EXAMPLES: dict[str, dict[str, Any]] = {
    "Vectors": {
        "name": "xor",
        "algorithm": "svm",
        "params": {"C": 10, "kernel": {"type": "rbf", "gamma": 1}},
        "rows": [[0, 0], [0, 1], [1, 0], [1, 1]],
        "labels": ["no", "yes", "yes", "no"],
    },
    "Objects, with a category and a missing cell": {
        "name": "fruit",
        "algorithm": "nearest_prototype",
        "target": "kind",
        "rows": [
            {"grams": 180, "colour": "red", "kind": "apple"},
            {"grams": None, "colour": "green", "kind": "apple"},
            {"grams": 90, "colour": "yellow", "kind": "lemon"},
            {"grams": 105, "colour": "yellow", "kind": "lemon"},
        ],
    },
    "Enough rows to validate, with costs": {
        "name": "invoices",
        "algorithm": "logistic",
        "rows": [[days] for days in (1, 2, 3, 5, 8, 13, 35, 9, 30, 40, 45, 50, 60, 75)],
        "labels": ["paid"] * 7 + ["lost"] * 7,
        "costs": {"lost": {"paid": 4}},
    },
    "Sequences": {
        "name": "dna",
        "algorithm": "svm",
        "params": {"kernel": {"type": "spectrum", "k": 2}},
        "rows": ["TATAAT", "TATATT", "GCGCGC", "GGCGCC"],
        "labels": ["promoter", "promoter", "other", "other"],
    },
    "A projection": {
        "name": "plane",
        "algorithm": "pca",
        "rows": [[0, 0, 1], [1, 2, 0], [2, 3, 3]],
    },
}
TRAIN_EXAMPLES["A second version"] = TRAIN_EXAMPLES["Vectors"] | {"params": {"C": 100}}
ALIAS_EXAMPLES = {
    "The first version": {"version": 1},
    "A canary for a tenth of the requests": {"version": 1, "canary": {"version": 2, "share": 0.1}},
    "The second version": {"version": 2},
}
TRANSFORM_EXAMPLES = {"After the projection's example": {"model": "plane", "rows": [[1, 1, 1]]}}
EVALUATE_EXAMPLES = {"Vectors": {"rows": [[0.1, 0.9], [0.9, 1]], "labels": ["yes", "no"]}}
DATASET_EXAMPLES = {"Objects": {"target": "kind", "rows": [{"grams": 180, "kind": "apple"}]}}
APPEND_EXAMPLES = {"Objects": {"rows": [{"grams": 90, "kind": "lemon"}]}}
GRAM_EXAMPLES = {"Sequences": {"kernel": {"type": "spectrum", "k": 2}, "rows": ["ABAB", "BABA"]}}
PLAYGROUND_EXAMPLES = {
    "Two points": {"points": [[-1, 0], [1, 1]], "labels": [0, 1], "algorithm": "svm"}
}
INFER_EXAMPLES = {
    "One matrix": {
        "inputs": [{"name": "input", "shape": [1, 2], "datatype": "FP64", "data": [0, 1]}]
    }
}
INVOCATION_EXAMPLES = {
    "A data frame": {"dataframe_split": {"columns": ["x0", "x1"], "data": [[0, 1]]}}
}
PREDICT_EXAMPLES = {
    "Vectors": {"model": "xor", "rows": [[0, 1], [1, 1]], "include": ["scores"]},
    "Objects": {"model": "xor", "rows": [{"x1": 1, "x0": 0}]},
}


def request_body(
    model: type[BaseModel], examples: dict[str, Any], form_example: dict[str, str] | None = None
) -> dict[str, Any]:
    """`openapi_extra` for a route. With `form_example`, it also takes a file."""
    _PARSED_BY_ROUTES[model] = None
    content: dict[str, Any] = {
        "application/json": {
            "schema": {"$ref": _REFERENCE.format(model=model.__name__)},
            "examples": {title: {"value": body} for title, body in examples.items()},
        }
    }
    if form_example is not None:
        content["multipart/form-data"] = {"schema": _form_schema(model, form_example)}
    return {"requestBody": {"required": True, "content": content}}


def or_arrow(body: dict[str, Any]) -> dict[str, Any]:
    """Adds Arrow to what `request_body` gave."""
    about = "The rows. The other fields go in the query, spelt as in a form."
    schema = {"schema": {"type": "string", "format": "binary", "description": about}}
    body["requestBody"]["content"] |= {kind.decode(): schema for kind in ARROW_TYPES}
    return body


def form_body(model: type[BaseModel], file: str) -> dict[str, Any]:
    """`openapi_extra` for a route that takes only a form. `file` describes its file."""
    content = {"multipart/form-data": {"schema": _form_schema(model, {}, file)}}
    return {"requestBody": {"required": True, "content": content}}


def _form_schema(
    model: type[BaseModel],
    example: dict[str, str],
    about_file: str = "A table, sequences or graphs.",
) -> dict[str, Any]:
    # Without an empty example, Swagger UI would fill each box with the word "string".
    fields = {
        name: {
            "type": "string",
            "description": field.description or "",
            "examples": [example.get(name, "")],
        }
        for name, field in model.model_fields.items()
        if name not in _JSON_ONLY
    }
    required = [name for name, field in model.model_fields.items() if field.is_required()]
    file = {"type": "string", "format": "binary", "description": about_file}
    return {
        "type": "object",
        "description": "Objects and lists are JSON text. An empty field is left at its default.",
        "required": ["file", *required],
        "properties": {"file": file} | {name: fields[name] for name in required} | fields,
    }


def complete_openapi(app: FastAPI) -> None:
    """Adds the schemas that `request_body` refers to, and each algorithm's parameters."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        schemas = document["components"]["schemas"]
        if "TrainRequest" not in schemas:
            pairs = [(model, "validation") for model in _PARSED_BY_ROUTES]
            schemas |= models_json_schema(pairs, ref_template=_REFERENCE)[1]["$defs"]  # type: ignore[arg-type]
            _add_algorithms(schemas)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def _add_algorithms(schemas: dict[str, Any]) -> None:
    from bunrui.fitting.catalogue import catalogue  # loads scikit-learn

    methods = catalogue(_REFERENCE).algorithms
    for method in methods:
        own = dict(method.params)
        schemas |= own.pop("$defs", {})
        schemas[own["title"]] = own
    fields = schemas["TrainRequest"]["properties"]
    fields["algorithm"]["enum"] = [method.name for method in methods]
    fields["params"] = {
        "description": fields["params"]["description"],
        "anyOf": [{"$ref": _REFERENCE.format(model=m.params["title"])} for m in methods],
    }
