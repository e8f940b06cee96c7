"""Counts what each version is asked, into histograms. No row outlives the next flush."""

import threading

import numpy as np

from bunrui.assessment.drift import BINS, missing_and_new, shift
from bunrui.data.schema import Cells
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import Array
from bunrui.registry.traffic import TrafficStore
from bunrui.schemas.drift import ClassShare, ColumnDrift, Drift, PredictionDrift
from bunrui.services.monitoring import Monitor
from bunrui.services.serving.cache import Served

FLUSH_SECONDS = 1.0
_ROWS_A_FLUSH = 500


class _Tally:
    def __init__(self, served: Served) -> None:
        # Not the model itself, which the cache must be free to drop.
        self.histograms, self.classes = served.model.histograms, len(served.model.classes)
        self.rows = self.requests = self.sampled = 0
        self.parts: list[tuple[Cells, Array]] = []


class Traffic:
    def __init__(self, store: TrafficStore, monitor: Monitor) -> None:
        self.store, self.monitor = store, monitor
        self._tallies: dict[tuple[str, int], _Tally] = {}
        self._noting, self._flushing = threading.Lock(), threading.Lock()

    def note(self, served: Served, cells: Cells, chosen: Array) -> None:
        """Under load, only each second's first rows are binned, and the rest are just counted."""
        with self._noting:
            key, size = (served.name, served.version), len(chosen)
            tally = self._tallies.get(key) or self._tallies.setdefault(key, _Tally(served))
            tally.rows += size
            tally.requests += 1
            if tally.sampled < _ROWS_A_FLUSH:
                if size > _ROWS_A_FLUSH:
                    some = np.linspace(0, size - 1, _ROWS_A_FLUSH).astype(np.intp)
                    cells, chosen = cells.take(some), chosen[some]
                tally.sampled += len(chosen)
                tally.parts.append((cells._replace(texts=()), chosen))

    def flush(self) -> None:
        with self._flushing:
            with self._noting:
                tallies, self._tallies = self._tallies, {}
            for (name, _), tally in tallies.items():
                self.monitor.predicted(name, tally.rows)
            if tallies:
                self.store.add({key: _counts(tally) for key, tally in tallies.items()})

    def drift(self, served: Served, hours: int) -> Drift:
        histograms, classes = served.model.histograms, served.model.classes
        if histograms is None:
            raise InputError(f"Model {quote(served.name)} keeps no histograms.", code="unsupported")
        self.flush()
        by_hour = self.store.recent(served.name, served.version, hours)
        total = sum(by_hour.values(), np.zeros(2 + len(classes) + histograms.counts.size, np.int64))
        labels, counts = total[2 : 2 + len(classes)], total[2 + len(classes) :].reshape(-1, BINS)
        columns = []
        for name, expected, observed in zip(
            histograms.names, histograms.counts, counts, strict=True
        ):
            (psi, drifted), (missing, new) = shift(expected, observed), missing_and_new(observed)
            columns.append(
                ColumnDrift(name=name, psi=psi, drifted=drifted, missing=missing, new=new)
            )
        psi, drifted = shift(histograms.labels, labels)
        shares = zip(
            classes,
            histograms.labels / histograms.labels.sum(),
            labels / max(labels.sum(), 1),
            strict=True,
        )
        return Drift(
            model=served.name,
            version=served.version,
            hours=hours,
            requests=int(total[1]),
            rows=int(total[0]),
            rows_by_hour={hour: int(counts[0]) for hour, counts in by_hour.items()},
            drifted=drifted or any(column.drifted for column in columns),
            columns=sorted(columns, key=lambda column: -column.psi),
            predictions=PredictionDrift(
                psi=psi,
                drifted=drifted,
                classes=[ClassShare(label=c, training=a, recent=b) for c, a, b in shares],
            ),
        )


def _counts(tally: _Tally) -> Array:
    """Rows, requests, each class's predictions, and each column's bins."""
    cells, chosen = zip(*tally.parts, strict=True)
    labels = np.bincount(np.concatenate(chosen), minlength=tally.classes)
    bins = np.empty(0, np.int64)
    if tally.histograms is not None:
        dense = all(isinstance(part.numbers, np.ndarray) for part in cells)
        bins = sum(map(tally.histograms.count, [Cells.joined(cells)] if dense else cells)).ravel()  # type: ignore[union-attr]
    return np.concatenate([[tally.rows, tally.requests], labels, bins])
