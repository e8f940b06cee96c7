"""Cells that do not fit among numbers or dates. Those that training met are missing ones."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Protocol

from bunrui.data.spelling import is_missing, value_text
from bunrui.data.table import Table, loose
from bunrui.errors import count, quote, quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label


class Distinct(Protocol):
    @property
    def codes(self) -> Array: ...

    @property
    def cells(self) -> Sequence[Label]: ...


def filled_among(cells: Sequence[Label], unread: Array) -> Array:
    """Those of the unread cells that do not say that they are missing."""
    filled = unread.copy()
    filled[unread] = [not is_missing(cell) for cell in compress(cells, unread)]
    return filled


def marker(cell: Label) -> str:
    return loose(value_text(cell)).replace("infinity", "inf")


def stray_cells(number: int) -> str:
    return f"has {count(number, 'cell')} with no"


def markers_among(
    table: Table, position: int, column: Distinct, strays: Array, noun: str, warnings: list[str]
) -> tuple[str, ...]:
    if not strays.any():
        return ()
    cells, rows = [*compress(column.cells, strays)], strays[column.codes]
    warnings.append(
        f"Column {quote(table.names[position])} {stray_cells(int(rows.sum()))} "
        f"{noun}, read as missing: {quote_all(dict.fromkeys(cells))}. "
        f"The first is in row {rows.argmax() + 1}."
    )
    return tuple(sorted({*map(marker, cells)}))


def refuse_strays(
    table: Table,
    position: int,
    column: Distinct,
    strays: Array,
    markers: Collection[str],
    complaint: str,
) -> None:
    if strays.any():
        known, unknown = set(markers), strays.copy()
        unknown[strays] = [marker(cell) not in known for cell in compress(column.cells, strays)]
        if unknown.any():
            raise table.bad_level(position, column.codes, column.cells, unknown, complaint)
