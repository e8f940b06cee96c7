"""Workbooks: xlsx, xlsb, xls and ods."""

import io
from datetime import timedelta
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np

from bunrui.data.file_column import Column
from bunrui.data.limits import MAX_SHEET_CELLS, check_expanded
from bunrui.data.readers import parser_process
from bunrui.data.readers.archive import ZIP, expanded_size
from bunrui.data.readers.arrow_columns import duration_text
from bunrui.data.readers.body import TAIL_ROWS, Body
from bunrui.data.readers.grid import grid_table, layout_of
from bunrui.data.readers.isolation import Isolated
from bunrui.data.readers.layout import Expected
from bunrui.data.readers.parser_process import Merge
from bunrui.data.spelling import decimal_mark, value_text
from bunrui.data.table import LABEL_NAMES, Table, as_position, loose
from bunrui.errors import InputError, quote, quote_all
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import Cell, ReadOptions

WORKBOOKS = ("xlsx", "xlsb", "xls", "ods")
_SAMPLE_ROWS, _TOP_ROWS = 200, 20
_IF_LARGE = "delete any stray cell far from the table, or save it as CSV"


def read_workbook(file: IO[bytes], kind: str, options: ReadOptions, expected: Expected) -> Table:
    content = file.read()
    size = expanded_size(io.BytesIO(content)) if content.startswith(ZIP) else len(content)
    check_expanded(size)
    workbook = Isolated(content, kind, size, _IF_LARGE)
    name = _sheet_name(workbook, options.sheet, expected)
    values, (top, left), merges = workbook.read(parser_process.sheet, name, MAX_SHEET_CELLS)
    rows = {
        at: list(map(_cell, row)) for at, row in enumerate(values, top) if row.count("") < len(row)
    }
    rows = {at: row for at, row in rows.items() if row.count(None) < len(row)}
    del values
    merged = _Merged(rows, left, merges)
    merged.fill_down()

    places = list(rows)
    sample = [rows[at] for at in places[:_SAMPLE_ROWS]]
    texts = [["" if cell is None else value_text(cell) for cell in row] for row in sample]
    layout = layout_of(texts, options.header, expected)
    written = (cell for cell in chain.from_iterable(sample) if isinstance(cell, str))
    decimal = options.decimal or decimal_mark(written)
    places = places[layout.start :]
    merged.fill_across(set(places))

    cells = list(zip(*(rows[at] for at in places), strict=True))
    check_expanded(sum(len(cell) for cell in chain.from_iterable(cells) if isinstance(cell, str)))
    last = list(enumerate(places))[-TAIL_ROWS:]
    gaps = {len(places) - row for (_, above), (row, at) in pairwise(last) if at > above + 1}
    strays = {at: _strays(cells[at]) for at in layout.numeric}
    body = Body([Column.of(column) for column in cells], gaps=gaps, strays=strays)
    table = grid_table(body, layout, decimal, expected, lambda row: f"sheet row {places[row] + 1}")
    table.doubtful_marks = "" if decimal else ","
    table.reading = {"sheet": name, **table.reading}
    return table


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, bool):
        return value
    if isinstance(value, float | int):
        return float(value) if abs(value) <= LARGEST else str(value)
    if isinstance(value, timedelta):
        return duration_text(value // timedelta(microseconds=1), 10**6)
    text = str(value)
    return text.rstrip("0") if "." in text else text


def _strays(cells: tuple[Cell, ...]) -> dict[int, str]:
    texts = {row: cell for row, cell in enumerate(cells) if isinstance(cell, str)}
    return texts if 2 * len(texts) <= len(cells) else {}


class _Merged:
    """A merged range's value, which the file stores in its first cell only."""

    def __init__(self, rows: dict[int, list[Cell]], left: int, merges: list[Merge]) -> None:
        self.rows, places = rows, np.array(list(rows))
        self.ranges: list[tuple[Any, int, int]] = []
        room = MAX_SHEET_CELLS
        for (top, first), (bottom, last) in merges:
            if top in rows and 0 <= first - left < len(rows[top]) and last >= first:
                # A row with nothing of its own is only the height of the one above.
                within = places[places.searchsorted(top) : places.searchsorted(bottom, "right")]
                start, stop = first - left, min(last - left + 1, len(rows[top]))
                self.ranges.append((within, start, stop))
                if (room := room - len(within) * (stop - start)) < 0:
                    detail = f"Merged ranges cover more than {MAX_SHEET_CELLS:,} cells."
                    raise InputError(detail, code="too_large")

    def fill_down(self) -> None:
        for within, start, _ in self.ranges:
            for at in within[1:].tolist():
                self.rows[at][start] = self.rows[within[0]][start]

    def fill_across(self, data: set[int]) -> None:
        """Not for headings, nor for a note that has its row to itself."""
        shared = {at for at in data if self.rows[at].count(None) < len(self.rows[at]) - 1}
        for within, start, stop in self.ranges:
            for at in shared.intersection(within.tolist()):
                self.rows[at][start:stop] = [self.rows[at][start]] * (stop - start)


def _sheet_name(workbook: Isolated, wanted: str | int | None, expected: Expected) -> str:
    sheets = workbook.read(parser_process.sheets)
    names = [name for name, _ in sheets]
    if wanted is not None:
        position = as_position(wanted)
        found = [name for name in names if loose(name) == loose(str(wanted))]
        if not found and (position is None or not -len(names) <= position < len(names)):
            detail = f"There is no sheet {quote(wanted)}; the workbook has {quote_all(names)}."
            raise InputError(detail, code="unknown_sheet")
        return found[0] if found else names[position or 0]
    shown = [name for name, is_shown in sheets if is_shown]
    if len(shown) == 1:
        return shown[0]
    tops = dict(zip(shown, workbook.read(parser_process.tops, shown, _TOP_ROWS), strict=True))
    filled = [name for name in shown if tops[name]]
    sought = {loose(name) for name in expected.names or LABEL_NAMES}
    fitting = [name for name in filled if not sought.isdisjoint(map(loose, tops[name]))]
    if len(fitting or filled) != 1:
        detail = f"Set sheet to the one that holds the table: {quote_all(filled or names)}."
        raise InputError(detail, code="ambiguous_sheet")
    return (fitting or filled)[0]
