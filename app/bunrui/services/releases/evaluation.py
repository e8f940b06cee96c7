"""Scores a stored version on labelled rows."""

import numpy as np

from bunrui.assessment.metrics import metrics_of
from bunrui.data.labels import class_positions
from bunrui.data.sources import require_one_source, source_digest, table_for, with_defaults
from bunrui.data.targets import table_labels, target_position
from bunrui.errors import InputError, count, quote
from bunrui.numerics.arrays import Array
from bunrui.registry.datasets import DatasetStore
from bunrui.schemas.evaluation import EvaluateRequest, Evaluation
from bunrui.schemas.models import Metrics, TrainingReport
from bunrui.services.datasets.reading import manifest_digest, stored_table
from bunrui.services.releases.exposure import trained_on
from bunrui.services.serving.cache import Served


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
    request = with_defaults(request, schema.label_options)
    target = target_position(table, request, schema)
    targets = class_positions(table_labels(table, request, target, model.classes), model.classes)
    cells, warnings = model.read(table, request.date_order, target)
    if not (labelled := targets >= 0).all():
        warnings.append(f"Left out {count(int((~labelled).sum()), 'row')} with a missing label.")
    seen = trained_on(model, report, cells, sha256) & labelled
    if model.seen is None:
        warnings.append(
            "The version was imported, so rows that it trained on cannot be told apart."
        )
    if seen.any():
        warnings.append(f"The version trained on {count(int(seen.sum()), 'row')}, scored apart.")
    _, predicted, probabilities = model.decide(cells)

    def metrics(method: str, rows: Array) -> Metrics | None:
        if not rows.any():
            return None
        return metrics_of(
            method,
            targets[rows],
            predicted[rows],
            probabilities[rows],
            model.classes,
            model.decision.positive,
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
