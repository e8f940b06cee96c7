"""A request's data as a table, whether it came as rows, as a file or from a stored data set.

The readers are imported where they are used: a process that sees only JSON never loads Arrow.
"""

import hashlib
from collections.abc import Mapping
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, TypeAdapter

from bunrui.data.joined_table import joined
from bunrui.data.json_table import json_table
from bunrui.data.schema import Schema
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError
from bunrui.registry.files import FileStore, MissingFileError
from bunrui.schemas.datasets import DatasetPart, Manifest
from bunrui.schemas.rows import STRUCTURES, ReadOptions, Rows
from bunrui.schemas.training import GivenRows

Request = TypeVar("Request", bound=BaseModel)


def require_one_source(request: Any, has_file: bool) -> None:
    takes_dataset = hasattr(request, "dataset")
    if (request.rows is not None) + has_file + bool(takes_dataset and request.dataset) != 1:
        choices = "one of rows, a file and a dataset" if takes_dataset else "either rows or a file"
        raise InputError(f"Send {choices}.", code="no_rows")
    if getattr(request, "columns", None) is not None and request.rows is None:
        raise InputError("columns names the cells of rows; a file names its own, in a header.")


def with_defaults(request: Request, defaults: Mapping[str, Any]) -> Request:
    """`defaults` fill the fields that the caller left unset."""
    unset = type(request).model_fields.keys() - request.model_fields_set
    if getattr(request, "labels", None) is not None:
        unset -= {"target"}
    fields: dict[str, Any] = type(request).model_fields
    parsed = {
        n: TypeAdapter(fields[n].annotation).validate_python(defaults[n])
        for n in unset & defaults.keys()
    }
    return request.model_copy(update=parsed)


def new_table(request: Any, upload: Upload | None) -> Table:
    """For a training, which has only the target's name to go by."""
    if upload is None:
        return json_table(request.rows or [], request.columns)
    from bunrui.data.readers import Expected, read_file

    return read_file(
        upload, request, Expected([request.target] if isinstance(request.target, str) else [])
    )


def table_for(
    schema: Schema,
    options: ReadOptions,
    rows: Rows | None,
    upload: Upload | None,
    columns: list[str] | None = None,
) -> Table:
    """For a model, whose schema decides."""
    if upload is None:
        return json_table(rows or [], columns, complete=schema.kind not in STRUCTURES)
    from bunrui.data.readers import Expected, read_file

    expected = Expected(
        names=[*schema.names, *filter(None, [schema.target])],
        known=True,
        named=schema.named,
        first_index=schema.first_index,
        features=len(schema.names) if schema.first_index is None else schema.source_width,
        reading=schema.reading,
    )
    return read_file(upload, options, expected)


def stored_table(files: FileStore, manifest: Manifest) -> Table:
    tables = [_part_table(files, manifest.parts[0], manifest.options, None)]
    tables += [_part_table(files, part, {}, tables[0]) for part in manifest.parts[1:]]
    return joined(tables)


def _part_table(
    files: FileStore, part: DatasetPart, options: dict[str, Any], first: Table | None
) -> Table:
    from bunrui.data.readers import Expected, read_file

    try:
        content = files.content(part.key) if part.is_file else files.read(part.key)
    except MissingFileError:
        raise InputError(
            "The data set was deleted before it was read.", code="dataset_not_found"
        ) from None
    if not part.is_file:
        given = GivenRows.model_validate_json(content)  # type: ignore[arg-type]
        return json_table(given.rows or [], given.columns)
    expected = Expected([target] if isinstance(target := options.get("target"), str) else [])
    if first is not None:
        index = None if first.own_labels() is None else first.first_index
        expected = Expected(
            first.names, True, first.header is not None, index, first.width, first.reading
        )
    return read_file(content, ReadOptions(**part.options), expected)


def digest(content: Upload) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def rows_digest(request: Any) -> str:
    given = [request.rows, request.columns, request.labels, request.paired_rows]
    try:
        return digest(orjson.dumps(given))
    except orjson.JSONEncodeError:  # an integer past 64 bits
        return digest(repr(given).encode())


def manifest_digest(manifest: Manifest) -> str:
    digests = [part.sha256 for part in manifest.parts]
    return digests[0] if len(digests) == 1 else digest("".join(digests).encode())
