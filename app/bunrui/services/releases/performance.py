"""How each version has done on its outcomes, beside what its validation promised."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby

import numpy as np

from bunrui.assessment.decline import LEAST_ROWS, decline
from bunrui.assessment.metrics import at_threshold
from bunrui.assessment.scorecard import Scorecard
from bunrui.errors import InputError, NotFoundError, StorageError, count, quote
from bunrui.numerics.arrays import Array
from bunrui.registry.answers import AnswerStore, DaySum
from bunrui.registry.ledger import add_stored
from bunrui.registry.models import Registry
from bunrui.schemas.models import Metrics, VersionInfo
from bunrui.schemas.outcomes import (
    Performance,
    PerformanceQuery,
    Period,
    PeriodLength,
    TrialPerformance,
    VersionPerformance,
)
from bunrui.services.serving.cache import ModelCache
from bunrui.services.serving.judging import VersionJudge

_EPOCH = date(1970, 1, 1)
_RECENT_DAYS = (30, 7, 1)
"""Months of good answers would hide a fall, so the latest days are also judged on their own."""
_MOST_CLASSES_BY_PERIOD = 20
_QUICK_SECONDS, _MOST_SHARE_OF_TIME = 0.1, 0.02


@dataclass(frozen=True)
class _Record:
    """One version's sums, with what it takes to read them."""

    report: VersionInfo
    card: Scorecard
    costs: Array | None
    days: list[DaySum]

    def counts(self, days: Iterable[DaySum]) -> Array:
        total = np.zeros(self.card.size, np.int64)
        for day in days:
            add_stored(total, day.counts)
        return total

    def against(self, rival: int) -> Metrics | None:
        return self.card.metrics(self.counts(d for d in self.days if d.rival == rival), self.costs)


class Performances:
    def __init__(
        self, store: AnswerStore[VersionJudge], registry: Registry, models: ModelCache
    ) -> None:
        self.store, self.registry, self.models = store, registry, models
        self._every: list[tuple[str, VersionPerformance]] = []
        self._stale_at = 0.0

    def of(self, name: str, query: PerformanceQuery) -> Performance:
        serving = self.registry.get_model(name).serving_version
        first_day = 0 if query.days is None else int(time.time() // 86_400) - query.days + 1
        answered = {number for own, number in self.store.answered_versions() if own == name}
        if query.version is None:
            judged, shown = serving, answered | ({serving} if serving else set())
        else:
            shown = {judged := self.registry.get_version(name, query.version).version}
        if judged is not None and not self.registry.get_version(name, judged).classes:
            detail = f"Model {quote(name)} is a projection, which has no labels to judge."
            raise InputError(detail, code="not_a_classifier")
        records = self._records(name, shown, first_day)
        rivals = {day.rival for record in records.values() for day in record.days}
        records |= self._records(name, (rivals & answered) - shown, first_day)
        versions = [
            _performance(records[number], records, query.period)
            for number in sorted(shown & records.keys(), reverse=True)
            if records[number].days or number == judged
        ]
        return Performance(
            model=name,
            serving_version=serving,
            fallen=any(own.fallen for own in versions if own.version == judged),
            period=query.period,
            versions=versions,
        )

    def of_every_model(self) -> list[tuple[str, VersionPerformance]]:
        """For scrapes, which get the last result for a while if it was slow to make."""
        if (started := time.monotonic()) >= self._stale_at:
            self._every = [
                (name, _performance(record, {}, None))
                for name, number in self.store.answered_versions()
                for record in self._records(name, [number], 0).values()
            ]
            if (seconds := time.monotonic() - started) > _QUICK_SECONDS:
                self._stale_at = started + seconds / _MOST_SHARE_OF_TIME
        return self._every

    def _records(self, name: str, numbers: Iterable[int], first_day: int) -> dict[int, _Record]:
        records = {}
        for number in numbers:
            with suppress(NotFoundError):  # deleted just now
                report = self.registry.get_version(name, number)
                if found := self.store.sums(name, number, first_day):
                    records[number] = _Record(report, found[0].card, self._costs(report), found[1])
        return records

    def _costs(self, report: VersionInfo) -> Array | None:
        """Only a version with costs is loaded, and one that is damaged is judged without them."""
        if "costs" in report.settings or (report.metrics and report.metrics.cost is not None):
            with suppress(StorageError):
                return self.models.get(report.name, report.version).model.decision.costs
        return None


def _performance(
    record: _Record, others: dict[int, _Record], period: PeriodLength | None
) -> VersionPerformance:
    report, counts = record.report, record.counts(record.days)
    metrics, warnings = record.card.metrics(counts, record.costs), []
    if metrics and report.threshold is not None and record.card.positive is not None:
        metrics.at_threshold = at_threshold([metrics], record.card.positive)
    if strangers := int(record.card.confusion(counts)[-1].sum() if metrics else 0):
        warnings.append(
            f"Counted as mistakes {count(strangers, 'outcome')} of a class that the version lacks."
        )
    if _is_weighted(report):
        warnings.append(
            "Validation weighed its rows and outcomes do not, so only recalls are compared."
        )
    fallen, verdict = _verdict(record, metrics)
    return VersionPerformance(
        version=report.version,
        aliases=report.aliases,
        answers=sum(day.answers for day in record.days),
        outcomes=metrics.rows if metrics else 0,
        metrics=metrics,
        promised=report.metrics,
        fallen=fallen,
        verdict=verdict,
        trials=[
            TrialPerformance(
                against=rival,
                metrics=record.against(rival),
                against_metrics=others[rival].against(report.version),
            )
            for rival in sorted({day.rival for day in record.days} & others.keys())
        ],
        periods=_periods(record, period) if period else [],
        warnings=warnings,
    )


def _is_weighted(report: VersionInfo) -> bool:
    return report.settings.get("weights") is not None


def _verdict(record: _Record, live: Metrics | None) -> tuple[bool, str]:
    promised = record.report.metrics
    if live is None:
        return False, "No kept answer has an outcome yet."
    if promised is None:
        return False, "The version was not validated, so there is no promise to hold it to."
    if live.rows < LEAST_ROWS:
        return (
            False,
            f"It is too early to judge, with {live.rows} of the {LEAST_ROWS} outcomes needed.",
        )
    days, falls = [day for day in record.days if day.counts], []
    for first in sorted(
        {days[0].day, *(max(days[-1].day - n + 1, days[0].day) for n in _RECENT_DAYS)}
    ):
        confusion = record.card.confusion(record.counts(d for d in days if d.day >= first))
        if fall := decline(promised, confusion, record.costs, _is_weighted(record.report)):
            falls.append((fall, first, int(confusion.sum())))
    if falls:
        fall, first, rows = max(falls)
        return True, (
            f"Performance has fallen by more than chance: on {count(rows, 'outcome')} of answers "
            f"since {_EPOCH + timedelta(first)}, {fall.what}."
        )
    figures = f"accuracy is {live.accuracy:.1%}, against {promised.accuracy:.1%}"
    if live.cost is not None and promised.cost is not None:
        figures = f"the cost is {live.cost:.3g} a row, against {promised.cost:.3g}"
    return False, (
        f"No fall beyond chance: on {count(live.rows, 'outcome')}, {figures} in validation."
    )


def _periods(record: _Record, length: PeriodLength) -> list[Period]:
    def start_of(own: DaySum) -> date:
        day = _EPOCH + timedelta(own.day)
        return day - timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[length])

    periods, by_class = [], len(record.card.classes) <= _MOST_CLASSES_BY_PERIOD
    for start, group in groupby(record.days, start_of):
        days = list(group)
        metrics = record.card.metrics(record.counts(days), record.costs, by_class)
        answers, outcomes = sum(day.answers for day in days), metrics.rows if metrics else 0
        periods.append(Period(start=start, answers=answers, outcomes=outcomes, metrics=metrics))
    return periods
