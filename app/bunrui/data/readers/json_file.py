"""JSON Lines, or one JSON list of rows."""

import re
from contextlib import suppress
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from bunrui.data.json_table import json_table
from bunrui.data.limits import check_values
from bunrui.data.readers.json_rows import Lines, Piece, rows_in, without_comments
from bunrui.data.readers.survey import survey
from bunrui.data.readers.text import TextFile
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.schemas.findings import invalid
from bunrui.schemas.rows import NumberRows, Rows

_START = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{]|\[[^\r\n]*\]\s*(?:[\r\n]\s*\[|$))')
_CONSTANTS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
"""As Python writes them, though JSON has none."""
_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?|NaN|-?Infinity')
_SHAPES = get_args(get_args(Rows)[0])
"""Vectors of numbers, other vectors, and objects. All of a file's rows must have one."""


@cache
def _adapter(shape: int | None) -> TypeAdapter[Any]:
    return TypeAdapter(Rows if shape is None else _SHAPES[shape])


def looks_like_json(text: str) -> bool:
    return _START.match(without_comments(text.encode())) is not None


def read_json(file: TextFile) -> Table:
    """Writers often leave out a key whose value is missing, so an absent key is a missing cell."""
    source = rows_in(file)
    survey(source.counts(), check_values)
    misfits: dict[int, Piece] = {}
    for shape in range(len(_SHAPES)):
        rows: list[Any] = [] if shape else NumberRows()
        for piece in source.pieces():
            if (more := _parsed(piece.texts, shape)) is None:
                misfits[len(rows)] = piece
                break
            rows += more
        else:
            return json_table(rows)
    for first in sorted(misfits):
        _refuse_bad_row(source, misfits[first], first)
    raise InputError("The rows must all be objects, or all lists.", code="malformed_file")


def _as_list(texts: list[bytes]) -> bytes:
    text = b"[" + b",".join(texts) + b"]"
    if b"NaN" in text or b"Infinity" in text:
        return _STRING_OR_CONSTANT.sub(lambda found: _CONSTANTS.get(found[0], found[0]), text)
    return text


def _parsed(texts: list[bytes], shape: int) -> list[Any] | None:
    """Rows that are written alike share one object, as a file that packs well is full of them."""
    distinct = list(dict.fromkeys(texts))
    with suppress(ValidationError):
        rows = _adapter(shape).validate_json(_as_list(distinct))
        if len(rows) == len(distinct):
            return list(map(dict(zip(distinct, rows, strict=True)).__getitem__, texts))
    return None


def _refuse_bad_row(source: Lines, piece: Piece, first: int) -> None:
    for at, text in enumerate(piece.texts):
        if fault := _fault(text):
            where = source.where(piece, at, first + at)
            raise InputError(f"{where} {fault}.", code="malformed_file")


def _fault(text: bytes) -> str | None:
    try:
        found = len(_adapter(None).validate_json(_as_list([text])))
    except ValidationError as error:
        finding = invalid(error.errors(include_input=False)).findings[0]
        field = finding["field"].removeprefix("[0]").lstrip(".")
        why = re.sub(r" at line \d+ column \d+", "", finding["message"].replace("the body", "it"))
        return f"cannot be read: at {field}, {why}" if field else f"cannot be read: {why}"
    return None if found == 1 else "holds more than one row" if found else "is empty"
