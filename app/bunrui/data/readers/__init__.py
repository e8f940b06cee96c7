"""Uploaded files, each format in its own module."""

from collections.abc import Callable

from bunrui.data.readers.csv_file import read_csv
from bunrui.data.readers.fasta_file import looks_like_fasta, read_fasta
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.libsvm_file import looks_like_libsvm, read_libsvm
from bunrui.data.readers.sdf_file import looks_like_sdf, read_sdf
from bunrui.data.readers.text import decode
from bunrui.data.readers.tu_files import looks_like_tu, read_tu
from bunrui.data.table import Table
from bunrui.schemas.rows import FileFormat, ReadOptions

__all__ = ["Expected", "read_file"]

_SIGNS: dict[FileFormat, Callable[[str], bool]] = {
    "sdf": looks_like_sdf,
    "fasta": looks_like_fasta,
    "libsvm": looks_like_libsvm,
}


def read_file(content: bytes, options: ReadOptions, expected: Expected) -> Table:
    if options.format == "tu" or (options.format is None and looks_like_tu(content)):
        return read_tu(content)
    text = decode(content, options.encoding)
    likely = (name for name, fits in _SIGNS.items() if fits(text))
    kind: str = options.format or next(likely, "csv")
    match kind:
        case "fasta":
            return read_fasta(text)
        case "sdf":
            return read_sdf(text)
        case "libsvm":
            return read_libsvm(text, options, expected)
    return read_csv(text, options, expected)
