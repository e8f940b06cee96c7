"""Cuts JSON Lines, or one JSON list, into the texts of its rows, a piece at a time."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from bunrui.data.limits import check_line
from bunrui.data.readers.survey import codes_of, filled_lines, occurrences
from bunrui.data.readers.text import TextFile
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array

_COMMENT = re.compile(rb"\n(?:#|//|```).*")
_ONE_LIST = re.compile(rb"\s*\[\s*[\[{]")
_CUT = b"\xff"
"""No UTF-8 holds it."""


class Piece(NamedTuple):
    first_line: int
    texts: list[bytes]


def without_comments(text: bytes, starts_a_line: bool = True) -> bytes:
    if not any(mark in text for mark in b"#/`"):
        return text
    return _COMMENT.sub(b"\n", b"\n" * starts_a_line + text)[starts_a_line:]


def rows_in(file: TextFile) -> "Lines":
    return (OneList if _ONE_LIST.match(without_comments(file.head.encode())) else Lines)(file)


class Lines:
    def __init__(self, file: TextFile) -> None:
        self.file = file

    def counts(self) -> Iterator[tuple[int, int]]:
        for text in self.file.pieces():
            yield (rows := filled_lines(text, b"#/`")), rows + occurrences(text, b",")

    def pieces(self) -> Iterator[Piece]:
        line = 1
        for text in self.file.pieces():
            lines = without_comments(text).split(b"\n")
            yield Piece(line, list(filter(bytes.strip, lines)))
            line += len(lines) - 1

    def where(self, piece: Piece, at: int, row: int) -> str:
        """The place of a piece's text, which is that row of the file."""
        lines = enumerate(self.file.lines(), 1)
        filled = (number for number, line in lines if without_comments(line.encode()).strip())
        return f"Line {next(islice(filled, row, None))}"


class OneList(Lines):
    def counts(self) -> Iterator[tuple[int, int]]:
        return ((len(ends), occurrences(text, b",")) for text, ends, _ in self._runs())

    def pieces(self) -> Iterator[Piece]:
        for text, ends, line in self._runs():
            marked = codes_of(text).copy()
            marked[ends] = ord(_CUT)
            yield Piece(line, marked.tobytes().split(_CUT)[:-1])

    def where(self, piece: Piece, at: int, row: int) -> str:
        own = piece.texts[at]
        above = b"".join(piece.texts[:at]) + own[: len(own) - len(own.lstrip())]
        line = piece.first_line + above.count(b"\n")
        return f"Row {row + 1} (line {line})"

    def _runs(self) -> Iterator[tuple[bytes, Array, int]]:
        """Whole rows, the place of the comma or bracket that ends each, and their first line."""
        text, line, opened, closed, starts_a_line = b"", 1, False, False, True
        for fresh in self.file.pieces(any_length=True):
            text += without_comments(fresh, starts_a_line)
            starts_a_line = fresh.endswith(b"\n")
            if not opened:
                above, _, text = text.partition(b"[")
                line, opened = line + above.count(b"\n"), True
            if not closed:
                ends, closed = _row_ends(text)
                if len(ends):
                    whole, text = text[: ends[-1] + 1], text[ends[-1] + 1 :]
                    yield whole, ends, line
                    line += occurrences(whole, b"\n")
            if closed and text.strip():
                break
            check_line(len(text))
        if not closed or text.strip():
            fault = "more follows its list" if closed else "its list never closes"
            detail = f"The file cannot be read: {fault}, from line {line}."
            raise InputError(detail, code="malformed_file")


def _row_ends(text: bytes) -> tuple[Array, bool]:
    """In a text that starts at a row of a list. With whether the last end closes the list."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    codes = codes_of(text)
    folded = codes | 0x20  # which turns a square bracket into a curly one
    steps = (folded == ord("{")).view(np.int8) - (folded == ord("}")).view(np.int8)
    commas = codes == ord(",")
    if b'"' in text:
        outside = ~np.bitwise_xor.accumulate((codes == ord('"')).view(np.uint8)).view(bool)
        steps, commas = steps * outside, commas & outside
    depths = np.cumsum(steps, dtype=np.int8)  # the parser refuses a row before it is so deep
    ends = np.flatnonzero(commas & (depths == 0))
    closing = np.flatnonzero(depths == -1)[:1]
    if not len(closing):
        return ends, False
    closed = text[closing[0]] == ord("]")
    return np.append(ends[ends < closing[0]], closing[: int(closed)]), closed
