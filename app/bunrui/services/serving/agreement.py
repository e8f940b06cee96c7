"""Has a trial's other version score the same rows, off the path of any request.

It counts how often the two agree, and keeps the other's answers for the rows that have ids.
"""

import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from bunrui.data.row_ids import bare_id_column
from bunrui.data.schema import Cells
from bunrui.data.spelling import value_text
from bunrui.data.table import Table
from bunrui.errors import BunruiError, InputError, UnavailableError
from bunrui.model.answers import Need
from bunrui.numerics.arrays import Array
from bunrui.registry.aliases import Aliases, Tally
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.serving.cache import ModelCache, Served
from bunrui.services.serving.keeping import Keeper

FLUSH_SECONDS = 0.25
# Under load only this much of each interval is compared, which bounds both memory and time.
_MOST_REQUESTS, _MOST_CELLS = 50, 500_000
# Rows with ids are not sampled, unless the other version cannot keep up.
_MOST_REQUESTS_WITH_IDS, _MOST_CELLS_WITH_IDS = 50_000, 50_000_000


class Scored(NamedTuple):
    served: Served
    request: PredictRequest
    table: Table
    chosen: Array
    ids: list[str] | None
    at_us: int


def _total(tallies: list[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


class Agreements:
    def __init__(self, models: ModelCache, aliases: Aliases, keeper: Keeper) -> None:
        self.models, self.aliases, self.keeper = models, aliases, keeper
        self._waiting: list[Scored] = []
        self._unwritten: dict[str, Tally] = {}
        self._cells, self._noting, self._flushing = 0, threading.Lock(), threading.Lock()

    def note(self, scored: Scored) -> None:
        requests, cells = (
            (_MOST_REQUESTS_WITH_IDS, _MOST_CELLS_WITH_IDS)
            if scored.ids
            else (_MOST_REQUESTS, _MOST_CELLS)
        )
        with self._noting:
            if len(self._waiting) < requests and self._cells < cells:
                self._waiting.append(scored)
                self._cells += scored.table.size * scored.table.width
            elif scored.ids:
                self.keeper.lose(scored.served.name, len(scored.ids))

    def flush(self) -> None:
        """What the registry cannot take now stays for the next time, as one tally a trial."""
        with self._flushing:
            with self._noting:
                waiting, self._waiting, self._cells = self._waiting, [], 0
            alike = defaultdict(list)
            for scored in waiting:
                served = scored.served
                assert served.rival is not None
                alike[served.rival.trial_id, served.version, scored.request.threshold].append(
                    scored
                )
            for (trial, *_), group in alike.items():
                earlier = self._unwritten.get(trial, Tally())
                self._unwritten[trial] = _total([earlier, self._tally(group)])
            if self._unwritten:
                self.aliases.count_agreement(self._unwritten)
                self._unwritten = {}

    def _tally(self, group: list[Scored]) -> Tally:
        try:
            return self._compare(group)
        except UnavailableError:  # the other version cannot be loaded yet, which is not its fault
            for scored in group:
                self.note(scored)
            return Tally()
        except BunruiError:
            if len(group) == 1:
                return Tally(failed=group[0].table.size)
            return _total([self._tally([scored]) for scored in group])

    def _compare(self, group: list[Scored]) -> Tally:
        served, threshold = group[0].served, group[0].request.threshold
        assert served.rival is not None
        rival = self.models.get(served.name, served.rival.version).model
        if not rival.classes:
            raise InputError("A projection gives no labels.")
        cells = [
            rival.read(table, request.date_order, bare_id_column(request, table, rival.schema))[0]
            for _, request, table, *_ in group
        ]
        need = Need(
            probabilities=any(scored.ids for scored in group),
            threshold=threshold if len(rival.classes) == 2 else None,
            bounded=False,
        )
        found = need.outputs(rival, Cells.joined(cells))
        theirs, shares = found["chosen"], found.get("probabilities", np.empty(0))
        key, end = (served.name, served.rival.version, served.version), 0
        for scored in group:
            span = slice(end, end := end + len(scored.chosen))
            if scored.ids:
                self.keeper.note(key, scored.ids, scored.at_us, theirs[span], shares[span])
        ours, others = (np.array([*map(value_text, p.classes)]) for p in (served.model, rival))
        chosen = np.concatenate([scored.chosen for scored in group])
        return Tally(end, int((ours[:, None] == others)[chosen, theirs].sum()))
