"""Uploaded files, each format in its own module."""

from bunrui.data.readers.csv_file import read_csv
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.libsvm_file import looks_like_libsvm, read_libsvm
from bunrui.data.readers.text import decode
from bunrui.data.table import Table
from bunrui.schemas.rows import ReadOptions

__all__ = ["Expected", "read_file"]


def read_file(content: bytes, options: ReadOptions, expected: Expected) -> Table:
    text = decode(content, options.encoding)
    if options.format == "libsvm" or (options.format is None and looks_like_libsvm(text)):
        return read_libsvm(text, options, expected)
    return read_csv(text, options, expected)
