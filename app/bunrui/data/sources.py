"""A request's data as a table, whether it came as rows or as a file.

The readers are imported where they are used: a process that sees only JSON never loads Arrow.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import orjson
from pydantic import BaseModel, TypeAdapter

from bunrui.data.json_table import json_table
from bunrui.data.schema import Schema
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError
from bunrui.schemas.rows import STRUCTURES, ReadOptions, Rows
from bunrui.schemas.training import TrainRequest

Request = TypeVar("Request", bound=BaseModel)


def require_one_source(request: Any, has_file: bool) -> None:
    fields = vars(request)  # pydantic is slow to say that it lacks an attribute
    takes_dataset = "dataset" in fields
    if (request.rows is not None) + has_file + bool(takes_dataset and request.dataset) != 1:
        choices = "one of rows, a file and a dataset" if takes_dataset else "either rows or a file"
        raise InputError(f"Send {choices}.", code="no_rows")
    if fields.get("columns") is not None and request.rows is None:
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
        return json_table(request.rows or [], request.columns).with_decimal(request.decimal)
    from bunrui.data.readers import Expected, read_file

    expected = Expected([request.target] if isinstance(request.target, str) else [])
    return read_file(upload, request, expected).with_decimal(request.decimal)


def table_for(
    schema: Schema,
    options: ReadOptions,
    rows: Rows | None,
    upload: Upload | None,
    columns: list[str] | None = None,
    in_pieces: bool = False,
) -> Table:
    """For a model, whose schema decides."""
    if upload is None:
        table = json_table(rows or [], columns, complete=schema.kind not in STRUCTURES)
        return table.with_decimal(options.decimal)
    from bunrui.data.readers import Expected, read_file

    expected = Expected(
        names=[*schema.names, *filter(None, [schema.target])],
        known=True,
        named=schema.named,
        first_index=schema.first_index,
        features=len(schema.names) if schema.first_index is None else schema.source_width,
        reading=schema.reading,
        texts=_columns_of_text(schema, options),
        in_pieces=in_pieces,
    )
    return read_file(upload, options, expected).with_decimal(options.decimal)


def _columns_of_text(schema: Schema, options: ReadOptions) -> list[str | int]:
    own: list[Any] = schema.names if schema.named else schema.source_positions
    columns = [column for column, kind in zip(own, schema.types, strict=False) if kind != "number"]
    ids = getattr(options, "id_column", None)
    return [*columns, *getattr(options, "keep", ()), *([] if ids is None else [ids])]


def digest(content: Upload) -> str:
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with content.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(request: Any, upload: Upload | None) -> str:
    if upload is not None:
        return digest(upload)
    given = [request.rows, request.columns, request.labels, getattr(request, "paired_rows", None)]
    try:
        return digest(orjson.dumps(given))
    except orjson.JSONEncodeError:  # an integer past 64 bits
        return digest(repr(given).encode())


class Source(NamedTuple):
    """A training's table, not yet read."""

    read: Callable[[], Table]
    sha256: str

    @classmethod
    def of(
        cls, request: TrainRequest, upload: Upload | None, like: Schema | None = None
    ) -> "Source":
        require_one_source(request, upload is not None)
        sha256 = source_digest(request, upload)
        if like is None or upload is None:
            return cls(partial(new_table, request, upload), sha256)
        return cls(partial(table_for, like, request, None, upload), sha256)
