"""Says how a table was read."""

from typing import Any

import numpy as np

from bunrui.data.categories import MISSING, Lookup
from bunrui.data.column_form import ColumnForm
from bunrui.data.column_types import column_type
from bunrui.data.columns import LearntColumn, learn_column
from bunrui.data.dates import read_dates
from bunrui.data.joined_table import joined
from bunrui.data.labels import check_classes
from bunrui.data.number_columns import read_numbers
from bunrui.data.selection import ColumnChoice, choose_columns
from bunrui.data.spelling import value_text
from bunrui.data.structured import fields_of
from bunrui.data.table import Table
from bunrui.data.targets import likely_targets, table_labels, target_position
from bunrui.errors import InputError, shorten
from bunrui.numerics.arrays import Array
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
        try:
            labels = table_labels(table, options, target)
            counts = np.bincount(labels.targets + 1, minlength=len(labels.classes) + 1)[1:]
            classes = [
                ClassCount(label=label, rows=rows)
                for label, rows in zip(labels.classes[:1000], counts.tolist(), strict=False)
            ]
            warnings += check_classes(labels)
        except InputError as error:  # more rows, or a label_map, may yet cure it
            if before is not None and classes is None:
                raise
            warnings.append(error.detail)
    plain = table.own_items is None and not fields_of(table, "graph")
    choice = choose_columns(table, options, target, "vector") if plain else ColumnChoice()
    earlier = {c.name: c for c in before.columns if c.distinct} if before else {}
    columns = []
    for at in shown:
        if not plain or table.holds_lists(at):
            columns.append(_counted(table, at, "text", np.arange(table.size)))
            continue
        kind = "category" if at == target else choice.types.get(at) or column_type(table, at)
        if at in choice.types and (known := earlier.get(table.names[at])):
            _refuse_new_strays(table, at, known, options)
        columns.append(_column(table, at, kind or "number", choice, options, warnings))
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
        dropped=choice.dropped,
        preview=_preview(table, shown),
        warnings=warnings,
    )


def _column(
    table: Table,
    position: int,
    kind: ColumnType,
    choice: ColumnChoice,
    options: TableOptions,
    warnings: list[str],
) -> ColumnSummary:
    """As a training reads it. What would stop or concern that training is its `problem`."""
    problems, unit = list[str](), ""
    try:
        column = learn_column(
            table, position, kind, position in choice.exact, options.date_order, problems
        )
        values, unit = _values(table, position, column), column.form.unit
    except InputError as error:
        problems.append(error.detail)
        values = _values(table, position, LearntColumn("text", ColumnForm(), []))
    warnings += problems if position in choice.types else []
    problem = " ".join(problems) or None
    return _counted(table, position, kind, values, unit=unit or None, problem=problem)


def _values(table: Table, position: int, column: LearntColumn) -> Array:
    """A number for each row's value, or NaN."""
    if column.type == "number":
        return read_numbers(table, [position], [column.form], None)[:, 0]
    if column.type == "date":
        return read_dates(table, position, column.order, column.form)
    codes, cells = table.levels(position)
    levels = column.levels if column.type == "category" else [*map(value_text, cells)]
    found = np.array([*map(Lookup(levels, column.form.aliases).code, cells), MISSING])[codes]
    return np.where(found < 0, np.nan, found)


def _counted(
    table: Table, position: int, kind: ColumnType, values: Array, **about: str | None
) -> ColumnSummary:
    present = values[~np.isnan(values)]
    return ColumnSummary(
        name=table.names[position],
        type=kind,
        missing=table.size - len(present),
        distinct=len(np.unique(present)),
        **about,
    )


def _refuse_new_strays(
    table: Table, position: int, earlier: ColumnSummary, options: TableOptions
) -> None:
    """Rows that are appended must fit as rows that are scored do."""
    if earlier.type in ("number", "date"):
        old = joined([part for part, _ in table.parts_of(position)[:-1]])
        try:
            column = learn_column(old, position, earlier.type, False, options.date_order, [])
        except InputError:  # the new rows may settle what the old ones left in doubt
            return
        _values(table, position, column)


def _preview(table: Table, shown: range) -> list[list[Any]]:
    def short(cell: Any) -> Any:
        return shorten(str(cell)) if isinstance(cell, str | list | dict) else cell

    columns = [table.first_cells(position, _SHOWN_ROWS) for position in shown]
    return [[short(cell) for cell in row] for row in zip(*columns, strict=True)]
