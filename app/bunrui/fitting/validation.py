"""Scores a candidate on rows that neither its fits nor its search saw, and calibrates it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bunrui.assessment.decision import Decision, Policy, chosen_cut
from bunrui.assessment.metrics import baseline_warnings, metrics_of, row_worth, wilson
from bunrui.data.folds import Folds, stratified_sample
from bunrui.data.relations import Relation
from bunrui.data.selection import LabelledData
from bunrui.errors import quote_all
from bunrui.fitting.executor import Deadline, Progress
from bunrui.fitting.experiment import Experiment, most_scored
from bunrui.fitting.fits import Fit, Order, Scored, fit_plans
from bunrui.fitting.importance import Shuffled, Shuffler, importance
from bunrui.fitting.plan import Plan
from bunrui.fitting.search.leaderboard import SearchResult
from bunrui.numerics.arrays import Array
from bunrui.schemas.models import AtThreshold, Importance, Metrics, SplitInfo
from bunrui.schemas.training import Target

_CALIBRATION_PARTS = 3


@dataclass(frozen=True)
class Validated:
    decision: Decision
    metrics: Metrics
    importance: list[Importance] | None
    scored: Scored
    """What `metrics` counts: each fold's rows, by the candidate that the fold chose."""
    rows: Array
    predicted: Array
    probabilities: Array
    """These three are the final candidate's."""
    warnings: list[str]
    fit: Fit | None
    """The one behind a holdout, which can stand in for the final fit."""


class _HeldOut(NamedTuple):
    rows: Array
    best: Array
    evidence: Array


class _Fold(NamedTuple):
    order: Order
    """Of the final plan, and then of the fold's own if it chose another."""
    test: Array
    shuffler: Shuffler
    keeps_fit: bool


def _score_fold(
    data: LabelledData, fold: _Fold, progress: Progress
) -> tuple[list[_HeldOut], Shuffled | None, Fit | None]:
    final, *own = fit_plans(data, fold.order, progress)
    cells = data.cells.take(fold.test)
    outputs = [final.model.assess(cells), *((fit.model.scores(cells),) * 2 for fit in own)]
    held = [_HeldOut(fold.test, scores.argmax(axis=1), evidence) for scores, evidence in outputs]
    shuffled = (
        fold.shuffler.run(data, final.model, fold.test) if fold.order.deadline.left > 0 else None
    )
    return held, shuffled, final if fold.keeps_fit else None


def validate(
    experiment: Experiment,
    found: SearchResult,
    policy_for: Callable[[Plan], Policy],
    begin: Callable[[], Progress],
    effort: float,
    deadline: Deadline,
) -> Validated:
    """`effort` bounds the multiplications spent on the columns' importance."""
    data, splits, policy = experiment.data, experiment.folds.splits(), policy_for(found.final)
    shuffler, folds = Shuffler(len(splits), effort, experiment.seed), []
    for at, (train, test) in enumerate(splits):
        plans = [found.final, *found.by_fold.get(at, ())[:1]]
        if found.final.rows is not None:
            test = test[
                stratified_sample(
                    data.targets[test], most_scored(len(data.classes)), experiment.seed
                )
            ]
        order = Order(plans, train, experiment.seed, deadline)
        folds.append(_Fold(order, test, shuffler, experiment.has_holdout))
    scored, shuffled, fits = zip(
        *experiment.executor.map(_score_fold, data, folds, begin), strict=True
    )
    held = _HeldOut(*map(np.concatenate, zip(*(of[0] for of in scored), strict=True)))
    targets = data.targets[held.rows]
    clusters = experiment.folds.groups[held.rows]
    worth = _worth(held.best == targets, clusters, experiment.folds)
    decision = Decision.fit(
        held.best, held.evidence, targets, policy := policy._replace(row_worth=worth)
    )
    predicted, probabilities = _cross_decided(held, targets, policy)
    own = predicted.copy(), probabilities.copy()

    for at, (plan, inner_scores, inner_targets) in found.by_fold.items():
        theirs, part = decision, scored[at][1]
        if len(inner_targets):
            inner = inner_scores.argmax(axis=1), inner_scores, inner_targets
            theirs = Decision.fit(*inner, policy_for(plan)._replace(row_worth=worth))
        here = np.isin(held.rows, part.rows)
        predicted[here], probabilities[here] = theirs.decide(part.best, part.evidence)

    method = ("nested " if found.leaderboard and len(splits) > 1 else "") + experiment.folds.method
    metrics = metrics_of(
        method,
        targets,
        predicted,
        probabilities,
        data.classes,
        policy.positive,
        _worth(predicted == targets, clusters, experiment.folds),
    )
    metrics.split = _split_info(data.relation)
    if experiment.folds.forward:  # the latest stretch is the most like what comes next
        latest = (predicted == targets)[-len(scored[-1][0].rows) :]
        ends = *metrics.accuracy_interval, *wilson(latest.mean(), len(latest))
        metrics.accuracy_interval = min(ends), max(ends)
    if decision.threshold is not None:
        shares = decision.decide(held.best, held.evidence)[1][:, policy.positive]
        metrics.at_threshold = _at_threshold(metrics, shares, targets, policy)
    return Validated(
        decision,
        metrics,
        importance(data.schema.names, list(filter(None, shuffled)), decision, experiment.metric),
        Scored(data.positions[held.rows], targets, predicted, probabilities, clusters),
        held.rows,
        *own,
        _warnings(experiment, policy, decision, metrics),
        fits[0],
    )


def _worth(right: Array, clusters: Array, folds: Folds) -> float:
    """The period to come has luck of its own, taken to be that of one half as long."""
    worth = row_worth(right, clusters)
    return 1 / (1 + 3 * (1 / worth - 1)) if folds.forward else worth


def _split_info(relation: Relation) -> SplitInfo:
    ways = {"groups": relation.groups, "time": relation.moments}
    shuffled, split = relation.quick_scores or (None, None)
    return SplitInfo(
        kind=" and ".join(way for way, of in ways.items() if of is not None) or "random",
        groups=relation.group_column,
        order_by=list(relation.order_columns),
        reason=relation.reason,
        shuffled_accuracy=shuffled,
        split_accuracy=split,
    )


def _at_threshold(metrics: Metrics, shares: Array, targets: Array, policy: Policy) -> AtThreshold:
    own = metrics.per_class[positive := policy.positive or 0]
    flagged = sum(row[positive] for row in metrics.confusion)
    return AtThreshold(
        precision=own.precision,
        precision_interval=wilson(own.precision, flagged * policy.row_worth),
        recall=own.recall,
        recall_interval=wilson(own.recall, own.rows * policy.row_worth),
        target_met=chosen_cut(shares, targets == positive, policy)[1],
    )


def _cross_decided(held: _HeldOut, targets: Array, policy: Policy) -> tuple[Array, Array]:
    """Each row's calibration and threshold come from other rows, so that neither flatters."""
    part_of = np.empty(len(targets), np.intp)
    part_of[np.argsort(targets, kind="stable")] = np.arange(len(targets)) % _CALIBRATION_PARTS
    predicted, probabilities = held.best.copy(), np.empty(held.evidence.shape[:2])
    for part in np.unique(part_of):
        ours, others = part_of == part, part_of != part
        decision = Decision.fit(held.best[others], held.evidence[others], targets[others], policy)
        predicted[ours], probabilities[ours] = decision.decide(held.best[ours], held.evidence[ours])
    return predicted, probabilities


def _warnings(
    experiment: Experiment, policy: Policy, decision: Decision, metrics: Metrics
) -> list[str]:
    warnings = baseline_warnings(metrics, policy.favours_some_classes or decision.overrides_scores)
    if len(experiment.folds.unsplit):
        names = quote_all(
            experiment.data.classes[position] for position in experiment.folds.unsplit
        )
        warnings.append(f"Classes too small to split stay in training and are not scored: {names}.")
    if isinstance(wanted := policy.threshold, Target) and (expected := metrics.at_threshold):
        aim = "recall" if wanted.precision is None else "precision"
        low, high = getattr(expected, f"{aim}_interval")
        if not expected.target_met:
            warnings.append(
                f"No threshold can be shown to hold a {aim} of {getattr(wanted, aim):g} on "
                f"{metrics.rows:,} held-out rows. The nearest is used; "
                f"expect {low:.2f} to {high:.2f}."
            )
    return warnings
