"""Scores a candidate on rows that neither its fits nor its search saw, and calibrates it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bunrui.assessment.decision import Decision, Policy, chosen_cut
from bunrui.assessment.metrics import at_threshold, baseline_warnings, metrics_of, row_worth, wilson
from bunrui.assessment.thresholds import threshold_table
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
from bunrui.numerics.weights import in_proportion
from bunrui.schemas.models import Importance, Metrics, SplitInfo, Thresholds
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
    thresholds: Thresholds | None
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
    weights = np.ones(len(targets)) if data.weights is None else data.weights[held.rows]
    worth = _worth(held.best == targets, clusters, weights, experiment.folds)
    policy = policy._replace(row_worth=worth)
    copies = in_proportion(weights, len(targets))
    decision = _decision(held, targets, copies, policy)
    predicted, probabilities = _cross_decided(held, targets, copies, policy)
    own = predicted.copy(), probabilities.copy()

    for at, (plan, inner_scores, inner_targets) in found.by_fold.items():
        theirs, part = decision, scored[at][1]
        if len(inner_targets):
            inner = inner_scores.argmax(axis=1), inner_scores, inner_targets
            theirs = Decision.fit(*inner, policy_for(plan)._replace(row_worth=worth))
        here = np.isin(held.rows, part.rows)
        predicted[here], probabilities[here] = theirs.decide(part.best, part.evidence)

    rows = Scored(data.positions[held.rows], targets, predicted, probabilities, clusters, weights)
    metrics = _metrics(experiment, rows, nested=bool(found.leaderboard), latest=len(folds[-1].test))
    if decision.threshold is not None and policy.positive is not None:
        labels, shares = decision.decide(held.best, held.evidence)
        found = targets[copies] == policy.positive
        met = chosen_cut(shares[copies, policy.positive], found, _among(copies, policy))[1]
        # The metrics come from cuts that other rows chose, and the version has one of its own.
        at_own_cut = _metrics(experiment, rows._replace(predicted=labels), False, len(labels))
        metrics.at_threshold = at_threshold([metrics, at_own_cut], policy.positive, worth, met)
    return Validated(
        decision,
        metrics,
        importance(data, list(filter(None, shuffled)), decision, experiment.metric),
        rows,
        held.rows,
        *own,
        _warnings(experiment, policy, decision, metrics),
        _thresholds(probabilities, targets, weights, decision),
        fits[0],
    )


def _metrics(experiment: Experiment, rows: Scored, nested: bool, latest: int) -> Metrics:
    """The last `latest` rows are the last fold's."""
    folds, right = experiment.folds, rows.predicted == rows.targets
    metrics = metrics_of(
        "nested " * (nested and folds.count > 1) + folds.method,
        *rows[1:4],
        experiment.data.classes,
        experiment.positive,
        _worth(right, rows.clusters, rows.weights, folds),
        experiment.costs,
        rows.weights,
    )
    metrics.split = _split_info(experiment.data.relation)
    if folds.forward:  # the latest stretch is the most like what comes next
        own = wilson(np.average(right[-latest:], weights=rows.weights[-latest:]), latest)
        ends = *metrics.accuracy_interval, *own
        metrics.accuracy_interval = min(ends), max(ends)
    return metrics


def _worth(right: Array, clusters: Array, weights: Array, folds: Folds) -> float:
    """The period to come has luck of its own, taken to be that of one half as long."""
    worth = row_worth(right, clusters, weights)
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


def _thresholds(
    probabilities: Array, targets: Array, weights: Array, decision: Decision
) -> Thresholds | None:
    if (positive := decision.positive) is None:
        return None
    costs = np.ones((2, 2)) if decision.costs is None else decision.costs
    mistakes = costs[1 - positive, positive], costs[positive, 1 - positive]
    shares, found = probabilities[:, positive], targets == positive
    return threshold_table(shares, found, weights, decision.threshold, *mistakes)


def _among(copies: Array, policy: Policy) -> Policy:
    """Copies of a row are no more evidence than the row."""
    rows = 1 + np.count_nonzero(np.diff(copies))
    return policy._replace(row_worth=policy.row_worth * rows / max(len(copies), 1))


def _decision(held: _HeldOut, targets: Array, copies: Array, policy: Policy) -> Decision:
    """From those held-out rows, each as often as it weighs."""
    given = held.best[copies], held.evidence[copies], targets[copies]
    return Decision.fit(*given, _among(copies, policy))


def _cross_decided(
    held: _HeldOut, targets: Array, copies: Array, policy: Policy
) -> tuple[Array, Array]:
    """Each row's calibration and threshold come from other rows, so that neither flatters."""
    part_of = np.empty(len(targets), np.intp)
    part_of[np.argsort(targets, kind="stable")] = np.arange(len(targets)) % _CALIBRATION_PARTS
    predicted, probabilities = held.best.copy(), np.empty(held.evidence.shape[:2])
    for part in np.unique(part_of):
        ours, others = part_of == part, copies[part_of[copies] != part]
        decision = _decision(held, targets, others if len(others) else copies, policy)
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
        if wanted.share is not None and not expected.target_met:
            warnings.append(
                f"More than {wanted.share:g} of the rows tie at the top, so none is flagged."
            )
        elif not expected.target_met:
            warnings.append(
                f"No threshold can be shown to hold a {aim} of {getattr(wanted, aim):g} on "
                f"{metrics.rows:,} held-out rows. The nearest is used; "
                f"expect {low:.2f} to {high:.2f}."
            )
    return warnings
