"""Delimited text as a table. Every cell is read as text; the types are ours to assign."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from operator import call

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bunrui.data.file_column import Column, Texts, fill_with_numbers
from bunrui.data.limits import MAX_ROWS, check_size, most_rows
from bunrui.data.readers.body import Body, Row
from bunrui.data.readers.csv_records import ENDING, SNIFFED_LINES, CsvFile, MalformedError, Record
from bunrui.data.readers.grid import RaggedError, grid_table, layout_of
from bunrui.data.readers.layout import Expected, Layout, is_comment
from bunrui.data.readers.survey import LINE_FEED, codes_of, initials, survey
from bunrui.data.readers.text import TextFile
from bunrui.data.shelf import Shelf, Shelved, only
from bunrui.data.spelling import MISSING_NUMBERS, decimal_mark
from bunrui.data.table import Table, as_position, loose
from bunrui.errors import InputError, count
from bunrui.numerics.arrays import Array
from bunrui.numerics.threads import spread
from bunrui.schemas.rows import ReadOptions

_SAMPLE_CELLS = 10_000
_BYTES_KEPT_AS_TEXT = 1 << 23
_MOST_RAGGED_ROWS, _MOST_STRAYS = 100_000, 2000
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def read_csv(file: TextFile, options: ReadOptions, expected: Expected) -> Table:
    source = CsvFile.sniffed(file, options.delimiter)
    sample = _sample(source.records())
    rows = [record.cells for record in sample]
    # First by what is sure, since the layout of a very wide table takes seconds to find.
    _check_rows(source, len(rows), min(map(len, rows), default=1))
    layout = layout_of(rows, options.header, expected)
    _check_rows(source, layout.start, layout.width)

    def records() -> Iterator[Record]:
        return islice(source.records(), layout.start, None)

    def locate(row: int) -> str:
        full = (record for record in records() if len(record.cells) == layout.width)
        return f"line {next(islice(full, row, None)).line}"

    decimal = options.decimal or decimal_mark(chain.from_iterable(rows[layout.start :]))
    columns = _Columns(source, sample[layout.start].line, layout.width, expected.in_pieces)
    try:
        body = columns.read(decimal == ",", _wanted_as_text(layout, expected))
        table = grid_table(body, layout, decimal, expected, locate)
    except RaggedError as error:
        raise _wrong_width(records(), layout.width, *error.args) from None
    except MalformedError:
        line = max(record.line for record in records())
        raise InputError(
            f"Line {line} has a quote that never closes.", code="malformed_file"
        ) from None
    # Where semicolons part the cells, a point may just as well part thousands.
    table.doubtful_marks = "" if decimal else ",." if source.delimiter == ";" else ","
    table.reading = {"delimiter": source.delimiter, "decimal": decimal, **table.reading}
    table.shelf = columns.shelf
    return table


def _wanted_as_text(layout: Layout, expected: Expected) -> Collection[int]:
    """A guess, which only spares reading the file again. Labels are usually last."""
    if "*" in expected.texts:
        return range(layout.width)
    names = {loose(column) for column in expected.texts if isinstance(column, str)}
    places = (at for at in (-1, *map(as_position, expected.texts)) if at is not None)
    named = (at for at, name in enumerate(layout.header or ()) if loose(name) in names)
    return {*named, *(at % layout.width for at in places)}


def _check_rows(source: CsvFile, skipped: int, width: int) -> None:
    if source.file.most_lines - skipped > most_rows(width):
        survey(_counts(source), lambda rows, _: check_size(rows - skipped, width))


def _counts(source: CsvFile) -> Iterator[tuple[int, int]]:
    """The lines that are not empty and do not start within a quoted cell."""
    quote, quoted = ord(source.quote), 0
    before_a_quote = [ord(source.delimiter), LINE_FEED, quote]
    for piece in source.file.pieces():
        starts = codes_of(initials(piece, b" \t" + source.delimiter.encode())) != LINE_FEED
        if quoted or quote in piece:
            codes = codes_of(b"\n" + piece)
            quotes = np.flatnonzero(codes == quote)
            if np.isin(codes[quotes[quoted::2] - 1], before_a_quote, kind="sort").all():
                feeds = np.flatnonzero(codes == LINE_FEED)[: len(starts)]
                starts &= np.searchsorted(quotes, feeds) % 2 == quoted
                quoted = (quoted + len(quotes)) % 2
            else:  # some are only text, as in 5" nail
                quoted = 0
        yield int(np.count_nonzero(starts)), 0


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

    def __init__(self, source: CsvFile, first_line: int, width: int, in_pieces: bool) -> None:
        self.source, self.width = source, width
        self.chunks = partial(source.chunks, first_line, width)
        self.rereads, self.large = 0, source.file.size > _BYTES_KEPT_AS_TEXT
        self.most_rows = min(source.file.size // width + 1, MAX_ROWS)
        self.shelf = Shelf() if in_pieces and self.large else None
        self.texts = {at: self._no_texts() for at in range(width)}

    def _no_texts(self) -> list[Texts] | Shelved:
        return Shelved(self.shelf) if self.shelf else []

    def _no_numbers(self) -> Array | Shelved:
        # Room for as many rows as the file could hold. Pages that stay untouched cost nothing.
        return Shelved(self.shelf) if self.shelf else np.empty(self.most_rows)

    def read(self, decimal_comma: bool, as_text: Collection[int]) -> Body:
        numbers = [None if decimal_comma else self._no_numbers() for _ in range(self.width)]
        rows, textless = 0, set[int]()
        body, ending = Body([], textless=textless), ""
        for chunk, ragged, text in self.chunks(textless):
            start, rows, ending = rows, rows + len(chunk[0]), (ending + text)[-ENDING:]
            check_size(rows, self.width)
            for above, row in ragged:
                body.ragged.append(Row(start + above, tuple(row), len(body.ragged) + 1))
            if len(body.ragged) > _MOST_RAGGED_ROWS:
                raise RaggedError(
                    next(
                        (r for r in body.ragged if not is_comment(r.cells)), body.ragged[-1]
                    ).ragged
                )
            additions = {
                at: partial(_add, room, start, chunk[at], body.strays.setdefault(at, {}))
                for at, room in enumerate(numbers)
                if room is not None
            }
            for at, is_added in zip(additions, spread(call, additions.values()), strict=True):
                if not is_added:
                    numbers[at] = None
                    del body.strays[at]
            for at, cells in enumerate(chunk):
                if at in self.texts:
                    self.texts[at].append(cells)
                if numbers[at] is not None and self.large and at not in as_text:
                    self.texts.pop(at, None)
                    textless.add(at)
                else:
                    textless.discard(at)
        body.gaps = self.source.gaps(ending)
        body.columns = [
            Column(
                rows, partial(self._texts, at), None if room is None else only(room, slice(rows))
            )
            for at, room in enumerate(numbers)
        ]
        return body

    def _texts(self, position: int) -> Texts | Shelved:
        if position not in self.texts:
            self.rereads += 1
            absent = [position] if self.rereads <= 2 else set(range(self.width)) - self.texts.keys()
            found = {at: self._no_texts() for at in absent}
            for chunk in self.chunks():
                for at, texts in found.items():
                    texts.append(chunk.columns[at])
            self.texts |= found
        if isinstance(kept := self.texts[position], Shelved):
            return kept
        return pa.chunked_array([part for run in kept for part in run.chunks], pa.string())


def _add(room: Array | Shelved, start: int, cells: Texts, strays: dict[int, str]) -> bool:
    if not isinstance(room, Shelved):
        return _fill(room[start : start + len(cells)], start, cells, strays)
    if is_filled := _fill(part := np.empty(len(cells)), start, cells, strays):
        room.append(part)
    return is_filled


def _fill(part: Array, start: int, cells: Texts, strays: dict[int, str]) -> bool:
    """A few texts among numbers are set aside, since their rows may prove not to be data."""
    if fill_with_numbers(part, cells):
        return True
    if cells.type != pa.string():
        return False
    plain = pc.match_substring_regex(cells, _PLAIN_NUMBER)
    odd = pc.invert(pc.or_(plain, pc.is_in(pc.ascii_lower(cells), pa.array(MISSING_NUMBERS))))
    rows = np.flatnonzero(odd)
    if len(strays) + len(rows) > min(_MOST_STRAYS, (start + len(cells)) // 2):
        return False
    strays.update(zip((start + rows).tolist(), cells.filter(odd).to_pylist(), strict=True))
    return fill_with_numbers(part, pc.if_else(plain, cells, None))


def _wrong_width(records: Iterator[Record], width: int, number: int) -> InputError:
    ragged = ((at, record) for at, record in enumerate(records) if len(record.cells) != width)
    at, (line, cells) = next(islice(ragged, number - 1, None))
    return InputError(
        f"Row {at - number + 2} (line {line}) has {count(len(cells), 'cell')}, but the others "
        f"have {width}.",
        code="wrong_width",
    )
