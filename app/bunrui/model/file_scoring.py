"""A whole file's answer, made a run of rows at a time, so that neither is ever held whole."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from bunrui.data.kept import kept_positions
from bunrui.data.row_ids import bare_id_column
from bunrui.data.runs import Runs
from bunrui.data.schema import Cells
from bunrui.data.table import Table
from bunrui.model.answers import Need, answer_fields
from bunrui.model.explanations import check_explained_rows
from bunrui.model.model import Model, gaps_in
from bunrui.numerics.arrays import Array, batches
from bunrui.schemas.prediction import PredictRequest

_CELLS_AT_ONCE, _LEAST_ROWS = 1 << 19, 256
_A_ROW, _A_KEPT_CELL, _A_TEXT, _A_REASON = 8, 4, 100, 30
"""What each weighs, in numbers."""


class Piece(NamedTuple):
    rows: slice
    cells: Cells
    outputs: dict[str, Array]
    answer: dict[str, Any]


class FileScoring:
    """`warnings` are complete once all the pieces have been taken."""

    def __init__(self, model: Model, request: PredictRequest, table: Table) -> None:
        self.model, self.request, self.table = model, request, table
        self.warnings = list(table.notes)
        positions = model.schema.line_up(table, bare_id_column(request, table, model.schema))
        self._runs = Runs(model.schema, table, positions, self.warnings, request.date_order)
        self._kept = kept_positions(table, request.keep)
        check_explained_rows(model, request.include, table.size)

    def pieces(self, need: Need, shows_rows: bool) -> Iterator[Piece]:
        model, request, gaps = self.model, self.request, Counter[int]()
        for rows in batches(self.table.size, self._row_weight(), _CELLS_AT_ONCE, _LEAST_ROWS):
            run, cells = self._runs.take(rows)
            gaps.update(gaps_in(model.schema, cells))
            outputs = need._replace(bounded=False).outputs(model, cells, rows.start)
            remarks: list[str] = []  # the same for every run
            answer = answer_fields(model, request, run, cells, outputs, remarks, shows_rows)
            answer["kept"] = {self.table.names[at]: run.cells(at) for at in self._kept}
            yield Piece(rows, cells, outputs, answer)
        self.warnings += model.warnings_of_gaps(gaps) + remarks

    def _row_weight(self) -> int:
        schema, include = self.model.schema, self.request.include
        # A sparse table's rows cost only what they hold.
        columns = min(len(schema.names), 100) if self.table.is_sparse else len(schema.names)
        inputs = columns + _A_TEXT * len(schema.of_type("text")) + _A_KEPT_CELL * len(self._kept)
        outputs = _A_KEPT_CELL * len(self.model.classes) * len(include)
        outputs += _A_REASON * self.request.max_reasons * ("reasons" in include)
        return _A_ROW + inputs + max(outputs, len(self.model.classes))
