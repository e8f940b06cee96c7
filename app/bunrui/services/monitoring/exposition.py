"""Every metric's name, labels and meaning, and Prometheus's text for their figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from bunrui.schemas.outcomes import VersionPerformance
from bunrui.services.monitoring.totals import LOST_ANSWERS, PREDICTED_ROWS, Figures

REQUESTS = "request_seconds"
SECONDS = (0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_BUCKETS = (*map(floatToGoString, SECONDS), "+Inf")
REQUEST_PARTS = (*_BUCKETS, "sum")
"""The last label of a request's series. Each bucket holds only what the one before does not."""

_VERSION = ("model", "version")
_LIVE_METRICS = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss", "cost")
_COUNTERS = {
    PREDICTED_ROWS: ("Rows labelled.", "model"),
    LOST_ANSWERS: ("Answers with ids that were not kept.", "model"),
    "trainer_kills": ("Training processes that died, or were killed at a limit.", "cause"),
}
_GAUGES = {
    "loaded_models": ("Versions in memory.",),
    "loaded_bytes": ("Their size.",),
    "damaged_versions": ("Versions whose artifact is damaged or missing.",),
    "version_damaged": ("Names each of them.", *_VERSION),
    "disk_full": ("Whether the data directory's disk has no room for writes.",),
    "disk_free_bytes": ("The room on that disk.",),
    "trainer_up": ("Whether a training process can take jobs.",),
    "registry_up": ("Whether the registry answers.",),
    "jobs": ("Jobs in the registry.", "status"),
    "kept_answers": ("Ids with a kept answer.", *_VERSION),
    "outcomes": ("Those of them with an outcome.", *_VERSION),
    "performance_fallen": (
        "Whether it is worse than validation promised, by more than chance.",
        *_VERSION,
    ),
    **{f"live_{name}": ("On the outcomes.", *_VERSION) for name in _LIVE_METRICS},
    **{f"promised_{name}": ("In validation.", *_VERSION) for name in _LIVE_METRICS},
}


def live_figures(versions: Iterable[tuple[str, VersionPerformance]]) -> Figures:
    figures: Figures = {}
    for model, own in versions:
        values: dict[str, float | None] = {
            "kept_answers": own.answers,
            "outcomes": own.outcomes,
            "performance_fallen": own.fallen,
        }
        for kind, metrics in (("live", own.metrics), ("promised", own.promised)):
            values |= {f"{kind}_{name}": getattr(metrics, name, None) for name in _LIVE_METRICS}
        for name, value in values.items():
            if value is not None:
                figures[name, model, str(own.version)] = float(value)
    return figures


def as_text(figures: Figures) -> bytes:
    return generate_latest(_Collector(figures))


class _Collector(NamedTuple):
    figures: Figures

    def collect(self) -> Iterator[Metric]:
        by_name: dict[str, Figures] = defaultdict(dict)
        for series, value in sorted(self.figures.items()):
            by_name[series[0]][series[1:]] = value
        yield _histogram(by_name[REQUESTS])
        for kind, metrics in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (text, *labels) in metrics.items():
                family = kind(f"bunrui_{name}", text, labels=labels)
                for values, value in by_name[name].items():
                    family.add_metric(values, value)
                yield family


def _histogram(parts: Figures) -> Metric:
    family = HistogramMetricFamily(
        f"bunrui_{REQUESTS}", "Time to answer.", labels=["method", "route", "status"]
    )
    for labels in dict.fromkeys(series[:-1] for series in parts):
        counts = accumulate(parts[*labels, bucket] for bucket in _BUCKETS)
        family.add_metric(labels, list(zip(_BUCKETS, counts, strict=True)), parts[*labels, "sum"])
    return family
