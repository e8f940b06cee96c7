"""Says how a table was read."""

from typing import Any

import numpy as np

from bunrui.data.dates import read_dates
from bunrui.data.labels import check_classes
from bunrui.data.selection import choose_columns
from bunrui.data.spelling import MISSING_CATEGORIES, value_text
from bunrui.data.table import Table
from bunrui.data.targets import likely_targets, table_labels, target_position
from bunrui.errors import InputError, shorten
from bunrui.numerics.arrays import dense
from bunrui.schemas.datasets import (
    ClassCount,
    ColumnSummary,
    DatasetSummary,
)
from bunrui.schemas.rows import ColumnType
from bunrui.schemas.training import TableOptions

_SHOWN_COLUMNS, _SHOWN_SPARSE_COLUMNS, _SHOWN_ROWS = 2000, 200, 10


def summarise(
    table: Table, options: TableOptions, sha256: str, before: DatasetSummary | None = None
) -> DatasetSummary:
    target = target_position(table, options, required=False)
    shown = range(min(table.width, _SHOWN_SPARSE_COLUMNS if table.is_sparse else _SHOWN_COLUMNS))
    warnings, classes = list(table.notes), None
    if target is not None or table.own_labels() is not None:
        labels = table_labels(table, options, target)
        counts = np.bincount(labels.targets + 1, minlength=len(labels.classes) + 1)[1:].tolist()
        classes = [
            ClassCount(label=c, rows=n) for c, n in zip(labels.classes[:1000], counts, strict=False)
        ]
        try:
            warnings += check_classes(labels)
        except InputError as error:  # more rows may yet cure it
            warnings.append(error.detail)
    plain = table.own_items is None and not any(
        isinstance(c, list | dict) for c in _first_row(table, shown)
    )
    choice = choose_columns(table, options, target, "vector") if plain else None
    known = (
        {column.name: column.type for column in before.columns if column.distinct} if before else {}
    )
    types: dict[int, ColumnType] = choice.types if choice else {}
    columns = [
        _column(table, at, types.get(at), known.get(table.names[at]), options, warnings)
        if plain
        else ColumnSummary(name=table.names[at], type="text", missing=0, distinct=table.size)
        for at in shown
    ]
    return DatasetSummary(
        rows=table.size,
        sha256=sha256,
        reading={**table.reading, "header": table.header is not None},
        target=None if target is None else table.names[target],
        likely_targets=[]
        if classes or not plain
        else [table.names[at] for at in likely_targets(table)],
        classes=classes,
        column_count=table.width,
        columns=columns,
        dropped=choice.dropped if choice else [],
        preview=_preview(table, shown),
        warnings=warnings,
    )


def _column(
    table: Table,
    position: int,
    chosen: ColumnType | None,
    earlier: ColumnType | None,
    options: TableOptions,
    warnings: list[str],
) -> ColumnSummary:
    """A cell that does not fit is a warning in a new data set, and is refused in an append."""
    name = table.names[position]
    kind = earlier if chosen and earlier in ("number", "date") else chosen or "category"
    assert kind is not None
    if kind in ("number", "date"):
        try:
            if kind == "date":
                values = read_dates(table, position, options.date_order)[0]
            else:
                values = dense(table.numbers([position]))[:, 0]
            present = values[~np.isnan(values)]
            missing = table.size - len(present)
            return ColumnSummary(
                name=name, type=kind, missing=missing, distinct=len(np.unique(present))
            )
        except InputError as error:
            if earlier == kind:
                raise
            warnings.append(error.detail)
    codes, levels = table.levels(position)
    blank = np.array([*(value_text(value) in MISSING_CATEGORIES for value in levels), True])
    kind = "text" if kind == "text" else "category"
    return ColumnSummary(name=name, type=kind, missing=blank[codes].sum(), distinct=(~blank).sum())


def _first_row(table: Table, shown: range) -> list[Any]:
    return [table.first_cells(position, 1)[0] for position in shown]


def _preview(table: Table, shown: range) -> list[list[Any]]:
    def short(cell: Any) -> Any:
        return shorten(str(cell)) if isinstance(cell, str | list | dict) else cell

    columns = [table.first_cells(position, _SHOWN_ROWS) for position in shown]
    return [[short(cell) for cell in row] for row in zip(*columns, strict=True)]
