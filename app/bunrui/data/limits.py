"""How large a table may be."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from bunrui.errors import InputError

MAX_ROWS = 20_000_000
MAX_CELLS = 300_000_000
MAX_DENSE_COLUMNS = 50_000
MAX_COLUMNS = 1_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_EXPANDED_BYTES = 1 << 30
MAX_SHEET_CELLS = 25_000_000
MAX_VALUES = 100_000_000
"""That a file spells out one by one: JSON, LIBSVM, ARFF, SPSS, Stata, SAS, or Parquet's lists."""
MAX_ITEMS = 1_000_000
"""Sequences, molecules or graphs, in a format made for them."""
MAX_LINES = 100_000_000
MAX_LINE_LENGTH = 1 << 24
MAX_PARSING_SECONDS = 600


_enforced = ContextVar("enforced", default=True)


@contextmanager
def already_accepted() -> Iterator[None]:
    """What was stored under the limits of its day still opens."""
    before = _enforced.set(False)
    try:
        yield
    finally:
        _enforced.reset(before)


def _check(size: int, limit: int, things: str) -> None:
    if size > limit and _enforced.get():
        raise InputError(f"The table has more than {limit:,} {things}.", code="too_large")


def most_rows(columns: int) -> int:
    return min(MAX_ROWS, MAX_CELLS // columns)


def check_size(rows: int, columns: int) -> None:
    """For a table that stores every cell."""
    _check(rows, MAX_ROWS, "rows")
    _check(columns, MAX_DENSE_COLUMNS, "columns")
    _check(rows * columns, MAX_CELLS, "cells")


def check_values(rows: int, values: int) -> None:
    """For a table whose rows each hold as many values as they like."""
    _check(rows, MAX_ROWS, "rows")
    _check(values, MAX_VALUES, "values")


def check_width(columns: int) -> None:
    _check(columns, MAX_COLUMNS, "columns")


def check_items(items: int, parts: int) -> None:
    _check(items, MAX_ITEMS, "records")
    _check(parts, MAX_ROWS, "lines or fields in its records")


def check_lines(lines: int) -> None:
    _check(lines, MAX_LINES, "lines")


def longest_line() -> int:
    return MAX_LINE_LENGTH if _enforced.get() else MAX_EXPANDED_BYTES + 1


def check_line(length: int) -> None:
    if length >= longest_line():
        detail = f"A line is longer than {MAX_LINE_LENGTH:,} characters."
        raise InputError(detail, code="too_large")


def check_expanded(size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        detail = f"The file holds or expands to more than {MAX_EXPANDED_BYTES >> 20:,} MB."
        raise InputError(detail, code="too_large")


def parsing_memory(size: int) -> int:
    """What a native parser may take: room for the largest sheet, and for the file's own cells."""
    return min(48 * MAX_SHEET_CELLS + 40 * size, 8 << 30)
