"""Delimited text as records: a few by Python for their line numbers, and in bulk by Arrow."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import IO, Any, NamedTuple, Self

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bunrui.data.limits import MAX_CELL_LENGTH
from bunrui.data.readers.text import TextFile
from bunrui.data.text_table import Texts
from bunrui.errors import InputError

SNIFFED_LINES = 60
_CHUNK = 1 << 23
_MAX_LINE = 1 << 24
_DELIMITERS = [",", ";", "\t", "|"]
_EXCEL_HINT = re.compile(r"sep=([,;|\t])\r?\n", re.IGNORECASE)
_END = "\x00end"

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))


class MalformedError(Exception):
    """Somewhere a row has the wrong width, or a quote never closes."""


class Record(NamedTuple):
    line: int
    cells: list[str]


def _line(text: IO[str]) -> str:
    if len(line := text.readline(_MAX_LINE)) == _MAX_LINE:
        raise InputError(f"A line is longer than {_MAX_LINE:,} characters.", code="too_large")
    return _without_nul(line)


def _without_nul(text: str) -> str:
    if "\x00" in text:
        raise InputError(
            "The file holds NUL bytes, so it is not text in the encoding used; name its encoding.",
            code="unknown_encoding",
        )
    return text


@dataclass(frozen=True)
class CsvFile:
    file: TextFile
    delimiter: str
    quote: str

    @classmethod
    def sniffed(cls, file: TextFile, delimiter: str | None) -> Self:
        if hint := _EXCEL_HINT.match(_without_nul(file.head)):
            delimiter = delimiter or hint[1]
        lines = [line for line in file.head.splitlines() if line.strip() and line[0] != "#"]
        sample = "\n".join(lines[:SNIFFED_LINES])[:20_000]
        dialect = clevercsv.Detector().detect(sample, [delimiter] if delimiter else _DELIMITERS)
        found, quote = (dialect.delimiter, dialect.quotechar) if dialect else ("", "")
        return cls(file, delimiter or found or ",", "'" if quote == "'" else '"')

    def _parsed(self, lines: Iterable[str]) -> Iterator[Record]:
        reader = csv.reader(lines, delimiter=self.delimiter, quotechar=self.quote)
        line = 1
        try:
            for cells in reader:
                yield Record(line, [cell.strip() for cell in cells])
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"Line {line} has a quote that never closes, or a cell of more than "
                f"{MAX_CELL_LENGTH:,} characters.",
                code="malformed_file",
            ) from error

    def records(self) -> Iterator[Record]:
        """Those that are not empty, trimmed."""
        hinted = _EXCEL_HINT.match(self.file.head) is not None
        with self.file.open() as text:
            for record in islice(self._parsed(iter(lambda: _line(text), "")), hinted, None):
                if any(record.cells):
                    yield record

    def chunks(self, first_line: int, width: int) -> Iterator[list[Texts]]:
        """Runs of rows as trimmed columns, without the empty rows."""
        with self.file.open() as text:
            for _ in range(first_line - 1):
                _line(text)
            carried = ""
            while fresh := _without_nul(text.read(_CHUNK)) + _line(text):
                chunk, carried = carried + fresh, ""
                try:
                    columns = self._columns(chunk, width)
                except MalformedError:  # perhaps only because the chunk ends inside a quoted cell
                    lines = io.StringIO(chunk, newline="").readlines()
                    last = self._start_of_last_record(lines)
                    columns, carried = (
                        self._columns("".join(lines[:last]), width),
                        "".join(lines[last:]),
                    )
                yield columns
            if carried:
                raise MalformedError

    def _start_of_last_record(self, lines: list[str]) -> int:
        try:
            return max(record.line for record in self._parsed(lines)) - 1
        except InputError:
            raise MalformedError from None

    def _columns(self, chunk: str, width: int) -> list[Texts]:
        def skip_if_harmless(row: Any) -> str:
            cells = row.text.replace(self.delimiter, " ").strip()
            return "skip" if not cells or cells.startswith("#") else "error"

        names = [str(position) for position in range(width)]
        # Arrow lets an unclosed quote swallow the rest of the text. It would swallow this row too.
        content = (chunk + "\n" + self.delimiter.join([_END] * width) + "\n").encode(
            errors="replace"
        )
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(content) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.quote,
                    newlines_in_values=True,
                    invalid_row_handler=skip_if_harmless,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            raise MalformedError from error
        if not len(table) or table[-1][-1].as_py() != _END:
            raise MalformedError
        columns = [pc.utf8_trim_whitespace(c[:-1].combine_chunks()) for c in table.columns]
        if any((pc.max(pc.utf8_length(c)).as_py() or 0) > MAX_CELL_LENGTH for c in columns):
            raise MalformedError
        if pc.all(pc.not_equal(columns[0], "")).as_py():
            return columns
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in columns))
        return [column.filter(filled) for column in columns]
