"""Results as CSV that a spreadsheet opens without running anything."""

import codecs
import io
import re
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
import orjson

from bunrui.data.spelling import is_number
from bunrui.schemas.json_text import json_bytes

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_QUOTED = re.compile(r'[",\r\n]')
_ODD_START = re.compile(r"\x00[\s=+\-@＝＋－＠]")
_MOVED_AT_ONCE = 1 << 20


def cell_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return json_bytes(value).decode()
    return "" if value is None else str(value)


def _cell(value: Any) -> str:
    text = cell_text(value)
    if isinstance(value, str) and _FORMULA.match(text) and not is_number(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def _cells(values: Any) -> Sequence[str]:
    if isinstance(values, np.ndarray):
        spelt = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
        return spelt[1:-1].decode().split(",") if len(values) else []
    kinds = set(map(type, values))
    if kinds == {str}:
        joined = "\x00" + "\x00".join(values)
        if not (any(mark in joined for mark in '",\r\n') or _ODD_START.search(joined)):
            return values
    if len(kinds - {type(None)}) > 1 or not kinds <= {str, int, bool, type(None)}:
        return list(map(_cell, values))
    return list(map({value: _cell(value) for value in set(values)}.__getitem__, values))


class CsvWriter:
    """Takes runs of rows. `file` must be empty, and readable too."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self._has_header, self._is_marked = file, False, False

    def write(self, columns: Sequence[tuple[str, Any]]) -> None:
        lines = [] if self._has_header else [",".join(_cell(name) for name, _ in columns)]
        lines += map(",".join, zip(*(_cells(values) for _, values in columns), strict=True))
        if len(columns) == 1:  # an empty line would be no row
            lines = [line or '""' for line in lines]
        text, self._has_header = "\r\n".join([*lines, ""]), True
        if not (self._is_marked or text.isascii()):
            self._mark()
        self.file.write(text.encode())

    def _mark(self) -> None:
        """Without the mark, Excel reads UTF-8 in the machine's own code page."""
        file, carried = self.file, codecs.BOM_UTF8
        file.seek(0)
        while block := file.read(_MOVED_AT_ONCE):
            file.seek(-len(block), io.SEEK_CUR)
            block, carried = (both := carried + block)[: len(block)], both[len(block) :]
            file.write(block)
        file.write(carried)
        self._is_marked = True


def write_csv(columns: Sequence[tuple[str, Any]]) -> bytes:
    CsvWriter(file := io.BytesIO()).write(columns)
    return file.getvalue()
