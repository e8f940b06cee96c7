"""What workers report, and one server's sum of it."""

import logging
import threading
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

Series: TypeAlias = tuple[str, ...]
"""A metric's name, and then the values of its labels."""
Figures: TypeAlias = dict[Series, float]

BY_MODEL = PREDICTED_ROWS, LOST_ANSWERS = "predicted_rows", "lost_answers"
_log = logging.getLogger("bunrui")


class Trouble(NamedTuple):
    """The log's line for when it begins, and for when it ends."""

    begun: str
    ended: str


@dataclass
class Condition:
    """How one worker finds things now."""

    states: Figures = field(default_factory=dict)
    """Gauges that every worker measures. The highest stands."""
    troubles: frozenset[Trouble] = frozenset()
    models: frozenset[str] | None = None
    """The names of those that exist, if that is known."""


class Report(NamedTuple):
    added: Figures
    """To the counters, since the worker's last report."""
    shares: Figures
    """The worker's part of the gauges that add up."""
    condition: Condition


class Totals:
    """Counters outlive the workers that added to them. Gauges go with their worker."""

    def __init__(self) -> None:
        self._counters: Figures = {}
        self._latest: dict[Hashable, Report] = {}
        self._troubles: set[Trouble] = set()
        self._changing = threading.Lock()

    def add(self, worker: Hashable, report: Report) -> None:
        with self._changing:
            _add(self._counters, report.added)
            before, self._latest[worker] = self._latest.get(worker), report
            conditions = [latest.condition for latest in self._latest.values()]
            if report.added or before is None or before.condition != report.condition:
                self._forget_deleted([condition.models for condition in conditions])
            self._log_changes({one for condition in conditions for one in condition.troubles})

    def leave(self, worker: Hashable) -> None:
        with self._changing:
            self._latest.pop(worker, None)

    def figures(self) -> Figures:
        with self._changing:
            figures = dict(self._counters)
            for report in self._latest.values():
                _add(figures, report.shares)
                for series, value in report.condition.states.items():
                    figures[series] = max(value, figures.get(series, value))
            return figures

    def _forget_deleted(self, known: Iterable[frozenset[str] | None]) -> None:
        """Only what no worker knows, as one may hear of a new model before another."""
        unknown = {series for series in self._counters if series[0] in BY_MODEL}
        for models in known:
            unknown = {one for one in unknown if models is not None and one[1] not in models}
        for series in unknown:
            del self._counters[series]

    def _log_changes(self, troubles: set[Trouble]) -> None:
        """Here, so that a server says each thing once, however many workers see it."""
        for trouble in sorted(self._troubles - troubles):
            _log.info(trouble.ended)
        for trouble in sorted(troubles - self._troubles):
            _log.error(trouble.begun)
        self._troubles = troubles


def _add(total: Figures, more: Figures) -> None:
    for series, value in more.items():
        total[series] = total.get(series, 0) + value
