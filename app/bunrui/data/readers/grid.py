"""What delimited text and a spreadsheet share: a grid of cells with something above the data."""

from collections.abc import Callable

from bunrui.data.file_column import Column
from bunrui.data.readers.layout import Expected, Layout, find_layout
from bunrui.data.spelling import DecimalMark
from bunrui.data.table import EmptyTableError
from bunrui.data.text_table import TextTable
from bunrui.errors import InputError, count


def layout_of(rows: list[list[str]], has_header: bool | None, expected: Expected) -> Layout:
    if not rows:
        raise InputError("The file has no rows.", code="no_rows")
    layout = find_layout(rows, has_header, expected)
    if layout.start >= len(rows):
        raise EmptyTableError("The file has a header and no rows.")
    return layout


def grid_table(
    columns: list[Column], layout: Layout, decimal: DecimalMark | None, locate: Callable[[int], str]
) -> TextTable:
    header = layout.header
    if header is not None:
        # Only trailing delimiters may make the header's width differ from the data's.
        if any(header[layout.width :]) or not all(c.is_blank() for c in columns[len(header) :]):
            raise InputError(
                f"The header names {count(len(header), 'column')}, but the rows have "
                f"{layout.width}.",
                code="wrong_width",
            )
        named = zip(header + [""] * layout.width, columns, strict=False)
        kept = [(name, column) for name, column in named if name or not column.is_blank()]
        header, columns = [name for name, _ in kept], [column for _, column in kept]
    table = TextTable(columns, header, decimal, locate)
    if above := layout.start - (header is not None):
        table.notes = [f"Skipped {count(above, 'row')} of titles or notes above the data."]
    return table
