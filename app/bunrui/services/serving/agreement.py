"""Counts how often the two versions of a trial agree, off the path of any request."""

import threading
from collections import defaultdict
from typing import NamedTuple

from bunrui.data.spelling import value_text
from bunrui.data.table import Table
from bunrui.errors import BunruiError
from bunrui.numerics.arrays import Array
from bunrui.registry.aliases import Aliases, Tally
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.serving.cache import ModelCache, Served

FLUSH_SECONDS = 0.5
# Under load only this much of each interval is compared, which bounds both memory and time.
_MOST_REQUESTS, _MOST_CELLS = 100, 1_000_000


class _Answered(NamedTuple):
    served: Served
    request: PredictRequest
    table: Table
    chosen: Array


class Agreements:
    def __init__(self, models: ModelCache, aliases: Aliases) -> None:
        self.models, self.aliases = models, aliases
        self._waiting: list[_Answered] = []
        self._cells, self._noting = 0, threading.Lock()

    def note(self, served: Served, request: PredictRequest, table: Table, chosen: Array) -> None:
        with self._noting:
            if len(self._waiting) < _MOST_REQUESTS and self._cells < _MOST_CELLS:
                self._waiting.append(_Answered(served, request, table, chosen))
                self._cells += table.size * table.width

    def flush(self) -> None:
        with self._noting:
            waiting, self._waiting, self._cells = self._waiting, [], 0
        tallies = defaultdict(list)
        for answered in waiting:
            assert answered.served.rival is not None
            tallies[answered.served.rival.trial_id].append(self._compare(answered))
        if tallies:
            self.aliases.count_agreement(
                {trial: Tally(*map(sum, zip(*of, strict=True))) for trial, of in tallies.items()}
            )

    def _compare(self, answered: _Answered) -> Tally:
        served, request, table, chosen = answered
        assert served.rival is not None
        try:
            rival = self.models.get(served.name, served.rival.version).model
            if not rival.classes:
                return Tally(failed=table.size)
            threshold = request.threshold if len(rival.classes) == 2 else None
            theirs = rival.decide(rival.read(table, request.date_order)[0], threshold)[1]
        except BunruiError:
            return Tally(failed=table.size)
        ours, others = ([value_text(c) for c in p.classes] for p in (served.model, rival))
        pairs = zip(chosen.tolist(), theirs.tolist(), strict=True)
        return Tally(table.size, sum(ours[one] == others[other] for one, other in pairs))
