"""A served model's answer for a whole file, written to another as it is made."""

import time
from typing import NamedTuple

import numpy as np

from bunrui.calls import require_time
from bunrui.data.row_ids import has_ids, ids_of_rows
from bunrui.data.shelf import Shelved, whole
from bunrui.data.sources import table_for
from bunrui.data.table import Upload
from bunrui.frames.files import ScoredFile
from bunrui.model.answer_files import AnswerFile
from bunrui.model.answers import Need
from bunrui.model.file_scoring import FileScoring
from bunrui.numerics.arrays import Array
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.serving.agreement import Agreements, Scored
from bunrui.services.serving.cache import Served
from bunrui.services.serving.keeping import NOT_KEPT, Keeper
from bunrui.services.serving.traffic import Traffic, counts_of


class Tabulation(NamedTuple):
    """Nothing is counted or kept of a file that fails."""

    traffic: Traffic
    agreements: Agreements
    keeper: Keeper

    def write(
        self,
        served: Served,
        request: PredictRequest,
        upload: Upload,
        shows_rows: bool,
        into: AnswerFile,
        seconds_a_row: float,
    ) -> ScoredFile:
        model, about = served.model, {"model": served.name, "version": served.version}
        need = Need.of(model, request)
        table = table_for(model.schema, request, None, upload, in_pieces=True)
        require_time(table.size * seconds_a_row)
        scoring, given, texts = FileScoring(model, request, table), None, None
        if has_ids(request):
            (given, texts), need = ids_of_rows(request, table), need._replace(probabilities=True)
        shares: list[tuple[slice, Array | Shelved]] = []
        counts: Array = np.zeros(1, np.int64)
        chosen = np.empty(table.size * bool(texts or served.rival), np.intp)
        for rows, cells, outputs, answer in scoring.pieces(need, shows_rows):
            into.write(about | answer | ({"ids": given[rows]} if given else {}))
            counts = counts + counts_of(served, cells, outputs["chosen"], int(rows.start == 0))
            if len(chosen):
                chosen[rows] = outputs["chosen"]
            if texts:
                own = outputs["probabilities"].ravel()
                shares.append((rows, table.shelf.holding(own) if table.shelf else own))
        self.traffic.absorb({(served.name, served.version): counts})
        now = time.time_ns() // 1000
        if texts and not self._keep(served, texts, now, chosen, shares):
            scoring.warnings.append(NOT_KEPT)
        if served.rival is not None:
            self.agreements.note(Scored(served, request, table, chosen, texts, now))
        return ScoredFile(served.name, served.version, table.size, scoring.warnings)

    def _keep(
        self,
        served: Served,
        ids: list[str],
        at_us: int,
        chosen: Array,
        shares: list[tuple[slice, Array | Shelved]],
    ) -> bool:
        classes, kept = len(served.model.classes), True
        for rows, flat in shares:
            own = whole(flat).reshape(-1, classes)
            kept &= self.keeper.note(served.key, ids[rows], at_us, chosen[rows], own)
            self.keeper.catch_up(len(own))
        return kept
