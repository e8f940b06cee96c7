"""What a version recorded of its held-out rows."""

from bunrui.errors import InputError
from bunrui.schemas.evaluation import Mistake, Mistakes
from bunrui.schemas.models import Thresholds, TrainingReport
from bunrui.services.serving.cache import Served


def mistakes(served: Served, report: TrainingReport, limit: int) -> Mistakes:
    sample, classes = served.model.sample, served.model.classes
    if not (sample and report.metrics) or sample.mistakes is None:
        raise _no_record("mistakes")
    assert sample.mistake_probabilities is not None
    worst = zip(
        sample.mistakes[:limit].tolist(), sample.mistake_probabilities.tolist(), strict=False
    )
    items = [
        Mistake(
            row=row,
            label=classes[true],
            predicted=classes[given],
            probability=sure,
            label_probability=own,
        )
        for (row, true, given), (own, sure) in worst
    ]
    return Mistakes(
        model=served.name, version=served.version, rows=report.metrics.rows, items=items
    )


def thresholds(report: TrainingReport) -> Thresholds:
    if len(report.classes) != 2:
        detail = f"thresholds need two classes, and the version has {len(report.classes)}."
        raise InputError(detail, code="unsupported")
    if report.thresholds is None:
        raise _no_record("thresholds")
    return report.thresholds


def _no_record(of: str) -> InputError:
    return InputError(
        f"The version has no record of its {of}: it was not validated, was imported without its "
        "rows, or is older than that record. Train it again.",
        code="not_validated",
    )
