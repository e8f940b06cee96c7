"""Delimited text as a table. Every cell is read as text; the types are ours to assign."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from bunrui.data.file_column import Column, Texts, fill_with_numbers
from bunrui.data.limits import MAX_CELLS, MAX_ROWS, check_size
from bunrui.data.readers.csv_records import SNIFFED_LINES, CsvFile, MalformedError, Record
from bunrui.data.readers.grid import grid_table, layout_of
from bunrui.data.readers.layout import Expected, is_comment
from bunrui.data.readers.text import TextFile
from bunrui.data.spelling import DecimalMark, decimal_mark
from bunrui.data.table import Table
from bunrui.errors import InputError, count
from bunrui.schemas.rows import ReadOptions

_SAMPLE_CELLS = 10_000
_BYTES_KEPT_AS_TEXT = 1 << 23


def read_csv(file: TextFile, options: ReadOptions, expected: Expected) -> Table:
    source = CsvFile.sniffed(file, options.delimiter)
    sample = _sample(source.records())
    rows = [record.cells for record in sample]
    layout = layout_of(rows, options.header, expected)

    _refuse_too_many_lines(file, layout.width)

    def data_records() -> Iterator[Record]:
        for record in islice(source.records(), layout.start, None):
            if len(record.cells) == layout.width or not is_comment(record.cells):
                yield record

    def locate(row: int) -> str:
        return f"line {next(islice(data_records(), row, None)).line}"

    decimal = options.decimal or decimal_mark(chain.from_iterable(rows[layout.start :]))
    decimal = decimal or _unproven_mark(source.delimiter, expected)
    try:
        columns = _Columns(source, sample[layout.start].line, layout.width).read(decimal == ",")
    except MalformedError:
        raise _malformed(data_records(), layout.width) from None
    table = grid_table(columns, layout, decimal, locate)
    # Where semicolons part the cells, a point may just as well part thousands.
    table.doubtful_marks = "" if decimal else ",." if source.delimiter == ";" else ","
    table.reading = {"delimiter": source.delimiter, "decimal": decimal}
    return table


def _refuse_too_many_lines(file: TextFile, width: int) -> None:
    """Counting them is much quicker than reading up to the limit."""
    likely = file.size * file.head.count("\n") / len(file.head)
    if likely > min(MAX_ROWS, MAX_CELLS / width):
        with file.open() as text:
            check_size(
                sum(block.count("\n") for block in iter(partial(text.read, 1 << 20), "")) - 1, width
            )


def _unproven_mark(delimiter: str, expected: Expected) -> DecimalMark | None:
    """A file of the training file's kind writes numbers as that did."""
    return (
        expected.reading.get("decimal") if expected.reading.get("delimiter") == delimiter else None
    )


def _sample(records: Iterable[Record]) -> list[Record]:
    sample, cells = [], 0
    for record in records:
        check_size(1, len(record.cells))
        sample.append(record)
        if (cells := cells + len(record.cells)) > _SAMPLE_CELLS and len(sample) >= SNIFFED_LINES:
            break
    return sample


class _Columns:
    """In a large file, a column of plain numbers keeps no text, and is read again if need be."""

    def __init__(self, source: CsvFile, first_line: int, width: int) -> None:
        self.chunks, self.width = partial(source.chunks, first_line, width), width
        self.rereads, self.large = 0, source.file.size > _BYTES_KEPT_AS_TEXT
        self.most_rows = min(source.file.size // width + 1, MAX_ROWS)
        self._everything = cache(lambda: list(zip(*self.chunks(), strict=True)))

    def read(self, decimal_comma: bool) -> list[Column]:
        texts: list[list[Texts] | None] = [[] for _ in range(self.width)]
        # Room for as many rows as the file could hold. Pages that stay untouched cost nothing.
        numbers = [None if decimal_comma else np.empty(self.most_rows) for _ in texts]
        rows, textless = 0, set[int]()
        for chunk in self.chunks(textless):
            start, rows = rows, rows + len(chunk[0])
            check_size(rows, self.width)
            for at, cells in enumerate(chunk):
                if (room := numbers[at]) is not None and not fill_with_numbers(
                    room[start:rows], cells
                ):
                    numbers[at] = None
                if (kept := texts[at]) is not None:
                    kept.append(cells)
                # The labels are usually last, and their text matters.
                if numbers[at] is not None and self.large and at < self.width - 1:
                    texts[at] = None
                    textless.add(at)
                else:
                    textless.discard(at)
        return [
            Column(rows, partial(self._texts, at, kept), None if room is None else room[:rows])
            for at, (kept, room) in enumerate(zip(texts, numbers, strict=True))
        ]

    def _texts(self, position: int, kept: list[Texts] | None) -> Texts:
        if kept is None:
            self.rereads += 1
            alone = (chunk[position] for chunk in self.chunks())
            kept = list(alone if self.rereads <= 2 else self._everything()[position])
        return pa.chunked_array([part for run in kept for part in run.chunks], pa.string())


def _malformed(records: Iterator[Record], width: int) -> InputError:
    line = 1
    for row, (line, cells) in enumerate(records):
        if len(cells) != width:
            return InputError(
                f"Row {row + 1} (line {line}) has {count(len(cells), 'cell')}, but the others "
                f"have {width}.",
                code="wrong_width",
            )
    return InputError(f"Line {line} has a quote that never closes.", code="malformed_file")
