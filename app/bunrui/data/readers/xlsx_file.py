"""Excel workbooks."""

import re
import zipfile
from itertools import chain
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from bunrui.data.file_column import Column
from bunrui.data.limits import check_expanded
from bunrui.data.readers.grid import grid_table, layout_of
from bunrui.data.readers.layout import Expected, is_comment
from bunrui.data.readers.text import ZIP_ERRORS
from bunrui.data.spelling import decimal_mark, value_text
from bunrui.data.table import LABEL_NAMES, Table, as_position, loose
from bunrui.errors import InputError, quote, quote_all
from bunrui.schemas.rows import ReadOptions

MAX_SHEET_CELLS = 25_000_000
_ROW, _COLUMN = re.compile(rb"""\br=["'][A-Z]*(\d+)"""), re.compile(rb"""\br=["']([A-Z]+)""")
_SAMPLE_ROWS = 200


def read_xlsx(file: IO[bytes], options: ReadOptions, expected: Expected) -> Table:
    try:
        _check_extent(file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        name = _sheet_name(workbook, options.sheet, expected)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        values, top = sheet.to_python(), (sheet.start or (0, 0))[0]
    except InputError:
        raise
    except (CalamineError, *ZIP_ERRORS) as error:
        detail = "The file is not an xlsx workbook that can be read."
        raise InputError(detail, code="malformed_file") from error

    typed = chain.from_iterable(values[:_SAMPLE_ROWS])
    decimal = options.decimal or decimal_mark(value for value in typed if isinstance(value, str))
    texts = ([_text(value, decimal) for value in row] for row in values)
    numbered = [(top + at + 1, row) for at, row in enumerate(texts) if any(row)]
    layout = layout_of([row for _, row in numbered[:_SAMPLE_ROWS]], options.header, expected)
    data = [
        (at, row)
        for at, row in numbered[layout.start :]
        if not (is_comment(row) and len(row) > 2 and not any(row[1:]))
    ]
    if not data:
        raise InputError("The file has a header and no rows.", code="no_rows")
    columns = [Column.of(cells) for cells in zip(*(row for _, row in data), strict=True)]
    table = grid_table(columns, layout, decimal, lambda row: f"sheet row {data[row][0]}")
    table.doubtful_marks = "" if decimal else ","
    table.reading = {"sheet": name}
    return table


def _text(value: Any, decimal: str | None) -> str:
    """Cells typed as numbers take the decimal mark of any that are stored as text."""
    if isinstance(value, float):
        return value_text(value).replace(".", decimal or ".")
    return value.strip() if isinstance(value, str) else value_text(value)


def _check_extent(file: IO[bytes]) -> None:
    """A sheet is loaded as the whole rectangle out to its farthest cell."""
    archive = zipfile.ZipFile(file)
    check_expanded(sum(member.file_size for member in archive.infolist()))
    for member in (name for name in archive.namelist() if name.lower().endswith(".xml")):
        rows, columns, block = 0, 0, b""
        with archive.open(member) as xml:
            while fresh := xml.read(1 << 20):
                block = block[-40:] + fresh
                rows = max([rows, *(int(row[:12]) for row in set(_ROW.findall(block)))])
                columns = max([columns, *map(_column_number, set(_COLUMN.findall(block)))])
                if rows * columns > MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet spans more than {MAX_SHEET_CELLS:,} cells; delete any stray "
                        "cell far from the table, or save it as CSV.",
                        code="too_large",
                    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters[:6])))


def _sheet_name(workbook: CalamineWorkbook, wanted: str | int | None, expected: Expected) -> str:
    names = workbook.sheet_names
    if wanted is not None:
        position = as_position(wanted)
        found = [name for name in names if loose(name) == loose(str(wanted))]
        if not found and (position is None or not -len(names) <= position < len(names)):
            detail = f"There is no sheet {quote(wanted)}; the workbook has {quote_all(names)}."
            raise InputError(detail, code="unknown_sheet")
        return found[0] if found else names[position or 0]
    shown = [
        about.name
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    if len(shown) == 1:
        return shown[0]
    tops = {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=20)
        for name in shown
    }
    filled = [name for name in shown if tops[name]]
    sought = {loose(name) for name in expected.names or LABEL_NAMES}
    fitting = [n for n in filled if any(sought & {loose(str(v)) for v in row} for row in tops[n])]
    if len(fitting or filled) != 1:
        detail = f"Set sheet to the one that holds the table: {quote_all(filled or names)}."
        raise InputError(detail, code="ambiguous_sheet")
    return (fitting or filled)[0]
