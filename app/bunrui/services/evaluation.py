"""Scores a stored version on labelled rows."""

import numpy as np

from bunrui.assessment.metrics import metrics_of
from bunrui.data.folds import fingerprints
from bunrui.data.labels import class_positions
from bunrui.data.targets import table_labels, target_position
from bunrui.errors import InputError, count, quote
from bunrui.numerics.arrays import Array
from bunrui.registry.datasets import DatasetStore
from bunrui.schemas.evaluation import EvaluateRequest, Evaluation
from bunrui.schemas.models import Metrics
from bunrui.services.serving import Served
from bunrui.services.tables import require_one_source, stored_table, table_for, with_defaults


def evaluate(
    served: Served, request: EvaluateRequest, upload: bytes | None, datasets: DatasetStore
) -> Evaluation:
    pipeline, schema = served.pipeline, served.pipeline.schema
    require_one_source(request, upload is not None)
    if not pipeline.classes:
        detail = f"Model {quote(served.name)} is a projection, which has no labels to score."
        raise InputError(detail, code="not_a_classifier")
    if request.dataset:
        manifest = datasets.manifest(request.dataset)
        request, table = (
            with_defaults(request, manifest.options),
            stored_table(datasets.files, manifest),
        )
    else:
        table = table_for(schema, request, request.rows, upload, request.columns)
    request = with_defaults(request, schema.label_options)
    target = target_position(table, request, schema)
    targets = class_positions(table_labels(table, request, target), pipeline.classes)
    cells, warnings = pipeline.read(table, request.date_order, target)
    if not (labelled := targets >= 0).all():
        warnings.append(f"Left out {count(int((~labelled).sum()), 'row')} with a missing label.")
    seen = pipeline.has_seen(fingerprints(cells)) & labelled
    if pipeline.seen is None:
        warnings.append(
            "The version was imported, so rows that it trained on cannot be told apart."
        )
    if seen.any():
        warnings.append(f"The version trained on {count(int(seen.sum()), 'row')}, scored apart.")
    _, predicted, probabilities = pipeline.decide(cells)

    def metrics(method: str, rows: Array) -> Metrics | None:
        if not rows.any():
            return None
        return metrics_of(
            method,
            targets[rows],
            predicted[rows],
            probabilities[rows],
            pipeline.classes,
            pipeline.decision.positive,
        )

    return Evaluation(
        model=served.name,
        version=served.version,
        rows=np.count_nonzero(labelled),
        metrics=metrics("new rows", labelled & ~seen),
        seen_rows=np.count_nonzero(seen),
        seen_metrics=metrics("training rows", seen),
        warnings=warnings,
    )
