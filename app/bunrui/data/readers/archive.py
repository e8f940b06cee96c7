"""Zip archives, which are never extracted to disk."""

import re
import zipfile
from typing import IO

from bunrui.data.limits import check_expanded
from bunrui.data.readers.text import ZIP_ERRORS
from bunrui.errors import InputError, quote, quote_all
from bunrui.schemas.rows import FileFormat

ZIP = b"PK\x03\x04"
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


def _opened(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except ZIP_ERRORS as error:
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


def only_table(file: IO[bytes]) -> tuple[str, bytes]:
    """The name and content of the one file that is not clutter or documentation."""
    archive = _opened(file)
    members = [member for member in archive.infolist() if not _NO_TABLE.search(member.filename)]
    if len(members) != 1:
        held = f"several files: {quote_all(m.filename for m in members)}" if members else "no table"
        raise InputError(f"The zip archive holds {held}; send one table.", code="unknown_format")
    member = members[0]
    check_expanded(member.file_size)
    # Python unpacks the other methods with no bound, whatever size the archive states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        detail = f"The zip archive packs {quote(member.filename)} in an unusual way; use Deflate."
        raise InputError(detail, code="unknown_format")
    try:
        with archive.open(member) as packed:
            return member.filename, packed.read(member.file_size)
    except ZIP_ERRORS as error:
        detail = f"{quote(member.filename)} in the zip archive is damaged or has a password."
        raise InputError(detail, code="malformed_file") from error
