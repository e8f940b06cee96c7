"""Tells whether a table's rows are vectors, or sequences, trees or graphs."""

from bunrui.data.identifiers import why_numbered
from bunrui.data.selection import set_aside
from bunrui.data.structured import fields_of
from bunrui.data.table import Table
from bunrui.schemas.rows import InputKind
from bunrui.schemas.training import TableOptions


def kind_of_rows(table: Table, options: TableOptions, target: int | None) -> InputKind:
    unused = {target, *set_aside(table, options)}
    columns = [position for position in range(table.width) if position not in unused]
    if len(columns) == 2 and table.is_text and table.header and table.own_items is None:
        columns = [at for at in columns if not why_numbered(table, at)]
    items = table.own_items
    for kind in ("graph", "sequence"):
        if len(columns) > 1 and set(columns) == set(fields_of(table, kind)):
            return kind
    if items is None and len(columns) == 1:
        items = table.first_cells(columns[0], 200)
    present = [item for item in items or () if item not in (None, "")]
    if any(
        isinstance(item, list) or (isinstance(item, dict) and "nodes" in item) for item in present
    ):
        return "graph"
    if table.own_items is not None or any(isinstance(item, dict) for item in present):
        return "sequence"
    if not present or not all(isinstance(item, str) for item in present):
        return "vector"
    if all(item.lstrip().startswith("(") and item.rstrip().endswith(")") for item in present):
        return "tree"
    one_case = (
        all(item.isalpha() for item in present)
        and sum(map(str.istitle, present)) < len(present) / 2
    )
    varied = 2 * len(set(present)) > len(present) and sum(map(len, present)) >= 5 * len(present)
    return "sequence" if one_case and varied else "vector"
