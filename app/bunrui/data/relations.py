"""How a table's rows depend on each other: by the entity that they are about, or in time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bunrui.data.categories import level_codes, level_key
from bunrui.data.column_form import ColumnForm
from bunrui.data.column_types import column_type
from bunrui.data.dates import learn_dates, read_dates
from bunrui.data.moments import date_part
from bunrui.data.number_columns import learn_numbers, read_numbers
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import bytes_hash
from bunrui.schemas.rows import DateOrder
from bunrui.schemas.training import TableOptions

NO_GROUP = 0


@dataclass(frozen=True, kw_only=True)
class Relation:
    groups: Array | None = None
    """For each row, a hash of its entity that is the same in any table, or NO_GROUP."""
    group_column: str | None = None
    moments: Array | None = None
    order_columns: tuple[str, ...] = ()
    """None if the moments are the file's own order."""
    reason: str = "Nothing shows that the rows depend on each other, so they were shuffled."
    quick_scores: tuple[float, float] | None = None
    """A quick model's accuracy on shuffled rows, and on this split."""

    def take(self, rows: Array) -> Self:
        groups, moments = (None if of is None else of[rows] for of in (self.groups, self.moments))
        return replace(self, groups=groups, moments=moments)

    def extent(self) -> "Extent":
        keys = None if self.groups is None else np.setdiff1d(self.groups, np.uint64(NO_GROUP))
        end = float(self.moments.max()) if self.moments is not None and self.order_columns else None
        return Extent(self.group_column, keys, list(self.order_columns), end)


@dataclass(frozen=True)
class Extent:
    """The entities that a version trained on, and when its rows ended."""

    group_column: str | None = None
    groups: Array | None = None
    order_columns: Sequence[str] = ()
    end: float | None = None

    def state(self) -> dict[str, Any]:
        return vars(self) | {"order_columns": list(self.order_columns)}

    def covers(self, rows: Relation, size: int) -> Array:
        """Which rows are of its entities or its time, as far as they have the same columns."""
        covered = np.zeros(size, bool)
        if not (self.groups is None or rows.groups is None):
            covered |= np.isin(rows.groups, self.groups) & (rows.group_column == self.group_column)
        if not (self.end is None or rows.moments is None):
            covered |= (rows.moments <= self.end) & (rows.order_columns == (*self.order_columns,))
        return covered

    def relation_in(self, table: Table, order: DateOrder | None) -> Relation:
        """By those of its columns that another table has."""
        group = self.group_column and table.find(self.group_column)
        places = [at for name in self.order_columns if (at := table.find(name)) is not None]
        timed = places and len(places) == len(self.order_columns)
        return Relation(
            groups=entity_keys(table, group) if isinstance(group, int) else None,
            group_column=self.group_column,
            moments=moments_in(table, places, order) if timed else None,
            order_columns=tuple(self.order_columns),
        )


def stated_relation(table: Table, options: TableOptions) -> Relation:
    relation, ways = Relation(), []
    if options.groups is not None:
        at = table.position(options.groups, "groups")
        relation = Relation(groups=entity_keys(table, at), group_column=table.names[at])
        ways.append("groups")
    if options.order_by is not None:
        at = table.position(options.order_by, "order_by")
        if (gaps := np.isnan(moments := moments_in(table, [at], options.date_order))).any():
            row = int(gaps.argmax())
            raise table.bad_cell(row, at, table.cells(at)[row] or "", "gives no time to order by")
        relation = replace(relation, moments=moments, order_columns=(table.names[at],))
        ways.append("order_by")
    return replace(relation, reason=f"The request set {' and '.join(ways)}.") if ways else relation


def entity_keys(table: Table, position: int) -> Array:
    levels, codes = level_codes(table.levels(position))
    keys = [level_key(level) for level in levels]
    if len(set(keys)) < len(keys):  # their case tells them apart
        keys = levels
    hashes = np.array([*(bytes_hash(key.encode()) for key in keys), NO_GROUP], np.uint64)
    return hashes[codes]


def moments_in(table: Table, positions: Sequence[int], order: DateOrder | None) -> Array:
    """From a column of dates or numbers, or from a year's, a month's and perhaps a day's."""
    first, *others = positions
    if column_type(table, first) != "number":
        form = replace(learn_dates(table, first, order, [])[0], offsets=ColumnForm.offsets)
        return read_dates(table, first, order, form)
    moments = read_numbers(table, [first], [learn_numbers(table, first, [])], None)[:, 0]
    for position in others:
        codes, values = table.levels(position)
        moments = 100 * moments + np.array([*map(date_part, values), np.nan])[codes]
    return moments
