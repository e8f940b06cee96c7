"""Delimited text as records: a few by Python for their line numbers, and in bulk by Arrow."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from typing import IO, Any, NamedTuple, Self

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bunrui.data.limits import MAX_CELL_LENGTH
from bunrui.data.readers.text import TextFile
from bunrui.errors import InputError
from bunrui.numerics.threads import spread

SNIFFED_LINES, _LEAST_SNIFFED = 60, 15
_PIECE, _PIECES_AT_ONCE = 1 << 20, 8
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
        sample = "\n".join(
            lines[
                : max(_LEAST_SNIFFED, min(SNIFFED_LINES, 3000 // max(map(len, lines), default=1)))
            ]
        )[:20_000]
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

    def chunks(
        self, first_line: int, width: int, numeric: Collection[int] = ()
    ) -> Iterator[list[Any]]:
        """Runs of rows as columns of trimmed text, without the empty rows.

        Columns that are in `numeric` at the time may come as floats instead, which is faster.
        """
        with self.file.open() as text:
            for _ in range(first_line - 1):
                _line(text)
            carried, pieces = "", 1  # at first one, which shows the caller the numeric columns
            while any(
                fresh := [_without_nul(text.read(_PIECE)) + _line(text) for _ in range(pieces)]
            ):
                fresh[0], carried, pieces = carried + fresh[0], "", _PIECES_AT_ONCE
                try:
                    table = pa.concat_tables(spread(partial(self._table, width, numeric), fresh))
                except MalformedError:  # perhaps only a piece that ends inside a quoted cell
                    table, carried = self._up_to_the_last_record(width, "".join(fresh))
                yield _trimmed_columns(table)
            if carried:
                raise MalformedError

    def _up_to_the_last_record(self, width: int, text: str) -> tuple[Any, str]:
        """All cells as text, and the last record if it is unfinished."""
        with suppress(MalformedError):
            return self._table(width, (), text), ""
        lines = io.StringIO(text, newline="").readlines()
        try:
            last = max(record.line for record in self._parsed(lines)) - 1
        except InputError:
            raise MalformedError from None
        return self._table(width, (), "".join(lines[:last])), "".join(lines[last:])

    def _table(self, width: int, numeric: Collection[int], text: str) -> Any:
        def skip_if_harmless(row: Any) -> str:
            cells = row.text.replace(self.delimiter, " ").strip()
            return "skip" if not cells or cells.startswith("#") else "error"

        types = {str(at): pa.float64() if at in numeric else pa.string() for at in range(width)}
        # Arrow lets an unclosed quote swallow the rest of the text. It would swallow this row too.
        end = f"\n{('0' + self.delimiter) * (width - 1)}{_END}\n"
        content = (text + end).encode(errors="replace")
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=list(types), block_size=len(content) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=self.quote,
                    newlines_in_values=False,  # only matters between blocks, and there is one
                    invalid_row_handler=skip_if_harmless,
                ),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "?", "NA"]),
            )
        except pa.ArrowInvalid as error:
            raise MalformedError from error
        if not len(table) or table[-1][-1].as_py() != _END:
            raise MalformedError
        return table[:-1]


def _trimmed_columns(table: Any) -> list[Any]:
    columns = table.columns
    texts = {
        at: pc.utf8_trim_whitespace(c) for at, c in enumerate(columns) if c.type == pa.string()
    }
    if any((pc.max(pc.utf8_length(c)).as_py() or 0) > MAX_CELL_LENGTH for c in texts.values()):
        raise MalformedError
    columns = [texts.get(at, column) for at, column in enumerate(columns)]
    filled = (pc.not_equal(c, "") if at in texts else c.is_valid() for at, c in enumerate(columns))
    for kept in accumulate(filled, pc.or_):
        if pc.all(kept).as_py():
            return columns
    return [column.filter(kept) for column in columns]
