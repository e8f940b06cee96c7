"""All that training learns about how to read one column."""

from typing import NamedTuple

from bunrui.data.categories import learn_levels
from bunrui.data.column_form import ColumnForm
from bunrui.data.dates import learn_dates
from bunrui.data.number_columns import learn_numbers
from bunrui.data.table import Table
from bunrui.schemas.rows import ColumnType, DateOrder


class LearntColumn(NamedTuple):
    type: ColumnType
    form: ColumnForm
    levels: list[str]
    order: DateOrder | None = None


def learn_column(
    table: Table,
    position: int,
    kind: ColumnType,
    exact: bool,
    order: DateOrder | None,
    warnings: list[str],
) -> LearntColumn:
    if kind == "number":
        return LearntColumn(kind, learn_numbers(table, position, warnings), [])
    if kind == "date":
        form, shown = learn_dates(table, position, order, warnings)
        return LearntColumn(kind, form, [], shown)
    if kind == "category":
        levels, form = learn_levels(table.levels(position), exact)
        return LearntColumn(kind, form, levels)
    return LearntColumn(kind, ColumnForm(), [])
