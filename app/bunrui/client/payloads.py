"""Lists, arrays, data frames and files as request bodies."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from bunrui.frames.arrow import arrow_table, parquet_file, with_column
from bunrui.frames.plain import Data as Data, File as File, is_frame, plain, plain_rows

_MOST_JSON_CELLS = 20_000
_LABEL_NAMES = ("label", "class", "target")
_MOST_CLASSES = 1000
_TYPES_LOST_IN_JSON = ("cat", "enum", "date", "timedelta", "duration", "timestamp", "dictionary")


def content_of(file: File) -> bytes:
    return file if isinstance(file, bytes) else Path(file).expanduser().read_bytes()


def body(data: Data | None, **fields: Any) -> dict[str, Any]:
    """httpx's arguments: a form for a file or a large frame, and otherwise JSON."""
    table = arrow_table(data) if needs_parquet(data) else None
    return json_or_file(data if table is None else parquet_file(table), **fields)


def training_body(data: Data | None, stored: bool, /, **fields: Any) -> dict[str, Any]:
    """For the routes that learn the columns' types, which Parquet states and JSON cannot.

    A file that is `stored` must hold its own labels.
    """
    typed = any(name.startswith(_TYPES_LOST_IN_JSON) for name in _type_names(data).values())
    table = arrow_table(data) if typed or needs_parquet(data) else None
    if stored and table is not None and fields.get("labels") is not None:
        fields["labels"] = plain(fields["labels"])
        table = (
            None
            if fields.get("target") is not None
            else with_column(table, "label", fields["labels"])
        )
        fields |= {} if table is None else {"labels": None, "target": "label"}
    if table is None:
        return json_or_file(data, **_with_categories(data, fields))
    return json_or_file(parquet_file(table), **_with_typed_labels(table, fields))


def appending_body(
    data: Data, labels: Iterable[Any] | None, target: str | None, /, **fields: Any
) -> dict[str, Any]:
    """For a data set that began as a file, whose labels go in the column `target`."""
    table, labels = arrow_table(data), plain(labels)
    if table is not None and labels is not None:
        table = None if target is None else with_column(table, target, labels)
    if table is None:
        return json_or_file(data, labels=labels, **fields)
    return json_or_file(parquet_file(table), **fields)


def json_or_file(data: Data | None, **fields: Any) -> dict[str, Any]:
    """None leaves a field out."""
    fields = {name: plain(value) for name, value in fields.items() if value is not None}
    if isinstance(data, str | os.PathLike | bytes):
        return form([data], **fields)
    if data is not None:
        fields["rows"] = plain_rows(data)
    return {
        "content": to_json(fields, fallback=str),
        "headers": {"Content-Type": "application/json"},
    }


def form(files: Iterable[File], **fields: Any) -> dict[str, Any]:
    uploads = [("file", ("data", content_of(file))) for file in files]
    return {"data": form_texts(fields), "files": uploads}


def form_texts(fields: dict[str, Any]) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else to_json(value, fallback=str).decode()
        for name, value in fields.items()
        if value is not None
    }


def needs_parquet(data: Any) -> bool:
    """A float32 is read by its shortest text in a file, and must be the same number here."""
    kinds = _type_names(data).values()
    return bool(kinds) and (len(data) * len(kinds) > _MOST_JSON_CELLS or "float32" in kinds)


def _type_names(data: Any) -> dict[Any, str]:
    if not is_frame(data):
        return {}
    return dict(zip(data.columns, (str(kind).lower() for kind in data.dtypes), strict=True))


def _with_categories(data: Data | None, fields: dict[str, Any]) -> dict[str, Any]:
    """For a frame whose nested cells keep it in JSON."""
    declared = {
        name: "category"
        for name, kind in _type_names(data).items()
        if kind == "category" and isinstance(name, str)
    }
    return fields | {"types": declared | (fields.get("types") or {})} if declared else fields


def _with_typed_labels(table: Any, fields: dict[str, Any]) -> dict[str, Any]:
    """A file's labels are text or integers. `label_map` keeps True, 0.5 and "7" as they are."""
    if fields.get("labels") is not None or (column := _target(table, fields)) is None:
        return fields
    distinct = column.unique().drop_null()
    labels = distinct.to_pylist()
    changed = [
        isinstance(label, bool | float)
        or (isinstance(label, str) and label.lstrip("+-").replace(".", "", 1).isdecimal())
        for label in labels
    ]
    if not (0 < len(labels) <= _MOST_CLASSES and all(changed)):
        return fields
    missing = fields.get("missing_labels") or ()
    spelt = zip(distinct.cast("string").to_pylist(), labels, strict=True)
    typed = {text: label for text, label in spelt if text not in missing}
    return fields | {"label_map": typed | (fields.get("label_map") or {})}


def _target(table: Any, fields: dict[str, Any]) -> Any | None:
    target, names = fields.get("target"), table.column_names
    if isinstance(target, int):
        return table.column(target) if -len(names) <= target < len(names) else None
    wanted = _LABEL_NAMES if target is None else [target.lower()]
    found = [name for name in names if name == target] or [n for n in names if n.lower() in wanted]
    return table.column(found[0]) if len(found) == 1 else None
