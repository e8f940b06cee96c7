"""Uploaded files, each format in its own module."""

import zipfile
from collections.abc import Callable

from bunrui.data.readers.arff_file import looks_like_arff, read_arff
from bunrui.data.readers.csv_file import read_csv
from bunrui.data.readers.fasta_file import looks_like_fasta, read_fasta
from bunrui.data.readers.json_file import looks_like_json, read_json
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.libsvm_file import looks_like_libsvm, read_libsvm
from bunrui.data.readers.parquet_file import read_parquet
from bunrui.data.readers.sdf_file import looks_like_sdf, read_sdf
from bunrui.data.readers.text import ZIP_ERRORS, TextFile, open_bytes
from bunrui.data.readers.tu_files import read_tu
from bunrui.data.readers.xlsx_file import read_xlsx
from bunrui.data.table import Table, Upload
from bunrui.errors import InputError
from bunrui.schemas.rows import FileFormat, ReadOptions

__all__ = ["Expected", "read_file"]

_SIGNS: dict[FileFormat, Callable[[str], bool]] = {
    "arff": looks_like_arff,
    "sdf": looks_like_sdf,
    "fasta": looks_like_fasta,
    "jsonl": looks_like_json,
    "libsvm": looks_like_libsvm,
}
_WHOLE_TEXT = {"arff": read_arff, "sdf": read_sdf, "fasta": read_fasta, "jsonl": read_json}
_UNREADABLE = {b"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook", b"%PDF": "a PDF"}


def read_file(upload: Upload, options: ReadOptions, expected: Expected) -> Table:
    kind = options.format or _binary_format(upload)
    if kind in ("xlsx", "parquet", "tu"):
        with open_bytes(upload) as file:
            if kind == "xlsx":
                table = read_xlsx(file, options, expected)
            else:
                table = read_parquet(file) if kind == "parquet" else read_tu(file)
        table.reading = {"format": kind, **table.reading}
        return table

    text = TextFile(upload, options.encoding)
    if kind == "tsv":
        kind, options = "csv", options.model_copy(update={"delimiter": options.delimiter or "\t"})
    likely = (name for name, fits in _SIGNS.items() if fits(text.head))
    name: str = kind or next(likely, "csv")
    if name == "csv":
        table = read_csv(text, options, expected)
    elif name == "libsvm":
        table = read_libsvm(text.read(), options, expected)
    else:
        table = _WHOLE_TEXT[name](text.read())
    table.reading = {"format": name, "encoding": text.encoding, **table.reading}
    return table


def _binary_format(upload: Upload) -> FileFormat | None:
    with open_bytes(upload) as file:
        start = file.read(8)
        for signature, kind in _UNREADABLE.items():
            if start.startswith(signature):
                detail = f"The file is {kind}; save the table as CSV or xlsx."
                raise InputError(detail, code="unknown_format")
        if not start.startswith(b"PK\x03\x04"):
            return "parquet" if start.startswith(b"PAR1\x15") else None
        try:
            names = [name.lower() for name in zipfile.ZipFile(file).namelist()]
        except ZIP_ERRORS:
            names = []
    if "xl/workbook.xml" in names:
        return "xlsx"
    if any(name.endswith("_a.txt") for name in names):
        return "tu"
    detail = "The file is a zip archive, but neither an xlsx workbook nor TU files; send the table."
    raise InputError(detail, code="unknown_format")
