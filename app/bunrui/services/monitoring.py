"""Prometheus metrics. Each process counts into its own mapped file, and a scrape adds them."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead

from bunrui.errors import BunruiError

SHARED_DIRECTORY = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


class Monitor:
    def __init__(self, jobs_by_status: Callable[[], dict[str, int]]) -> None:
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
        except BunruiError:
            yield GaugeMetricFamily("bunrui_registry_up", "Whether the registry answers.", 0)
            return
        yield from (
            jobs,
            GaugeMetricFamily("bunrui_registry_up", "Whether the registry answers.", 1),
        )

    def text(self) -> bytes:
        return generate_latest(self)
