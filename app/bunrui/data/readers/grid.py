"""What delimited text and a spreadsheet share: a grid of cells with something around the data."""

from collections.abc import Callable, Sequence

import pyarrow.compute as pc

from bunrui.data.file_column import Column
from bunrui.data.readers.asides import Asides
from bunrui.data.readers.body import Body
from bunrui.data.readers.layout import Expected, Layout, find_layout, summary_of
from bunrui.data.shelf import whole
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import EmptyTableError
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, count, quote

_QUOTED_ROWS = 3
_NO_ROWS = "The file has a header and no rows."


class RaggedError(Exception):
    """A row of another width is no note. Its argument is the row's number among such rows."""


def layout_of(rows: list[list[str]], has_header: bool | None, expected: Expected) -> Layout:
    if not rows:
        raise InputError("The file has no rows.", code="no_rows")
    layout = find_layout(rows, has_header, expected)
    if layout.start >= len(rows):
        raise EmptyTableError(_NO_ROWS)
    return layout


def grid_table(
    body: Body,
    layout: Layout,
    decimal: DecimalMark | None,
    expected: Expected,
    locate: Callable[[int], str],
) -> TextTable:
    asides = Asides(body, layout, decimal, expected.known).found
    if unexplained := [row for row in body.ragged if row not in asides]:
        raise RaggedError(unexplained[0].ragged)
    columns, kept = body.without([row.position for row in asides if not row.ragged])
    if not len(kept):
        raise EmptyTableError(_NO_ROWS)

    skipped = {
        "titles or notes above the data": layout.titles,
        "units or further headings": layout.subheadings,
    }
    for row in sorted(asides, key=lambda row: row.order):
        skipped.setdefault(asides[row], []).append(list(row.cells))
    notes = [_skipping(kind, rows) for kind, rows in skipped.items() if rows]
    header = layout.header
    if header is not None:
        if _has_row_names(header, columns):
            columns = columns[1:]
            notes.append("Left out the first cell of each row: the header has no name for it.")
        header, columns = _named(header, columns)
    table = TextTable(columns, header, decimal, lambda row: locate(int(kept[row])))
    table.notes = notes
    if layout.subheadings:
        table.reading = {"subheadings": list(map(summary_of, layout.subheadings))}
    return table


def _skipping(kind: str, rows: Sequence[Sequence[str]]) -> str:
    texts = list(dict.fromkeys(", ".join(filter(None, row)) for row in rows))
    quoted = ", ".join(map(quote, texts[:_QUOTED_ROWS])) + " and more" * (len(texts) > _QUOTED_ROWS)
    return f"Skipped {count(len(rows), 'row')} of {kind}: {quoted}."


def _has_row_names(header: list[str], columns: list[Column]) -> bool:
    """R starts each row with a name of its own, which is never a measurement, and heads it not."""
    if len(header) != len(columns) - 1 or columns[-1].is_blank():
        return False
    first = columns[0]
    if first.numbers is not None and (whole(first.numbers) % 1 != 0).any():
        return False
    return bool(pc.count_distinct(first.texts).as_py() == first.size)


def _named(header: list[str], columns: list[Column]) -> tuple[list[str], list[Column]]:
    """Only trailing delimiters may make the header's width differ from the data's."""
    width = len(columns)
    if any(header[width:]) or not all(column.is_blank() for column in columns[len(header) :]):
        detail = f"The header names {count(len(header), 'column')}, but the rows have {width}."
        raise InputError(detail, code="wrong_width")
    named = zip(header + [""] * width, columns, strict=False)
    kept = [(name, column) for name, column in named if name or not column.is_blank()]
    return [name for name, _ in kept], [column for _, column in kept]
