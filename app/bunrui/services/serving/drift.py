"""A version's counted traffic against its training data, over a period and on each of its days."""

from collections.abc import Iterator, Sequence
from datetime import date

import numpy as np

from bunrui.assessment.drift import MISSING, MOST_COLUMNS, NEW, Histograms
from bunrui.assessment.stability import shift
from bunrui.data.schema import Schema
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import Array
from bunrui.registry.traffic import this_hour
from bunrui.schemas.drift import (
    HOURS_KEPT,
    ClassShare,
    ColumnDrift,
    DayDrift,
    Drift,
    PredictionDrift,
    UncheckedColumn,
)
from bunrui.schemas.models import DroppedColumn
from bunrui.schemas.rows import STRUCTURES
from bunrui.services.serving.cache import Served
from bunrui.services.serving.traffic import Traffic


def drift_of(
    served: Served, dropped: Sequence[DroppedColumn], traffic: Traffic, hours: int, days: int | None
) -> Drift:
    """Over `days` by the calendar, with today, or else over `hours`."""
    histograms, classes = served.model.histograms, served.model.classes
    if histograms is None:
        raise InputError(f"Model {quote(served.name)} keeps no histograms.", code="unsupported")
    traffic.flush()
    now = this_hour()
    hours = hours if days is None else 24 * (days - 1) + now % 24 + 1
    stored = traffic.store.since(served.name, served.version, now - hours + 1)
    by_day: dict[date, Array] = {}
    for hour, counts in stored.items():
        by_day[hour.date()] = counts + by_day.get(hour.date(), 0)
    total = sum(by_day.values(), np.zeros(2 + len(classes) + histograms.counts.size, np.int64))
    columns, predictions = _columns(histograms, total), _predictions(served, histograms, total)
    return Drift(
        model=served.name,
        version=served.version,
        hours=hours,
        requests=int(total[1]),
        rows=int(total[0]),
        rows_by_hour={
            hour: int(counts[0])
            for hour, counts in stored.items()
            if hour.timestamp() // 3600 > now - HOURS_KEPT
        },
        drifted=predictions.drifted or any(column.drifted for column in columns),
        columns=sorted(columns, key=lambda column: -column.psi),
        unchecked=[*_unchecked(served.model.schema, histograms, dropped)],
        predictions=predictions,
        by_day=[_day(histograms, *pair) for pair in by_day.items()],
    )


def _parts(histograms: Histograms, counts: Array) -> tuple[Array, Array]:
    """The predicted classes, and the bins."""
    end = 2 + len(histograms.labels)
    return counts[2:end], counts[end:].reshape(histograms.counts.shape)


def _shifts(histograms: Histograms, bins: Array) -> tuple[dict[str, float], list[str]]:
    """Each column's index, and those that drifted. Of a text's two, the greater counts."""
    indices, drifted = histograms.shifts(bins)
    psi: dict[str, float] = {}
    for name, index in zip(histograms.names, indices.round(6).tolist(), strict=True):
        psi[name] = max(index, psi.get(name, 0.0))
    return psi, [*dict.fromkeys(histograms.names[at] for at in np.flatnonzero(drifted))]


def _columns(histograms: Histograms, counts: Array) -> list[ColumnDrift]:
    bins = _parts(histograms, counts)[1]
    psi, drifted = _shifts(histograms, bins)
    shares = bins / bins.sum(axis=1, keepdims=True).clip(1)
    return [
        ColumnDrift(name=name, psi=index, drifted=name in drifted, missing=of[MISSING], new=of[NEW])
        for name, index in psi.items()
        for of in [shares[histograms.names.index(name)]]
    ]


def _predictions(served: Served, histograms: Histograms, counts: Array) -> PredictionDrift:
    labels = _parts(histograms, counts)[0]
    psi, drifted = shift(histograms.labels, labels)
    training, recent = (of / max(of.sum(), 1) for of in (histograms.labels, labels))
    shares = zip(served.model.classes, training, recent, strict=True)
    return PredictionDrift(
        psi=float(psi),
        drifted=bool(drifted),
        classes=[ClassShare(label=label, training=a, recent=b) for label, a, b in shares],
    )


def _day(histograms: Histograms, day: date, counts: Array) -> DayDrift:
    labels, bins = _parts(histograms, counts)
    (psi, columns), (index, drifted) = _shifts(histograms, bins), shift(histograms.labels, labels)
    return DayDrift(
        day=day,
        rows=int(counts[0]),
        drifted=bool(drifted or columns),
        drifted_columns=columns,
        psi=psi,
        predictions_psi=float(index),
    )


def _unchecked(
    schema: Schema, histograms: Histograms, dropped: Sequence[DroppedColumn]
) -> Iterator[UncheckedColumn]:
    if schema.kind in STRUCTURES:
        for name in schema.names or [schema.kind]:
            yield UncheckedColumn(name=name, reason=f"a {schema.kind} has no histogram")
    else:
        checked, numeric = set(histograms.names), len(histograms.edges)
        kept = {"category": len(histograms.levels), "text": len(histograms.vocabularies)}
        for name, kind in zip(schema.names, schema.types, strict=True):
            if name not in checked:
                reason = "this version has no histogram of it; train it again"
                if kept.get(kind, numeric) == MOST_COLUMNS[kind]:
                    kinds = kind if kind in kept else "number and date"
                    reason = f"past the first {MOST_COLUMNS[kind]} {kinds} columns"
                yield UncheckedColumn(name=name, reason=reason)
    for column in dropped:
        yield UncheckedColumn(name=column.name, reason=f"left out of the model: {column.reason}")
