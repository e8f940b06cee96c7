"""Says how a table was read."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from bunrui.data.categories import MISSING, Lookup
from bunrui.data.column_form import ColumnForm
from bunrui.data.column_types import column_type
from bunrui.data.columns import LearntColumn, learn_column
from bunrui.data.dates import read_dates
from bunrui.data.labels import MAX_CLASSES, Labels, check_classes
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


class ReadColumn(NamedTuple):
    shown: ColumnSummary
    learnt: LearntColumn
    distinct: Array
    is_used: bool


class Listener(Protocol):
    """Hears what a summary is made from."""

    def note_labels(self, table: Table, target: int | None, source: str) -> None: ...

    def note_column(self, table: Table, at: int, read: ReadColumn) -> None: ...


class Earlier(NamedTuple):
    """The data set before an append."""

    summary: DatasetSummary
    table: Table


def summarise(
    table: Table,
    options: TableOptions,
    sha256: str,
    listener: Listener | None = None,
    before: Earlier | None = None,
) -> DatasetSummary:
    target = target_position(table, options, required=False)
    shown = range(min(table.width, _SHOWN_SPARSE_COLUMNS if table.is_sparse else _SHOWN_COLUMNS))
    warnings, classes = list(table.notes), None
    if target is not None or table.own_labels() is not None:
        try:
            labels = table_labels(table, options, target)
        except InputError as error:  # a label_map may yet cure it
            if before is not None:
                raise
            warnings.append(error.detail)
        else:
            classes, about = classes_of(labels)
            warnings += about
            if listener is not None:
                listener.note_labels(table, target, labels.source)
    plain = table.own_items is None and not fields_of(table, "graph")
    choice = choose_columns(table, options, target, "vector") if plain else ColumnChoice()
    earlier = {c.name: c for c in before.summary.columns if c.distinct} if before else {}
    columns = []
    for at in shown:
        name = table.names[at]
        if not plain or table.holds_lists(at):
            columns.append(ColumnSummary(name=name, type="text", missing=0, distinct=table.size))
            continue
        kind = "category" if at == target else choice.types.get(at) or column_type(table, at)
        if before and at in choice.types and name in earlier:
            _refuse_new_strays(table, before.table, at, earlier[name].type, options)
        read = _column(table, at, kind or "number", choice, options)
        columns.append(read.shown)
        warnings += [read.shown.problem] if read.shown.problem and read.is_used else []
        if listener is not None:
            listener.note_column(table, at, read)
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


def classes_of(labels: Labels) -> tuple[list[ClassCount], list[str]]:
    """With the warnings about them."""
    sizes = zip(labels.classes[:MAX_CLASSES], labels.counts()[1:], strict=False)
    classes = [ClassCount(label=label, rows=rows) for label, rows in sizes]
    try:
        return classes, check_classes(labels)
    except InputError as error:  # more rows may yet cure it
        return classes, [error.detail]


def _column(
    table: Table, position: int, kind: ColumnType, choice: ColumnChoice, options: TableOptions
) -> ReadColumn:
    """As a training reads it. What would stop or concern that training is its `problem`."""
    problems = list[str]()
    try:
        column = learn_column(
            table, position, kind, position in choice.exact, options.date_order, problems
        )
        values = column_values(table, position, column)
    except InputError as error:
        problems.append(error.detail)
        column = LearntColumn("text", ColumnForm(), [])
        values = column_values(table, position, column)
    distinct = np.unique(present := values[~np.isnan(values)])
    shown = ColumnSummary(
        name=table.names[position],
        type=kind,
        missing=table.size - len(present),
        distinct=len(distinct),
        unit=column.form.unit or None,
        problem=" ".join(problems) or None,
    )
    return ReadColumn(shown, column, distinct, position in choice.types)


def column_values(table: Table, position: int, column: LearntColumn) -> Array:
    """A number for each row's value, or NaN."""
    if column.type == "number":
        return read_numbers(table, [position], [column.form], None)[:, 0]
    if column.type == "date":
        return read_dates(table, position, column.order, column.form)
    codes, cells = table.levels(position)
    levels = column.levels if column.type == "category" else [*map(value_text, cells)]
    found = np.array([*map(Lookup(levels, column.form.aliases).code, cells), MISSING])[codes]
    return np.where(found < 0, np.nan, found)


def _refuse_new_strays(
    table: Table, old: Table, position: int, kind: ColumnType, options: TableOptions
) -> None:
    """Rows that are appended must fit as rows that are scored do."""
    if kind in ("number", "date"):
        try:
            column = learn_column(old, position, kind, False, options.date_order, [])
        except InputError:  # the new rows may settle what the old ones left in doubt
            return
        column_values(table, position, column)


def _preview(table: Table, shown: range) -> list[list[Any]]:
    def short(cell: Any) -> Any:
        return shorten(str(cell)) if isinstance(cell, str | list | dict) else cell

    columns = [table.first_cells(position, _SHOWN_ROWS) for position in shown]
    return [[short(cell) for cell in row] for row in zip(*columns, strict=True)]
