"""Carries a data set's summary over an append, without reading the earlier rows.

Types and identifiers are judged from whole columns. That is done again once the rows have grown
by a quarter, so all such readings together cost five times the last.
"""

from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from bunrui.data.joined_table import Outline, continuation
from bunrui.data.json_table import levels_of
from bunrui.data.labels import read_labels
from bunrui.data.table import Levels, Table
from bunrui.schemas.datasets import DatasetSummary
from bunrui.schemas.training import TableOptions
from bunrui.services.datasets.column_tally import ColumnTally, NeedsEveryRowError
from bunrui.services.datasets.summary import ReadColumn, classes_of

_FEW_ROWS, _GROWTH = 100, 1.25
_HASHES, _LEAST_ROOM, _MOST_ROOM = 1 << 17, 256, 4096


class _LabelTally(BaseModel):
    """The labels as they were written, since a new one can change what the others mean."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    source: str
    from_text: bool
    written: list[Any] = []
    rows: list[int] = []

    def add(self, column: Levels) -> None:
        blank, *sizes = np.bincount(column.codes + 1, minlength=len(column.values) + 1).tolist()
        codes, values = levels_of([*self.written, None, *column.values])
        totals = np.bincount(codes + 1, [*self.rows, blank, *sizes], len(values) + 1)
        self.written, self.rows = [None, *values], totals.astype(int).tolist()


class Tally(BaseModel):
    outline: Outline
    judged_rows: int
    notes: list[str]
    target: int | None = None
    labels: _LabelTally | None = None
    columns: list[ColumnTally | None] = []
    """None for one of structures, which are all taken to differ."""

    @classmethod
    def begin(cls, first: Table, table: Table) -> Self:
        return cls(outline=Outline.of(first), judged_rows=table.size, notes=list(table.notes))

    def note_column(self, table: Table, at: int, read: ReadColumn) -> None:
        room = min(max(_HASHES // table.width, _LEAST_ROOM), _MOST_ROOM)
        self.columns += [None] * (at - len(self.columns))
        self.columns.append(ColumnTally.of(table, at, read, room))

    def note_labels(self, table: Table, target: int | None, source: str) -> None:
        self.target = target
        self.labels = _LabelTally(source=source, from_text=target is None or table.is_text)
        self.labels.add(self._label_column(table))

    def _label_column(self, table: Table) -> Levels:
        column = table.own_labels() if self.target is None else table.levels(self.target)
        assert column is not None
        return column

    def add(
        self, before: DatasetSummary, part: Table, position: int, options: TableOptions
    ) -> DatasetSummary:
        """The summary with the part at `position`, but for its `sha256`."""
        table, rows = continuation(self.outline, part, position), before.rows + part.size
        if before.rows < _FEW_ROWS or rows >= _GROWTH * self.judged_rows:
            raise NeedsEveryRowError
        self.notes = list(dict.fromkeys([*self.notes, *table.notes]))
        classes, warnings = None, list[str]()
        if (kept := self.labels) is not None:
            kept.add(self._label_column(table))
            written, repeats = levels_of(kept.written), np.array(kept.rows)
            labels = read_labels(written, kept.from_text, options, kept.source, (), repeats)
            classes, warnings = classes_of(labels)
        elif before.target is not None or self.outline.has_labels:  # they could not be read
            raise NeedsEveryRowError
        columns = [column.model_copy() for column in before.columns]
        for at, shown in enumerate(columns):
            if (column := self.columns[at] if at < len(self.columns) else None) is None:
                shown.distinct = rows
                continue
            if table.holds_lists(at):
                raise NeedsEveryRowError
            column.add(table, at, shown, before.rows)
            warnings += [shown.problem] if shown.problem and column.is_used else []
        changes = {"rows": rows, "judged_rows": self.judged_rows, "classes": classes}
        return before.model_copy(
            update=changes | {"columns": columns, "warnings": self.notes + warnings}
        )
