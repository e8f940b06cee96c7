"""Scores a stored version on labelled rows."""

import numpy as np

from bunrui.assessment.metrics import at_threshold
from bunrui.data.categories import level_codes
from bunrui.data.sources import require_one_source, source_digest, table_for, with_defaults
from bunrui.data.table import Table
from bunrui.errors import InputError, count, quote
from bunrui.model.answers import check_threshold
from bunrui.model.marking import Truth, metrics_by_group
from bunrui.numerics.arrays import Array
from bunrui.registry.datasets import DatasetStore
from bunrui.schemas.evaluation import EvaluateRequest, Evaluation, Segment
from bunrui.schemas.models import TrainingReport
from bunrui.schemas.rows import ColumnRef
from bunrui.services.datasets.reading import manifest_digest, stored_table
from bunrui.services.releases.exposure import trained_on
from bunrui.services.serving.cache import Served

_MOST_VALUES, _MOST_CONFUSION_CELLS = 1000, 2_000_000


def evaluate(
    served: Served,
    report: TrainingReport,
    request: EvaluateRequest,
    upload: bytes | None,
    datasets: DatasetStore,
) -> Evaluation:
    model, schema = served.model, served.model.schema
    require_one_source(request, upload is not None)
    if not model.classes:
        detail = f"Model {quote(served.name)} is a projection, which has no labels to score."
        raise InputError(detail, code="not_a_classifier")
    check_threshold(model, request.threshold)
    if request.dataset:
        manifest = datasets.manifest(request.dataset)
        request, table = (
            with_defaults(request, manifest.options),
            stored_table(datasets.files, manifest),
        )
        sha256 = manifest_digest(manifest)
    else:
        sha256 = source_digest(request, upload)
        table = table_for(schema, request, request.rows, upload, request.columns)
    truth = Truth.of(table, request, model)
    cells, warnings = model.read(table, request.date_order, truth.column)
    if unlabelled := int((truth.targets < 0).sum()):
        warnings.append(f"Left out {count(unlabelled, 'row')} with a missing label.")
    seen = trained_on(model, report, cells, sha256) & truth.usable
    if model.seen is None and not seen.any():
        warnings.append(
            "The version was imported without its training rows, so they cannot be told apart."
        )
    if seen.any():
        warnings.append(f"The version trained on {count(int(seen.sum()), 'row')}, scored apart.")
    decision, new = model.decision, np.flatnonzero(truth.usable & ~seen)
    segments = None if request.by is None else _segments(table, request.by, new, len(model.classes))
    groups = [("training rows", np.flatnonzero(seen)), ("new rows", new)]
    groups += [("new rows", rows) for _, rows in segments or ()]
    measured = metrics_by_group(model, cells, truth, groups, request.threshold)
    if decision.positive is not None and {request.threshold, decision.threshold} != {None}:
        for found in filter(None, measured):
            found.at_threshold = at_threshold([found], decision.positive)
    of_seen, of_new, *of_segments = measured
    by = [
        Segment(value=value, rows=len(rows), metrics=found)
        for (value, rows), found in zip(segments or (), of_segments, strict=True)
    ]
    return Evaluation(
        model=served.name,
        version=served.version,
        rows=np.count_nonzero(truth.usable),
        metrics=of_new,
        by=None if segments is None else by,
        seen_rows=np.count_nonzero(seen),
        seen_metrics=of_seen,
        warnings=warnings,
    )


def _segments(
    table: Table, column: ColumnRef, rows: Array, classes: int
) -> list[tuple[str | None, Array]]:
    """Each value with its rows, the commonest first."""
    position = table.position(column, "by")
    levels, codes = level_codes(table.levels(position))
    values, sizes = np.unique(codes[rows], return_counts=True)
    if len(values) > (most := min(_MOST_VALUES, max(_MOST_CONFUSION_CELLS // classes**2, 2))):
        raise InputError(
            f"Column {quote(table.names[position])} has {len(values):,} values, and by takes "
            f"{most:,}; send a column of ranges or coarser groups.",
            code="too_large",
        )
    parts = np.split(rows[np.argsort(codes[rows], kind="stable")], np.cumsum(sizes))
    order = np.argsort(-sizes, kind="stable")
    return [(levels[values[at]] if values[at] >= 0 else None, parts[at]) for at in order]
