"""An upload as text, which can be read more than once without ever being held whole."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from charset_normalizer import from_bytes

from bunrui.data.limits import MAX_EXPANDED_BYTES, check_expanded
from bunrui.data.table import Upload
from bunrui.errors import InputError, quote

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
"""All that a damaged archive can raise."""

_ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
_BLOCK = 1 << 20
_GZIP = b"\x1f\x8b"


def open_bytes(upload: Upload) -> IO[bytes]:
    return io.BytesIO(upload) if isinstance(upload, bytes) else upload.open("rb")


class TextFile:
    def __init__(self, upload: Upload, encoding: str | None) -> None:
        self.upload, self.encoding = upload, encoding or "utf_8"
        sample = self._telling_bytes()
        if encoding is None:
            # Its guess from letter frequencies can outrank UTF-8, which is never valid by accident.
            matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
            match = min(matches, key=lambda found: (found.encoding != "utf_8", found), default=None)
            if match is None:
                raise InputError(
                    "The file is not text in UTF-8, UTF-16, cp932 or cp1252; name its encoding.",
                    code="unknown_encoding",
                )
            self.encoding = match.encoding
        self.head = self.read(1 << 16)

    @contextmanager
    def _bytes(self) -> Iterator[IO[bytes]]:
        with open_bytes(self.upload) as file:
            compressed = file.read(2) == _GZIP
            file.seek(0)
            try:
                yield gzip.GzipFile(fileobj=file) if compressed else file  # type: ignore[misc]
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                detail = "The gzip file is damaged or cut short."
                raise InputError(detail, code="malformed_file") from error

    def _telling_bytes(self) -> bytes:
        """The lines around the first byte that is not ASCII. This pass also checks the size."""
        with self._bytes() as file:
            sample = file.read(_BLOCK)
            while sample.isascii() and (block := file.read(_BLOCK)):
                check_expanded(file.tell())
                sample = block
            sample += (more := file.read(_BLOCK))
            compressed = isinstance(file, gzip.GzipFile)
            self.size = (
                file.seek(MAX_EXPANDED_BYTES + 1) if compressed else file.seek(0, io.SEEK_END)
            )
            check_expanded(self.size)
        return sample[: max(map(sample.rfind, b"\r\n"))] if len(more) == _BLOCK else sample

    @contextmanager
    def open(self) -> Iterator[IO[str]]:
        with self._bytes() as file:
            try:
                text = io.TextIOWrapper(file, self.encoding, newline="")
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

    def read(self, characters: int = -1) -> str:
        """With any line end as a line feed."""
        with self.open() as text:
            return text.read(characters).replace("\r\n", "\n").replace("\r", "\n")
