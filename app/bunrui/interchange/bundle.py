"""A bundle: a zip of one JSON file and NumPy arrays, which holds any model whole."""

import io
import json
from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from bunrui.interchange.archives import Archive, zipped
from bunrui.interchange.checks import check_state
from bunrui.model.model import Model
from bunrui.model.stored import load_model, state_of, upgrade
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import TrainingReport

MANIFEST = "bundle.json"
_WHAT_IT_LACKS = (
    "It was exported without its training rows, so it has no novelty, no list of mistakes and no "
    "boundary, projection, ROC or calibration plot, and evaluations and if_better cannot tell "
    "which rows it trained on; export it with training_rows=true for those."
)


def write_bundle(model: Model, report: TrainingReport, training_rows: bool = False) -> bytes:
    """Without `training_rows`, it holds only those that the model cannot predict without."""
    if not training_rows:
        if model.sample is not None:
            report = report.model_copy(update={"warnings": [*report.warnings, _WHAT_IT_LACKS]})
        model = model.without_training_rows()
    files: dict[str, bytes] = {}
    places: dict[str, list[str | int]] = {}

    def store(path: list[str | int], array: Array) -> None:
        name, file = "arrays/" + ".".join(map(str, path)) + ".npy", io.BytesIO()
        np.save(file, array, allow_pickle=False)
        files[name], places[name] = file.getvalue(), path

    state = state_of(model)
    manifest = {
        "format": state.pop("format"),
        "report": report.model_dump(mode="json", include={*TrainingReport.model_fields}),
        "model": _without_arrays(state, [], store),
        "arrays": places,
    }
    return zipped({MANIFEST: json.dumps(manifest, allow_nan=False).encode(), **files})


def _without_arrays(
    value: Any, path: list[str | int], store: Callable[[list[str | int], Array], None]
) -> Any:
    """Arrays leave a null and are listed by their paths: a marker could be in users' own items."""
    if isinstance(value, np.ndarray):
        return store(path, value)
    if isinstance(value, dict):
        return {key: _without_arrays(part, [*path, key], store) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(part, [*path, at], store) for at, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def read_bundle(archive: Archive) -> tuple[Model, TrainingReport]:
    manifest = json.loads(archive.read(MANIFEST))
    state = manifest["model"]
    for name, path in manifest["arrays"].items():
        reduce(getitem, path[:-1], state)[path[-1]] = archive.array(name)
    check_state(state := upgrade(state | {"format": manifest["format"]}))
    model, report = load_model(state), TrainingReport.model_validate(manifest["report"])
    columns = [(column.name, column.type) for column in report.columns]
    schema = model.schema
    if (report.classes, report.input, columns) != (
        model.classes,
        schema.kind,
        list(zip(schema.names, schema.types, strict=True)),
    ):
        raise ValueError("its report describes another model")
    return model, report
