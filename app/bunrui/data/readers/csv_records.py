"""Delimited text as records: a few by Python for their line numbers, and in bulk by Arrow."""

import csv
import io
import re
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, count, groupby, islice
from typing import IO, Any, NamedTuple, Self

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bunrui.data.limits import MAX_CELL_LENGTH
from bunrui.data.readers.text import TextFile, next_line
from bunrui.errors import InputError
from bunrui.numerics.threads import spread

SNIFFED_LINES, _LEAST_SNIFFED = 60, 15
_PIECE, _PIECES_AT_ONCE = 1 << 20, 8
ENDING = 1 << 16
_DELIMITERS = [",", ";", "\t", "|"]
_EXCEL_HINT = re.compile(r"sep=([,;|\t])\r?\n", re.IGNORECASE)
_R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+')
_END = "\x00end"

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))


class MalformedError(Exception):
    """Somewhere a quote never closes, a cell is too long, or too many rows have the wrong width."""


class Record(NamedTuple):
    line: int
    cells: list[str]


class Chunk(NamedTuple):
    columns: list[Any]
    ragged: Sequence[tuple[int, list[str]]]
    """The rows of another width, each with the number of the chunk's rows above it."""
    text: str
    """The end of what was read."""


class _Part(NamedTuple):
    table: Any
    ragged: Sequence[tuple[int, list[str]]]
    text: str


def _line(text: IO[str]) -> str:
    return _without_nul(next_line(text))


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
        lines = [line for line in file.head.splitlines() if line.strip()]
        lines = [line for line in lines if not line.startswith(("#", "```"))]
        if lines and _R_HEADER.fullmatch(lines[0]):
            delimiter = delimiter or " "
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

    def gaps(self, ending: str) -> set[int]:
        """For each empty row in the text's last lines, how many rows follow it."""
        gaps, below = set(), 0
        with suppress(InputError):
            for record in reversed(list(self._parsed(io.StringIO(ending, newline="")))):
                if any(record.cells):
                    below += 1
                else:
                    gaps.add(below)
        return gaps

    def chunks(self, first_line: int, width: int, numeric: Collection[int] = ()) -> Iterator[Chunk]:
        """Runs of rows as columns of trimmed text, without the empty rows.

        Columns that are in `numeric` at the time may come as floats instead, which is faster.
        """
        with self.file.open() as text:
            for _ in range(first_line - 1):
                _line(text)
            reading, turns = threading.Lock(), count()

            def next_piece(_: int) -> tuple[int, str, Any]:
                with reading:  # while the other threads parse theirs
                    turn, piece = next(turns), _without_nul(text.read(_PIECE)) + _line(text)
                return turn, piece, self._table(width, numeric, piece) if piece else None

            carried, pieces = "", 1  # at first one, which shows the caller the numeric columns
            while fresh := sorted(of for of in spread(next_piece, range(pieces)) if of[1]):
                pieces = _PIECES_AT_ONCE
                parts = []
                for _, piece, table in fresh:
                    ragged: list[tuple[int, list[str]]] = []
                    if carried or table is None:
                        table, ragged, carried = self._with_care(width, carried + piece)
                    parts.append(_Part(table, ragged, piece[-ENDING:]))
                yield from _joined(parts)
            if carried:
                raise MalformedError

    def _with_care(self, width: int, text: str) -> tuple[Any, list[tuple[int, list[str]]], str]:
        """All cells as text, the rows of another width, and the last record if it is unfinished."""
        if (table := self._table(width, (), text)) is not None:
            return table, [], ""
        lines = io.StringIO(text, newline="").readlines()
        try:
            *records, last = self._parsed([*lines, _END])
        except InputError:
            raise MalformedError from None
        rows: list[list[str]] = []
        ragged = []
        for cells in (record.cells for record in records if any(record.cells)):
            if len(cells) == width:
                rows.append(cells)
            else:
                ragged.append((len(rows), cells))
        columns = list(zip(*rows, strict=True)) or [()] * width
        table = pa.table(
            {str(at): pa.array(cells, pa.string()) for at, cells in enumerate(columns)}
        )
        return table, ragged, "".join(lines[last.line - 1 :])

    def _table(self, width: int, numeric: Collection[int], text: str) -> Any:
        """None unless each row has the width, and a number in each numeric column."""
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
                ),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "?", "NA"]),
            )
        except pa.ArrowInvalid:
            return None
        if not len(table) or table[-1][-1].as_py() != _END:
            return None
        return None if numeric and _may_hide_a_row(table, numeric) else table[:-1]


def _may_hide_a_row(table: Any, numeric: Collection[int]) -> bool:
    """As floats, a row of NA looks like an empty one."""
    if not all(table[at].null_count for at in numeric):
        return False
    return len(_trimmed_columns(table)[0]) < len(table)


def _joined(parts: list[_Part]) -> Iterator[Chunk]:
    """Those that are alike are trimmed together, which is quicker."""
    for _, alike in groupby(
        parts, lambda part: id(part) if part.ragged else str(part.table.schema.types)
    ):
        tables, ragged, texts = zip(*alike, strict=True)
        yield Chunk(_trimmed_columns(pa.concat_tables(tables)), ragged[0], "".join(texts[-2:]))


def _trimmed(texts: Any) -> Any:
    texts = pc.utf8_trim_whitespace(texts)
    lengths = pc.binary_length, pc.utf8_length  # the first is quick, and never less
    if all((pc.max(length(texts)).as_py() or 0) > MAX_CELL_LENGTH for length in lengths):
        raise MalformedError
    return texts


def _trimmed_columns(table: Any) -> list[Any]:
    columns = table.columns
    places = [at for at, column in enumerate(columns) if column.type == pa.string()]
    texts = dict(zip(places, spread(_trimmed, (columns[at] for at in places)), strict=True))
    columns = [texts.get(at, column) for at, column in enumerate(columns)]
    filled = (pc.not_equal(c, "") if at in texts else c.is_valid() for at, c in enumerate(columns))
    for kept in accumulate(filled, pc.or_):
        if pc.all(kept, min_count=0).as_py():
            return columns
    return [column.filter(kept) for column in columns]
