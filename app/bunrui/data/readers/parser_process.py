"""The program that runs the native parsers, which a damaged file can crash.

It answers pickled calls on its standard input until that closes. It imports nothing of Bunrui's,
so that it starts quickly.
"""

import io
import os
import pickle
import sys
import zipfile
from contextlib import suppress
from datetime import time
from typing import Any
from xml.parsers import expat

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged range's first cell, and of its last."""


class TooLargeError(Exception):
    """The rows and columns that the file would take."""


def sheets(content: bytes) -> list[tuple[str, bool]]:
    """Each one's name, and whether it is a grid that a user sees."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    return [
        (of.name, of.typ == SheetTypeEnum.WorkSheet and of.visible == SheetVisibleEnum.Visible)
        for of in CalamineWorkbook.from_filelike(io.BytesIO(content)).sheets_metadata
    ]


def tops(content: bytes, names: list[str], rows: int) -> list[set[str]]:
    """What each sheet holds in its first rows."""
    from python_calamine import CalamineWorkbook

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    loaded = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    return [{str(cell) for row in of.to_python(nrows=rows) for cell in row} for of in loaded]


def sheet(
    content: bytes, name: str, most_cells: int
) -> tuple[list[list[Any]], tuple[int, int], list[Merge]]:
    """Its rows, the place of their first cell, and its merged ranges."""
    from python_calamine import CalamineWorkbook, CellError, MergedCellsNotSupported

    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    try:
        found = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merges = found.merged_cell_ranges
    except MergedCellsNotSupported:
        found = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merges = _OdsMerges(content, name).found
    if found.height * found.width > most_cells:
        raise TooLargeError(found.height, found.width)
    rows: list[list[Any]] = found.to_python(preserve_errors=True)
    for row in rows:
        if CellError in map(type, row):
            row[:] = [cell.value if isinstance(cell, CellError) else cell for cell in row]
    return rows, found.start or (0, 0), merges


class _OdsMerges:
    """Calamine reads an ods file's cells, but not how far they span."""

    def __init__(self, content: bytes, name: str) -> None:
        self.found: list[Merge] = []
        self.name, self.inside, self.row, self.next_row, self.column = name, False, 0, 0, 0
        xml = zipfile.ZipFile(io.BytesIO(content)).read("content.xml")
        if b"-spanned" in xml:
            parser = expat.ParserCreate()
            parser.StartElementHandler = self._enter
            parser.Parse(xml, True)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        def number(of: str) -> int:
            return max(int(attributes.get(f"table:number-{of}", 1)), 1)

        if tag == "table:table":
            self.inside, self.next_row = attributes.get("table:name") == self.name, 0
        elif tag == "table:table-row":
            self.row, self.column = self.next_row, 0
            self.next_row += number("rows-repeated")
        elif self.inside and tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.row, self.column
            last = first[0] + number("rows-spanned") - 1, first[1] + number("columns-spanned") - 1
            if last != first:
                self.found.append((first, last))
            self.column += number("columns-repeated")


def variables(content: bytes, kind: str, encoding: str | None, most_cells: int) -> list[Any]:
    """Each one's name, values, storage type and value labels. A time is seconds, stored as such."""
    import pyreadstat

    def read(**options: Any) -> Any:
        reader = getattr(pyreadstat, "read_xport" if kind == "xpt" else f"read_{kind}")
        return reader(io.BytesIO(content), output_format="dict", encoding=encoding, **options)

    about = read(metadataonly=True)[1]
    rows, width = about.number_rows or 0, max(about.number_columns, 1)
    if rows * width > most_cells:
        raise TooLargeError(rows, width)
    columns, about = read(row_limit=0 if rows > 0 else most_cells // width + 1)
    if (rows := max(map(len, columns.values()), default=0)) * width > most_cells:
        raise TooLargeError(rows, width)
    storage = dict(about.readstat_variable_types)
    # As a time of day, 30 hours would come back as 6. Stata's times are never durations.
    times = [name for name, of in columns.items() if kind != "dta" and time in map(type, of)]
    if times:
        columns |= read(usecols=times, disable_datetime_conversion=True)[0]
        storage |= dict.fromkeys(times, "seconds")
    labels = about.variable_value_labels
    return [(name, list(of), storage[name], labels.get(name, {})) for name, of in columns.items()]


def parquet_values(footer: bytes, positions: list[int]) -> list[int]:
    """How many values each of those columns holds. Where the counts are damaged, Arrow aborts."""
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(io.BytesIO(footer))
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    return [sum(max(group.column(at).num_values, 0) for group in groups) for at in positions]


def _limit_memory(size: int) -> None:
    """Where the system can, it refuses an allocation before any of it is spent."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        most = resource.getrlimit(resource.RLIMIT_DATA)[1]
        resource.setrlimit(resource.RLIMIT_DATA, (size, most))


def _answer(function: str, arguments: tuple[Any, ...], memory: int) -> tuple[str, Any]:
    _limit_memory(memory)
    try:
        return "read", globals()[function](*arguments)
    except TooLargeError as error:
        return "too_large", error.args
    except MemoryError:
        return "out_of_memory", None
    except BaseException as error:  # a panic in Rust is no Exception
        return "out_of_memory" if "limit exceeded" in str(error) else "failed", None


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the answers
    while True:
        pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), answers)
        answers.flush()
