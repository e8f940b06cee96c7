"""From a request to a model and its report."""

import time
from dataclasses import replace

from bunrui.data.relations import Relation
from bunrui.data.row_kinds import kind_of_rows
from bunrui.data.schema import Schema
from bunrui.data.selection import LabelledData, select
from bunrui.data.sources import Source
from bunrui.data.suspects import names_an_entity
from bunrui.data.table import Table
from bunrui.data.targets import target_position
from bunrui.fitting.catalogue import check_request
from bunrui.fitting.classifier import ClassifierTraining
from bunrui.fitting.dependence import found_relation
from bunrui.fitting.fits import Result, Stages
from bunrui.fitting.plan import Plan
from bunrui.fitting.projection import train_projection
from bunrui.fitting.search.auto import Auto
from bunrui.learners import Learner
from bunrui.learners.base import Projection
from bunrui.schemas.models import FitInfo, TrainingReport
from bunrui.schemas.training import REUSED_SETTINGS, TrainRequest


def train(
    request: TrainRequest, source: Source, like: Schema | None = None, stages: Stages | None = None
) -> tuple[Result, TrainingReport]:
    """`like` is the schema of `from_version`. Nothing keeps the table, so a fit has its memory."""
    stages, started, learner = stages or Stages(), time.monotonic(), check_request(request)
    stages.report(0.0, "reading")
    if isinstance(learner, Projection):
        result = train_projection(learner, source.read(), request, stages, like)
    else:
        job = ClassifierTraining(_labelled(source.read(), request, learner, like), request, stages)
        blend = learner if isinstance(learner, Plan) else None
        result = job.automatic(learner, started) if isinstance(learner, Auto) else job.named(blend)
    return result, _report(request, result, source.sha256)


def _labelled(
    table: Table, request: TrainRequest, learner: Learner | Auto | Plan, like: Schema | None
) -> LabelledData:
    if isinstance(learner, Auto):
        kind = kind_of_rows(table, request, target_position(table, request, like))
        kind = "vector" if request.types else kind
    else:
        kind = (learner.candidates[0].learner if isinstance(learner, Plan) else learner).takes
    data = select(table, request, kind, like)
    if not request.uses_folds or request.groups is not None or request.order_by is not None:
        return data
    if request.split == "random":
        return replace(data, relation=Relation(reason="The request set split to random."))
    relation = found_relation(table, data, request.date_order, request.seed)
    entity = relation.group_column
    # To learn a customer's label by heart would only spoil the model for new ones.
    if like is None and len(data.schema.names) > 1 and entity and names_an_entity(entity):
        data = select(table, request.model_copy(update={"groups": entity}), kind)
    return replace(data, relation=relation)


def _report(request: TrainRequest, result: Result, sha256: str) -> TrainingReport:
    (model, fitted, seconds), schema = result.fit, result.data.schema
    converged = all(member.converged for member in fitted)
    decision = model.decision
    unfinished = ["The fit stopped at its iteration limit, before it had converged."]
    return TrainingReport(
        algorithm=result.algorithm,
        chosen_by="auto" if request.algorithm == "auto" else "search" if request.search else None,
        params=result.params,
        input=schema.kind,
        scale=result.scale,
        seed=request.seed,
        settings=request.model_dump(mode="json", include=REUSED_SETTINGS, exclude_defaults=True)
        | result.settings,
        classes=model.classes,
        rows=result.data.cells.size,
        data_sha256=sha256,
        dataset=request.dataset,
        reading=schema.reading,
        target=schema.target,
        columns=schema.columns(),
        dropped=result.data.dropped,
        features=model.encoders[0].feature_names(schema) if model.sole else None,
        metric=result.metric,
        metrics=result.metrics,
        calibrated=decision.own_probabilities is not None,
        positive=None if decision.positive is None else model.classes[decision.positive],
        threshold=decision.threshold,
        thresholds=result.thresholds,
        decision_weights=None if decision.weights is None else decision.weights.tolist(),
        importance=result.importance,
        fit=FitInfo(seconds=seconds, converged=converged, **result.facts),
        warnings=result.warnings + ([] if converged else unfinished),
    )
