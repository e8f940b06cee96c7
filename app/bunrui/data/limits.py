"""How large a table may be."""

from bunrui.errors import InputError

MAX_ROWS = 20_000_000
MAX_CELLS = 300_000_000
MAX_DENSE_COLUMNS = 50_000
MAX_COLUMNS = 1_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_EXPANDED_BYTES = 1 << 30
MAX_SHEET_CELLS = 25_000_000
MAX_VARIABLE_CELLS = 100_000_000
"""In a file of SPSS, Stata or SAS."""
MAX_PARSING_SECONDS = 600


def check_size(rows: int, columns: int) -> None:
    """For a table that stores every cell."""
    for size, limit, things in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_DENSE_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]:
        if size > limit:
            raise InputError(f"The table has more than {limit:,} {things}.", code="too_large")


def check_expanded(size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        detail = f"The file holds or expands to more than {MAX_EXPANDED_BYTES >> 20:,} MB."
        raise InputError(detail, code="too_large")


def parsing_memory(size: int) -> int:
    """What a native parser may take: room for the largest sheet, and for the file's own cells."""
    return min(48 * MAX_SHEET_CELLS + 40 * size, 8 << 30)
