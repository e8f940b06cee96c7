"""A bundle: a zip of one JSON file and NumPy arrays, which holds any model whole."""

import io
import json
from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np

from bunrui.errors import InputError
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import TrainingReport
from bunrui.services.interchange.archives import Archive, zipped
from bunrui.services.interchange.checks import check_state
from bunrui.services.pipeline import Pipeline

FORMAT = 1
MANIFEST = "bundle.json"


def write_bundle(pipeline: Pipeline, report: TrainingReport) -> bytes:
    files: dict[str, bytes] = {}
    places: dict[str, list[str | int]] = {}

    def store(path: list[str | int], array: Array) -> None:
        name, file = "arrays/" + ".".join(map(str, path)) + ".npy", io.BytesIO()
        np.save(file, array, allow_pickle=False)
        files[name], places[name] = file.getvalue(), path

    manifest = {
        "format": FORMAT,
        "report": report.model_dump(mode="json", include={*TrainingReport.model_fields}),
        "model": _without_arrays(pipeline.state(), [], store),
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


def read_bundle(archive: Archive) -> tuple[Pipeline, TrainingReport]:
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] > FORMAT:
        raise InputError(
            f"The bundle has format {manifest['format']}, and this release reads up to {FORMAT}; "
            "upgrade Bunrui.",
            code="newer_format",
        )
    state = manifest["model"]
    for name, path in manifest["arrays"].items():
        reduce(getitem, path[:-1], state)[path[-1]] = archive.array(name)
    check_state(state)
    pipeline, report = Pipeline.from_state(state), TrainingReport.model_validate(manifest["report"])
    columns = [(column.name, column.type) for column in report.columns]
    schema = pipeline.schema
    if (report.classes, report.input, columns) != (
        pipeline.classes,
        schema.kind,
        list(zip(schema.names, schema.types, strict=True)),
    ):
        raise ValueError("its report describes another model")
    return pipeline, report
