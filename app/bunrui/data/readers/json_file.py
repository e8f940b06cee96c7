"""JSON Lines, or one JSON list of rows."""

import re
from functools import cache

from pydantic import TypeAdapter, ValidationError

from bunrui.data.json_table import json_table
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.schemas.findings import invalid
from bunrui.schemas.rows import Rows

_START = re.compile(r'\s*(?:\{\s*"|\[\s*[\[{]|\[[^\r\n]*\]\s*(?:[\r\n]\s*\[|$))')
_COMMENT = re.compile(r"^(?:#|//|```).*", re.MULTILINE)
_ONE_LIST = re.compile(r"\s*\[\s*[\[{]")
_CONSTANTS = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'}
"""As Python writes them, though JSON has none."""
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|NaN|-?Infinity')


@cache
def _adapter() -> TypeAdapter[Rows]:
    return TypeAdapter(Rows)


def looks_like_json(text: str) -> bool:
    return _START.match(_COMMENT.sub("", text)) is not None


def read_json(text: str) -> Table:
    """Writers often leave out a key whose value is missing, so an absent key is a missing cell."""
    text = _COMMENT.sub("", text)
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_CONSTANT.sub(lambda found: _CONSTANTS.get(found[0], found[0]), text)
    if _ONE_LIST.match(text):
        return json_table(_rows(text, "The file"))
    lines = text.split("\n")
    numbered = [(at, line) for at, line in enumerate(lines, 1) if line.strip()]
    try:
        rows = _adapter().validate_json("[" + ",".join(line for _, line in numbered) + "]")
    except ValidationError:
        rows = []
    if len(rows) != len(numbered):
        for at, line in numbered:
            if len(_rows(f"[{line}]", f"Line {at}")) != 1:
                raise InputError(f"Line {at} holds more than one row.", code="malformed_file")
        raise InputError("The lines must all be objects, or all lists.", code="malformed_file")
    return json_table(rows)


def _rows(text: str, where: str) -> Rows:
    try:
        return _adapter().validate_json(text)
    except ValidationError as error:
        finding = invalid(error.errors(include_input=False)).findings[0]
        field = finding["field"].removeprefix("[0]" * (where != "The file")).lstrip(".")
        why = re.sub(r" at line 1 column \d+", "", finding["message"].replace("the body", "it"))
        cause = f"at {field}, {why}" if field else why
        raise InputError(f"{where} cannot be read: {cause}.", code="malformed_file") from None
