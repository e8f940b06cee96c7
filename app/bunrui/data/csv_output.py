"""Results as CSV that a spreadsheet opens without running anything."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from bunrui.data.spelling import is_number
from bunrui.schemas.json_text import json_bytes

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def _cell(value: Any) -> Any:
    if isinstance(value, bool | list | dict):
        value = json_bytes(value).decode()
    if isinstance(value, str) and _FORMULA.match(value) and not is_number(value):
        return "'" + value
    return value


def write_csv(columns: Sequence[tuple[str, Sequence[Any]]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_cell(name) for name, _ in columns)
    writer.writerows(zip(*(map(_cell, values) for _, values in columns), strict=True))
    content = text.getvalue()
    # Without the mark, Excel reads UTF-8 in the machine's own code page.
    return content.encode("ascii" if content.isascii() else "utf-8-sig")
