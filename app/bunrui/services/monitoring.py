"""Prometheus metrics. Each process counts into its own mapped file, and a scrape adds them."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from bunrui.errors import BunruiError
from bunrui.schemas.outcomes import VersionPerformance

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_LIVE_METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss", "cost")
_LIVE_GAUGES = {
    "kept_answers": "Ids with a kept answer.",
    "outcomes": "Those of them with an outcome.",
    "performance_fallen": "Whether it is worse than validation promised, by more than chance.",
    **{f"live_{name}": "On the outcomes." for name in _LIVE_METRICS},
    **{f"promised_{name}": "In validation." for name in _LIVE_METRICS},
}


def _live_gauges(versions: Iterable[tuple[str, VersionPerformance]]) -> list[GaugeMetricFamily]:
    gauges = [
        GaugeMetricFamily(f"bunrui_{name}", text, labels=["model", "version"])
        for name, text in _LIVE_GAUGES.items()
    ]
    for model, own in versions:
        values: list[float | None] = [own.answers, own.outcomes, own.fallen]
        values += [
            getattr(of, name, None) for of in (own.metrics, own.promised) for name in _LIVE_METRICS
        ]
        for gauge, value in zip(gauges, values, strict=True):
            if value is not None:
                gauge.add_metric([model, str(own.version)], float(value))
    return gauges


class Monitor:
    def __init__(
        self,
        jobs_by_status: Callable[[], dict[str, int]],
        live: Callable[[], Iterable[tuple[str, VersionPerformance]]] = tuple,
    ) -> None:
        self._live = live
        self._jobs_by_status, self._own = jobs_by_status, CollectorRegistry()
        labels = ["method", "route", "status"]
        seconds = Histogram(
            "bunrui_request_seconds",
            "Time to answer.",
            labels,
            buckets=_SECONDS,
            registry=self._own,
        )
        rows = Counter("bunrui_predicted_rows", "Rows labelled.", ["model"], registry=self._own)
        self._seconds_of, self._rows_of = cache(seconds.labels), cache(rows.labels)
        self._lost = Counter(
            "bunrui_lost_answers",
            "Answers with ids that were not kept.",
            ["model"],
            registry=self._own,
        )
        self._cache = [
            Gauge(f"bunrui_loaded_{name}", text, multiprocess_mode="livesum", registry=self._own)
            for name, text in [("models", "Versions in memory."), ("bytes", "Their size.")]
        ]

    def cache_holds(self, models: int, size: int) -> None:
        for gauge, value in zip(self._cache, (models, size), strict=True):
            gauge.set(value)

    def request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._seconds_of(method, route, status).observe(seconds)

    def predicted(self, model: str, rows: int) -> None:
        self._rows_of(model).inc(rows)

    def lost_answers(self, model: str, answers: int) -> None:
        self._lost.labels(model).inc(answers)

    def collect(self) -> Iterator[Any]:
        shared = os.environ.get(SHARED_DIRECTORY)
        for file in Path(shared).glob("gauge_livesum_*.db") if shared else ():
            if not psutil.pid_exists(process := int(file.stem.rpartition("_")[2])):
                mark_process_dead(process, shared)
        yield from (MultiProcessCollector(None, shared) if shared else self._own).collect()
        jobs = GaugeMetricFamily("bunrui_jobs", "Jobs in the registry.", labels=["status"])
        try:
            for status, number in self._jobs_by_status().items():
                jobs.add_metric([status], number)
            live = _live_gauges(self._live())
        except BunruiError:
            yield GaugeMetricFamily("bunrui_registry_up", "Whether the registry answers.", 0)
            return
        yield from (
            jobs,
            *live,
            GaugeMetricFamily("bunrui_registry_up", "Whether the registry answers.", 1),
        )

    def text(self) -> bytes:
        return generate_latest(self)
