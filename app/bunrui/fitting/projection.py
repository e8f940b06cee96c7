"""From a request to a fitted projection."""

import time
from dataclasses import dataclass, replace

import numpy as np

from bunrui.data.encoder import Encoder
from bunrui.data.folds import Folds, fingerprints, folds_for
from bunrui.data.json_table import json_table
from bunrui.data.relations import stated_relation
from bunrui.data.schema import Schema
from bunrui.data.selection import Features, select_features
from bunrui.data.table import Table
from bunrui.data.targets import target_position
from bunrui.errors import InputError, count
from bunrui.fitting.executor import Progress
from bunrui.fitting.fits import Fit, Result, Stages, prepared
from bunrui.learners.base import PairedProjection, Projection, TwoViewProjection
from bunrui.learners.task import Task
from bunrui.model.model import Member, Model, imputation_warnings
from bunrui.model.sample import Sample
from bunrui.numerics.arrays import Array
from bunrui.numerics.hashing import scrambled
from bunrui.schemas.training import Scale, TableOptions, TrainRequest

_OVERFITTED = 0.2


def train_projection(
    learner: Projection, table: Table, request: TrainRequest, stages: Stages, like: Schema | None
) -> Result:
    if table.size < 2:
        raise InputError(f"{request.algorithm} needs two or more rows.", code="no_rows")
    views = _views(learner, table, request, like)
    learner, scale = prepared(learner, views[0], request.scale)
    warnings = [*views[0].warnings, *imputation_warnings(views[0].schema, views[0].cells)]
    if request.labels is not None:
        warnings.append(f"{request.algorithm} does not use labels.")
    for paired in views[1:]:
        warnings += imputation_warnings(paired.schema, paired.cells)
    hashes = sum(
        scrambled(fingerprints(view.cells) + np.uint64(at)) for at, view in enumerate(views)
    )
    # In an order of their own, so that reordering the rows changes nothing, not even a sign.
    order = np.argsort(hashes, kind="stable")
    fitter = _Fitter(learner, views, scale, request.seed)
    stages.require_room(learner, views[0], 0)

    held_out = None
    if isinstance(learner, TwoViewProjection) and request.validation != "none":
        one_class = np.zeros(len(order), np.intp)
        relation, known = stated_relation(table, request).take(order), np.asarray(hashes)[order]
        folds = folds_for(relation, known, one_class, request.validation, request.seed)
        held_out = fitter.held_out_correlations(order, folds, stages)
    (fit,) = stages.executor.map(_Fitter.fit, fitter, [order], lambda: stages.begin("fitting"))
    facts, params = fit.fitted[0].facts, learner.describe() | fit.fitted[0].resolved
    if isinstance(learner, TwoViewProjection):
        facts["held_out_correlations"] = held_out
        warnings += _doubts(facts["correlations"], held_out, len(order))
    samples = [Sample.unlabelled(view, np.asarray(hashes), request.seed) for view in views]
    second = fit.model.paired and replace(fit.model.paired, sample=samples[1])
    fit = fit._replace(model=replace(fit.model, sample=samples[0], paired=second))
    return Result(learner.algorithm(), params, scale, views[0], fit, facts, warnings=warnings)


def _views(
    learner: Projection, table: Table, request: TrainRequest, like: Schema | None
) -> list[Features]:
    paired = {table.position(column, "paired_columns") for column in request.paired_columns}
    target = target_position(table, request, like, required=False)
    ignore = [*request.ignore, *paired]
    first = select_features(
        table,
        request.model_copy(update={"ignore": ignore}),
        target,
        learner.takes,
        learner.in_own_units,
        like,
    )
    if not isinstance(learner, PairedProjection):
        return [first]
    if request.paired_rows is None:
        rest = [at for at in range(table.width) if at not in paired]
        options = TableOptions(ignore=[*rest], types=request.types)
    elif len(request.paired_rows) != table.size:
        detail = (
            f"There are {count(table.size, 'row')} and {len(request.paired_rows):,} paired_rows."
        )
        raise InputError(detail, code="wrong_length")
    else:
        table, options = json_table(request.paired_rows), TableOptions()
    second = select_features(table, options, None, learner.paired_takes, keep_all=True)
    if learner.in_own_units and not (
        set(first.schema.types + second.schema.types) == {"number"}
        and not any(imputation_warnings(view.schema, view.cells) for view in (first, second))
    ):
        raise InputError(f"{request.algorithm} needs a number in every cell.", code="bad_cell")
    dropped = [column for column in first.dropped if column.name not in second.schema.names]
    return [replace(first, dropped=dropped), second]


@dataclass
class _Fitter:
    learner: Projection
    views: list[Features]
    scale: Scale
    seed: int

    def fit(self, rows: Array, progress: Progress) -> Fit:
        parts = [view.cells.take(rows) for view in self.views]
        encoded = [
            Encoder.fit(cells, view.schema, self.scale if view.schema.kind == "vector" else "none")
            for cells, view in zip(parts, self.views, strict=True)
        ]
        encoders, (first, *second) = zip(*encoded, strict=True)
        task = Task(first, progress=progress, positions=rows, seed=self.seed)
        started = time.perf_counter()
        fitted = self.learner.learn(replace(task, paired=second[0]) if second else task)
        seconds = time.perf_counter() - started
        paired = None
        if fitted.paired is not None:
            paired = Model(self.views[1].schema, (Member(encoders[1], fitted.paired),), [])
        model = Model(
            self.views[0].schema, (Member(encoders[0], fitted.predictor),), [], paired=paired
        )
        model.vectors(parts[0].take(slice(16)))  # a model that cannot must never be stored
        return Fit(model, [fitted], seconds)

    def products(self, split: tuple[Array, Array], progress: Progress) -> Array:
        model = self.fit(split[0], progress).model
        first, second = (view.cells.take(split[1]) for view in self.views)
        assert model.paired is not None
        u, v = model.vectors(first), model.paired.vectors(second)
        return np.sum([u * v, u * u, v * v], axis=1)

    def held_out_correlations(
        self, order: Array, folds: Folds, stages: Stages
    ) -> list[float] | None:
        """Pooled over the folds. Each fit centres its projections and gives them variance 1."""
        if folds.count == 0 or min(len(train) for train, _ in folds.splits()) < 2:
            return None
        stages.expect(folds.count)
        splits = [(order[train], order[test]) for train, test in folds.splits()]
        products = stages.executor.map(
            _Fitter.products, self, splits, lambda: stages.begin("validating")
        )
        width = min(own.shape[1] for own in products)  # a fold may lack a category
        sums = np.sum([own[:, :width] for own in products], axis=0)
        sizes = np.sqrt(sums[1] * sums[2])
        return (sums[0] / np.where(sizes > 0, sizes, 1)).clip(-1, 1).tolist()


def _doubts(correlations: list[float], held_out: list[float] | None, size: int) -> list[str]:
    if held_out is None:
        return ["The correlations were not checked on held-out rows, and may be chance."]
    if held_out[0] < max(correlations[0] - _OVERFITTED, 2 / size**0.5):
        return [
            f"The first correlation is {correlations[0]:.2f} on the training rows and "
            f"{held_out[0]:.2f} on {count(size, 'row')} held out in turn, so it may be chance."
        ]
    return []
