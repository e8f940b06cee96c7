"""Uploaded files, each format in its own module."""

import io
import re
from collections.abc import Callable

from bunrui.data.readers.archive import ZIP, Member, Stored, only_table, open_bytes, zipped_format
from bunrui.data.readers.arff_file import looks_like_arff, read_arff
from bunrui.data.readers.arrow_file import read_arrow
from bunrui.data.readers.csv_file import read_csv
from bunrui.data.readers.fasta_file import looks_like_fasta, read_fasta
from bunrui.data.readers.json_file import looks_like_json, read_json
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.libsvm_file import looks_like_libsvm, read_libsvm
from bunrui.data.readers.parquet_file import read_parquet
from bunrui.data.readers.sdf_file import looks_like_sdf, read_sdf
from bunrui.data.readers.stats_file import PACKAGES, read_stats
from bunrui.data.readers.text import TextFile
from bunrui.data.readers.tu_files import read_tu
from bunrui.data.readers.workbook_file import WORKBOOKS, read_workbook
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError, quote
from bunrui.schemas.rows import FileFormat, ReadOptions

__all__ = ["Expected", "read_file"]

_SIGNS: dict[FileFormat, Callable[[str], bool]] = {
    "arff": looks_like_arff,
    "sdf": looks_like_sdf,
    "fasta": looks_like_fasta,
    "jsonl": looks_like_json,
    "libsvm": looks_like_libsvm,
}
_SELF_DESCRIBING = {"arff": read_arff, "sdf": read_sdf, "fasta": read_fasta, "jsonl": read_json}
_SIGNATURES: dict[FileFormat, bytes] = {
    "parquet": rb"PAR1\x15",
    "arrow": rb"(?s)ARROW1\x00\x00|\xff{4}...\x00",
    "xls": rb"\xd0\xcf\x11\xe0",
    "sav": rb"\$FL[23]@\(#\)",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xpt": rb"HEADER RECORD\*{7}LIB",
}


def read_file(upload: Upload, options: ReadOptions, expected: Expected) -> Table:
    stored: Stored = upload
    found = _binary_format(upload)
    if found == "zip" and options.format != "tu":
        stored = member = only_table(upload)
        if (found := _binary_format(member)) == "zip":
            name = quote(member.about.filename)
            detail = f"The zip archive holds another, {name}; send the table."
            raise InputError(detail, code="unknown_format")
    kind = options.format or found
    if kind not in ("parquet", "arrow", "tu", *WORKBOOKS, *PACKAGES):
        return _read_text(stored, kind, options, expected)
    upload = stored.content() if isinstance(stored, Member) else stored
    with open_bytes(upload) as file:
        if kind in WORKBOOKS:
            table = read_workbook(file, kind, options, expected)
        elif kind in PACKAGES:
            table = read_stats(file, kind, options)
        elif kind == "parquet":
            table = read_parquet(file, options, expected)
        elif kind == "arrow":
            table = read_arrow(file, options, expected)
        else:
            table = read_tu(upload)
    table.reading = {"format": kind, **table.reading}
    return table


def _read_text(stored: Stored, kind: str | None, options: ReadOptions, expected: Expected) -> Table:
    text = TextFile(stored, options.encoding, expected.reading.get("encoding"))
    if kind == "tsv":
        kind, options = "csv", options.model_copy(update={"delimiter": options.delimiter or "\t"})
    likely = (name for name, fits in _SIGNS.items() if fits(text.head))
    name: str = kind or next(likely, "csv")
    if name == "csv":
        table = read_csv(text, options, expected)
    elif name == "libsvm":
        table = read_libsvm(text, options, expected)
    else:
        table = _SELF_DESCRIBING[name](text)
    table.reading = {"format": name, "encoding": text.encoding, **table.reading}
    table.notes = [*text.notes, *table.notes]
    return table


def _binary_format(stored: Stored) -> str | None:
    with open_bytes(stored) as file:
        start = file.read(32)
        if start.startswith(ZIP):
            whole = io.BytesIO(stored.content()) if isinstance(stored, Member) else file
            return zipped_format(whole) or "zip"
    if start.startswith(b"%PDF"):
        raise InputError("The file is a PDF; save the table as CSV or xlsx.", code="unknown_format")
    return next((kind for kind, sign in _SIGNATURES.items() if re.match(sign, start)), None)
