"""An upload as text, which can be read more than once without ever being held whole."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import chardet

from bunrui.data.limits import check_expanded, check_line, check_lines, longest_line
from bunrui.data.readers.archive import Stored, open_bytes
from bunrui.data.readers.survey import occurrences
from bunrui.errors import InputError, quote

_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_CODE_PAGES = [
    "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp932", "cp949", "gb18030", "big5hkscs",
]  # fmt: skip
_HEAD_START = {"cp1252": 0.03, "cp932": 0.03}
"""The commonest, added to their confidence. Without it, `città` is Cyrillic."""
_WORD = re.compile(rb"(?<![@-\xff])[@-\x7f]*+[\x80-\xff][@-\xff]*")
"""With a byte outside ASCII. No double-byte character holds a byte below `@`."""
_BLOCK = 1 << 20
_GZIP = b"\x1f\x8b"


def next_line(text: IO[str]) -> str:
    check_line(len(line := text.readline(longest_line())))
    return line


def _words(sample: bytes) -> bytes:
    """Each once. Among a table's digits and repeated labels, a language's statistics are lost."""
    if b"\0" in sample:  # UTF-16 has no words in single bytes
        return sample
    found = () if sample.isascii() else islice(_WORD.finditer(sample), 20_000)
    return b"".join(word + b" " for word in dict.fromkeys(match[0] for match in found))


def _code_page_that_fits(words: bytes, encoding: str | None) -> str | None:
    try:
        words.decode(encoding or "")
    except (LookupError, ValueError):
        return None
    return None if encoding is None or "utf" in encoding.lower() else encoding


class TextFile:
    def __init__(
        self, stored: Stored, encoding: str | None, in_training: str | None = None
    ) -> None:
        self.stored, self.encoding = stored, encoding or "utf_8"
        self.notes: list[str] = []
        sample = self._telling_bytes()
        if encoding is None:
            self._guess(_words(sample), in_training)
        with self.open(newline=None) as text:
            self.head = text.read(1 << 16)

    def _guess(self, words: bytes, in_training: str | None) -> None:
        familiar = _code_page_that_fits(words, in_training)
        matches = chardet.detect_all(
            words,
            ignore_threshold=True,
            include_encodings=_UNICODE if familiar else _UNICODE + _CODE_PAGES,
            no_match_encoding=None,
            compat_names=False,
        )
        best = max(matches, key=lambda m: m["confidence"] + _HEAD_START.get(m["encoding"] or "", 0))
        name = codecs.lookup(best["encoding"] or familiar or _CODE_PAGES[0]).name
        self.encoding = name.replace("-", "_").removesuffix("_sig")
        if self.encoding not in ("utf_8", "utf_16"):
            shown = words[:1000].decode(self.encoding, "ignore").split() or [""]
            self.notes = [
                f"The encoding was guessed to be {self.encoding}, which gives words like "
                f"{quote(max(shown[:5], key=len))}; set encoding if that is wrong."
            ]

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with open_bytes(self.stored) as file:
            compressed = file.read(2) == _GZIP
            file.seek(0)
            try:
                yield gzip.GzipFile(fileobj=file) if compressed else file  # type: ignore[misc]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                detail = "The gzip file is damaged or cut short."
                raise InputError(detail, code="malformed_file") from error

    def _telling_bytes(self) -> bytes:
        """The lines around the first byte that is not ASCII. This pass also takes the size."""
        sample, more, self.size, feeds, returns = b"", b"", 0, 0, 0
        with self._bytes() as file:
            while block := file.read(_BLOCK):
                self.size += len(block)
                feeds += occurrences(block, b"\n")
                returns += occurrences(block, b"\r")
                check_expanded(self.size)
                check_lines(max(feeds, returns))
                if not more and sample.isascii():
                    sample = block
                elif not more:
                    more = block
        sample, self.most_lines = sample + more, feeds + returns + 1
        return sample[: max(map(sample.rfind, b"\r\n"))] if len(more) == _BLOCK else sample

    @contextmanager
    def open(self, newline: str | None = "") -> Iterator[IO[str]]:
        with self._bytes() as file:
            try:
                text = io.TextIOWrapper(file, self.encoding, newline=newline)
                if text.read(1) != "\ufeff":
                    text.seek(0)
            except (LookupError, ValueError) as error:
                raise self._unreadable() from error
            try:
                yield text
            except UnicodeError as error:
                raise self._unreadable() from error

    def _unreadable(self) -> InputError:
        return InputError(
            f"The file cannot be read with encoding {quote(self.encoding)}; name its encoding.",
            code="unknown_encoding",
        )

    def pieces(self, any_length: bool = False) -> Iterator[bytes]:
        """Runs of whole lines in UTF-8, with any line end as a line feed.

        With `any_length`, a long line comes in several.
        """
        with self.open(newline=None) as text:
            while piece := text.read(_BLOCK):
                piece += text.readline(_BLOCK) if any_length else next_line(text)
                yield piece.encode(errors="replace")

    def lines(self) -> Iterator[str]:
        for piece in self.pieces():
            yield from piece.decode().removesuffix("\n").split("\n")
