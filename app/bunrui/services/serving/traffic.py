"""Counts what each version is asked, into histograms. No row outlives the next flush."""

import threading
from typing import Any

import numpy as np

from bunrui.data.schema import Cells
from bunrui.errors import StorageError
from bunrui.numerics.arrays import Array
from bunrui.registry.traffic import TrafficStore, this_hour
from bunrui.services.monitoring import Monitor
from bunrui.services.serving.cache import Served

FLUSH_SECONDS = 1.0
_MOST_WAITING_CELLS, _CELLS_BINNED_ALONE = 4_000_000, 40_000
_CELLS_A_REQUEST, _CELLS_A_TEXT = 50, 500
_HOURS_HELD = 24
"""In a longer outage the oldest hours are added together, so the memory has a bound."""


class _Tally:
    """Requests that wait to be binned together, which is far cheaper than one by one."""

    def __init__(self, served: Served) -> None:
        # Not the model itself, which the cache must be free to drop.
        self.histograms, self.classes = served.model.histograms, len(served.model.classes)
        schema = served.model.schema
        self.width = 1 + len(schema.names) + _CELLS_A_TEXT * len(schema.of_type("text"))
        self.cells = self.requests = 0
        # Not a list of Cells: thousands of waiting tuples would set off full garbage collections.
        self.fields: tuple[list[Any], ...] = [], [], []
        self.chosen: list[Array] = []

    def add(self, cells: Cells, chosen: Array, requests: int) -> None:
        numbers, codes, texts = self.fields
        numbers.append(cells.numbers)
        codes.append(cells.codes)
        texts.append(cells.texts)
        self.chosen.append(chosen)
        self.requests += requests
        self.cells += _CELLS_A_REQUEST + len(chosen) * self.width

    def counts(self) -> Array:
        """Rows, requests, each class's predictions, and each histogram's bins."""
        labels = np.bincount(np.concatenate(self.chosen), minlength=self.classes)
        bins = np.empty(0, np.int64)
        if self.histograms is not None and self.histograms.names:
            bins = self.histograms.count(Cells.stacked(*self.fields)).ravel()
        return np.concatenate([[labels.sum(), self.requests], labels, bins])


def counts_of(served: Served, cells: Cells, chosen: Array, requests: int) -> Array:
    """For `absorb`."""
    (tally := _Tally(served)).add(cells, chosen, requests)
    return tally.counts()


class Traffic:
    def __init__(self, store: TrafficStore, monitor: Monitor) -> None:
        self.store, self.monitor = store, monitor
        self._tallies: dict[tuple[str, int], _Tally] = {}
        self._counted: dict[tuple[str, int], Array] = {}
        self._unwritten: dict[tuple[str, int, int], Array] = {}
        self._noting, self._flushing = threading.Lock(), threading.Lock()

    def note(self, served: Served, cells: Cells, chosen: Array, requests: int = 1) -> None:
        """Every row is binned: at the next flush, or here if there are many."""
        key = served.name, served.version
        with self._noting:
            tally = self._tallies.get(key) or self._tallies.setdefault(key, _Tally(served))
            if len(chosen) * tally.width < _CELLS_BINNED_ALONE:
                tally.add(cells, chosen, requests)
                if tally.cells < _MOST_WAITING_CELLS:
                    return
                del self._tallies[key]
            else:  # joining them to others would only copy them
                (tally := _Tally(served)).add(cells, chosen, requests)
        self.absorb({key: tally.counts()})

    def absorb(self, counted: dict[tuple[str, int], Array]) -> None:
        with self._noting:
            for key, counts in counted.items():
                self._counted[key] = counts + self._counted.get(key, 0)

    def take(self) -> dict[tuple[str, int], Array]:
        """The counts so far, to be stored, or absorbed by another process."""
        with self._noting:
            tallies, self._tallies = self._tallies, {}
        self.absorb({key: tally.counts() for key, tally in tallies.items() if tally.chosen})
        with self._noting:
            counted, self._counted = self._counted, {}
        return counted

    def flush(self) -> None:
        with self._flushing:
            hour = this_hour()
            for (name, version), counts in self.take().items():
                self._hold((name, version, hour), counts)
                self.monitor.predicted(name, int(counts[0]))
            self._write(hour)

    def _hold(self, key: tuple[str, int, int], counts: Array) -> None:
        self._unwritten[key] = counts + self._unwritten.get(key, 0)

    def _write(self, now: int) -> None:
        """What the registry cannot take stays for the next time."""
        unwritten, self._unwritten = self._unwritten, {}
        try:
            if unwritten:
                self.store.add(unwritten)
        except StorageError:
            for (name, version, hour), counts in unwritten.items():
                self._hold((name, version, max(hour, now - _HOURS_HELD)), counts)
            raise
