"""One worker's counters, in plain memory."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from bunrui.background import Repeating
from bunrui.errors import BunruiError
from bunrui.jobs.dispatcher import KILL_CAUSES
from bunrui.schemas.outcomes import VersionPerformance
from bunrui.services.monitoring.exposition import (
    REQUEST_PARTS,
    REQUESTS,
    SECONDS,
    as_text,
    live_figures,
)
from bunrui.services.monitoring.hub import REPORT_SECONDS, Link
from bunrui.services.monitoring.totals import (
    LOST_ANSWERS,
    PREDICTED_ROWS,
    Condition,
    Figures,
    Report,
    Series,
    Totals,
)

_KILLS = "trainer_kills"


class Monitor:
    def __init__(
        self,
        jobs_by_status: Callable[[], dict[str, int]],
        live: Callable[[], Iterable[tuple[str, VersionPerformance]]] = tuple,
        condition: Callable[[], Condition] = Condition,
    ) -> None:
        """`condition` is called often, and must not wait for anything."""
        self._jobs_by_status, self._live, self._condition = jobs_by_status, live, condition
        self._requests: dict[tuple[str, str, int], list[float]] = {}
        self._reported: dict[tuple[str, str, int], list[float]] = {}
        # At zero from the start, or Prometheus would see no rise in the first kill.
        self._added: Figures = {(_KILLS, cause): 0 for cause in KILL_CAUSES}
        self._shares: Figures = {}
        self._adding, self._reporting = threading.Lock(), threading.RLock()
        self._totals, self._link = Totals(), Link.to_parent()
        self.cache_holds(0, 0)

    @contextmanager
    def running(self) -> Iterator[None]:
        alone = Repeating(self._add_up, REPORT_SECONDS)
        with self._link.reporting(self._report) if self._link else alone:
            yield

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        """From the event loop alone, so it takes no lock: its counts are only ever read."""
        if (parts := self._requests.get((method, route, status))) is None:
            parts = self._requests[method, route, status] = [0.0] * len(REQUEST_PARTS)
        parts[bisect_left(SECONDS, seconds)] += 1
        parts[-1] += seconds

    def predicted(self, model: str, rows: int) -> None:
        self._count((PREDICTED_ROWS, model), rows)

    def lost_answers(self, model: str, answers: int) -> None:
        self._count((LOST_ANSWERS, model), answers)

    def trainer_killed(self, cause: str) -> None:
        self._count((_KILLS, cause), 1)

    def cache_holds(self, models: int, size: int) -> None:
        self._shares = {("loaded_models",): models, ("loaded_bytes",): size}

    def text(self) -> bytes:
        figures = self._link.figures() if self._link else self._add_up()
        try:
            for status, number in self._jobs_by_status().items():
                figures["jobs", status] = number
            figures |= live_figures(self._live())
            figures["registry_up",] = 1
        except BunruiError:
            figures["registry_up",] = 0
        return as_text(figures)

    def take(self) -> Figures:
        """What was counted since the last time, to be reported or absorbed by another process."""
        with self._adding:
            added, self._added = self._added, {}
        return added

    def absorb(self, added: Figures) -> None:
        for series, number in added.items():
            self._count(series, number)

    def _count(self, series: Series, number: float) -> None:
        with self._adding:
            self._added[series] = self._added.get(series, 0) + number

    def _add_up(self) -> Figures:
        with self._reporting:
            self._totals.add(self, self._report())
            return self._totals.figures()

    def _report(self) -> Report:
        with self._reporting:
            added = self.take()
            for key, parts in self._requests.copy().items():
                now, before = parts.copy(), self._reported.get(key) or [0.0] * len(parts)
                if now != before:
                    self._reported[key] = now
                    for part, new, old in zip(REQUEST_PARTS, now, before, strict=True):
                        added[REQUESTS, *map(str, key), part] = new - old
            return Report(added, self._shares, self._condition())
