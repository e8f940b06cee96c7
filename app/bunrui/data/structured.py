"""Finds the structured items in a table."""

from collections.abc import Collection
from typing import Any

from bunrui.data.table import Table
from bunrui.errors import InputError, quote_all
from bunrui.kernels.graphs.graph import GRAPH_KEYS
from bunrui.kernels.items import Items
from bunrui.kernels.sequences.letters import SEQUENCE_KEYS

_KEYS = {"graph": GRAPH_KEYS, "sequence": SEQUENCE_KEYS}


def item_columns(table: Table, kind: str, candidates: Collection[int]) -> list[int]:
    """One column of whole items, or the few that are an item's fields. None in an item format."""
    if table.own_items is not None:
        return []
    names = [table.names[position] for position in candidates]
    if len(names) == 1 or (names and set(names) <= _KEYS.get(kind, set())):
        return list(candidates)
    if not names:
        raise InputError("The table has no column to learn from.", code="no_columns")
    raise InputError(
        f"The kernel takes one {kind} a row, but the table has the columns {quote_all(names)}; "
        "list the others in ignore.",
        code="ambiguous_column",
    )


def fields_of(table: Table, kind: str) -> list[int]:
    """The columns that are named as an item's fields, if its main one is there."""
    found = [at for at, name in enumerate(table.names) if name in _KEYS.get(kind, ())]
    return found if {"nodes", "sequence"} & {table.names[at] for at in found} else []


def read_items(table: Table, kind: str, positions: Collection[int]) -> Items:
    items: list[Any] | None = table.own_items
    names = [table.names[position] for position in positions]
    columns = [table.cells(position) for position in positions]
    if items is None and len(columns) == 1 and names != ["nodes"]:
        items = columns[0]
    elif items is None:
        rows = (zip(names, row, strict=True) for row in zip(*columns, strict=True))
        items = [{name: cell for name, cell in row if cell not in (None, "")} for row in rows]
    return Items(items, table.where)
