"""Delimited text. Arrow reads every cell as text; the types are ours to assign."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice
from typing import Any

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bunrui.data.readers.layout import Expected, Layout, find_layout, is_comment
from bunrui.data.spelling import decimal_mark
from bunrui.data.table import Table
from bunrui.data.text_table import Texts, TextTable
from bunrui.errors import InputError, count
from bunrui.schemas.rows import ReadOptions

MAX_CSV_COLUMNS = 50_000
_SAMPLE_CHARACTERS = 1 << 16
_SNIFFED_LINES = 60
_DELIMITERS = [",", ";", "\t", "|"]
_EXCEL_HINT = re.compile(r"sep=([,;|\t])\r?\n", re.IGNORECASE)
_END = "\x00end"


@dataclass(frozen=True)
class _Text:
    text: str
    delimiter: str
    quote: str

    def records(self) -> Iterator[tuple[int, int, list[str]]]:
        """Each record that is not empty: its line, its offset in the text, its trimmed cells."""
        lines = io.StringIO(self.text, newline="")
        reader = csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote)
        line = offset = 0
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    yield line + 1, offset, cells
                line, offset = reader.line_num, lines.tell()
        except csv.Error as error:
            raise InputError(
                f"Line {line + 1} has a quote that never closes, or a cell of more than "
                f"{csv.field_size_limit():,} characters.",
                code="malformed_file",
            ) from error


def read_csv(text: str, options: ReadOptions, expected: Expected) -> Table:
    if "\x00" in text:
        raise InputError(
            "The file holds NUL bytes, so it is not text in the encoding used; name its encoding.",
            code="unknown_encoding",
        )
    source = _with_dialect(text, options.delimiter)
    sample = _sample(source)
    if not sample:
        raise InputError("The file has no rows.", code="no_rows")
    rows = [cells for _, _, cells in sample]
    layout = find_layout(rows, options.header, expected)
    if layout.start >= len(rows):
        raise InputError("The file has a header and no rows.", code="no_rows")
    if layout.width > MAX_CSV_COLUMNS:
        raise InputError(
            f"The file has {layout.width:,} columns, and the limit is {MAX_CSV_COLUMNS:,}.",
            code="too_large",
        )

    def data_records() -> Iterator[tuple[int, list[str]]]:
        for line, _, cells in islice(source.records(), layout.start, None):
            if len(cells) == layout.width or not is_comment(cells):
                yield line, cells

    def locate(row: int) -> str:
        return f"line {next(islice(data_records(), row, None))[0]}"

    try:
        columns = _columns(source, sample[layout.start][1], layout.width)
    except pa.ArrowInvalid as error:
        raise _malformed(data_records(), layout.width) from error
    columns, header = _without_blank_edges(columns, _fitted_header(layout, columns))
    decimal = options.decimal or decimal_mark(chain.from_iterable(rows[layout.start :]))
    above = layout.start - (layout.header is not None)
    notes = [f"Skipped {count(above, 'row')} of titles or notes above the data."] if above else []
    return TextTable(columns, header, decimal, locate, notes)


def _with_dialect(text: str, delimiter: str | None) -> _Text:
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = "\n" + text[hint.end() :], delimiter or hint[1]
    lines = text[:_SAMPLE_CHARACTERS].splitlines()
    telling = [line for line in lines if line.strip() and not line.startswith("#")]
    dialect = clevercsv.Detector().detect(
        "\n".join(telling[:_SNIFFED_LINES]), delimiters=[delimiter] if delimiter else _DELIMITERS
    )
    found, quote = (dialect.delimiter, dialect.quotechar) if dialect else ("", "")
    return _Text(text, delimiter or found or ",", "'" if quote == "'" else '"')


def _sample(source: _Text) -> list[tuple[int, int, list[str]]]:
    sample = []
    for record in source.records():
        sample.append(record)
        if record[1] > _SAMPLE_CHARACTERS and len(sample) >= _SNIFFED_LINES:
            break
    return sample


def _columns(source: _Text, offset: int, width: int) -> list[Texts]:
    def skip_if_harmless(row: Any) -> str:
        cells = row.text.replace(source.delimiter, " ").strip()
        return "skip" if not cells or cells.startswith("#") else "error"

    names = [str(position) for position in range(width)]
    # Arrow lets an unclosed quote swallow the rest of the file. It would swallow this row too.
    end = "\n" + source.delimiter.join([_END] * width) + "\n"
    table = pyarrow.csv.read_csv(
        pa.py_buffer((source.text[offset:] + end).encode(errors="replace")),
        pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
        pyarrow.csv.ParseOptions(
            delimiter=source.delimiter,
            quote_char=source.quote,
            newlines_in_values=True,
            invalid_row_handler=skip_if_harmless,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    if table[-1][-1].as_py() != _END:
        raise pa.ArrowInvalid
    columns = [pc.utf8_trim_whitespace(column[:-1]) for column in table.columns]
    filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
    return columns if pc.all(filled).as_py() else [column.filter(filled) for column in columns]


def _malformed(records: Iterator[tuple[int, list[str]]], width: int) -> InputError:
    line = 1
    for row, (line, cells) in enumerate(records):
        if len(cells) != width:
            return InputError(
                f"Row {row + 1} (line {line}) has {count(len(cells), 'cell')}, but the others "
                f"have {width}.",
                code="wrong_width",
            )
    return InputError(f"Line {line} has a quote that never closes.", code="malformed_file")


def _is_blank(column: Texts) -> bool:
    return bool(pc.max(pc.binary_length(column)).as_py() == 0)


def _fitted_header(layout: Layout, columns: list[Texts]) -> list[str] | None:
    """The header at the data's width, where only trailing delimiters made them differ."""
    header = layout.header
    if header is None:
        return None
    if any(header[layout.width :]) or not all(map(_is_blank, columns[len(header) :])):
        raise InputError(
            f"The header names {count(len(header), 'column')}, but the rows have {layout.width}.",
            code="wrong_width",
        )
    return (header + [""] * layout.width)[: layout.width]


def _without_blank_edges(
    columns: list[Texts], header: list[str] | None
) -> tuple[list[Texts], list[str] | None]:
    """Drops the columns with no name and no cells that a spreadsheet leaves around a table."""
    if header is None:
        return columns, None
    kept = [at for at, column in enumerate(columns) if header[at] or not _is_blank(column)]
    return [columns[at] for at in kept], [header[at] for at in kept]
