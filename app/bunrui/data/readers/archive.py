"""Zip archives, which are never extracted to disk."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, NamedTuple, TypeAlias

from bunrui.data.limits import check_expanded
from bunrui.data.table import Upload
from bunrui.errors import InputError, quote, quote_all
from bunrui.schemas.rows import FileFormat

ZIP = b"PK\x03\x04"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError)
"""All that a damaged archive can raise."""
_PARTS: dict[str, FileFormat] = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsb",
    "meta-inf/manifest.xml": "ods",
}
_NO_TABLE = re.compile(
    r"/$|(^|/)(__MACOSX/|\.[^./]|~\$|(thumbs\.db|desktop\.ini)$)"
    r"|(^|/)(read_?me|licen[cs]e|citation|changelog)(\.txt|\.md|\.rst)?$"
    r"|\.(pdf|docx?|rtf|html?|png|jpe?g|names|py|r|ipynb)$",
    re.IGNORECASE,
)


class Member(NamedTuple):
    """A file in an archive, which is unpacked as it is read."""

    archive: Upload
    about: zipfile.ZipInfo

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        name = quote(self.about.filename)
        check_expanded(self.about.file_size)
        # Python unpacks the other methods with no bound, whatever size the archive states.
        if self.about.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            detail = f"The zip archive packs {name} in an unusual way; use Deflate."
            raise InputError(detail, code="unknown_format")
        try:
            with open_bytes(self.archive) as file, _opened(file).open(self.about) as packed:
                yield packed
        except InputError:
            raise
        except _ZIP_ERRORS as error:
            detail = f"{name} in the zip archive is damaged or has a password."
            raise InputError(detail, code="malformed_file") from error

    def content(self) -> bytes:
        with self.open() as packed:
            return packed.read(self.about.file_size)


Stored: TypeAlias = Upload | Member


def open_bytes(stored: Stored) -> AbstractContextManager[IO[bytes]]:
    if isinstance(stored, Member):
        return stored.open()
    return io.BytesIO(stored) if isinstance(stored, bytes) else stored.open("rb")


def _opened(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _ZIP_ERRORS as error:
        detail = "The zip archive is damaged or cut short."
        raise InputError(detail, code="malformed_file") from error


def zipped_format(file: IO[bytes]) -> FileFormat | None:
    """The format whose parts the archive holds. None if it is only a wrapper."""
    names = [name.lower() for name in _opened(file).namelist()]
    parts = [name for name in names if name.endswith(".txt") and not _NO_TABLE.search(name)]
    if len(parts) > 1 and any(n.endswith(("_a.txt", "_graph_indicator.txt")) for n in parts):
        return "tu"
    return next((kind for part, kind in _PARTS.items() if part in names), None)


def expanded_size(file: IO[bytes]) -> int:
    check_expanded(size := sum(member.file_size for member in _opened(file).infolist()))
    return size


def members(archive: Upload) -> list[Member]:
    with open_bytes(archive) as file:
        return [Member(archive, about) for about in _opened(file).infolist()]


def only_table(archive: Upload) -> Member:
    """The one file that is not clutter or documentation."""
    found = [of for of in members(archive) if not _NO_TABLE.search(of.about.filename)]
    if len(found) != 1:
        names = quote_all(member.about.filename for member in found)
        held = f"several files: {names}" if found else "no table"
        raise InputError(f"The zip archive holds {held}; send one table.", code="unknown_format")
    return found[0]
