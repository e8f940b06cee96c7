"""Whether two stored versions differ by more than chance, by what their validations recorded."""

import numpy as np

from bunrui.assessment.comparison import (
    Answers,
    are_enough,
    compared,
    unpaired_accuracy,
    verdict_of,
)
from bunrui.errors import count
from bunrui.fitting.fits import Scored
from bunrui.model.model import Model
from bunrui.schemas.models import VersionInfo
from bunrui.schemas.releases import Comparison, Gap, VersionComparison
from bunrui.schemas.training import Metric

_USUAL: tuple[Metric, ...] = ("accuracy", "balanced_accuracy", "f1", "roc_auc", "log_loss")


def compare_versions(
    ours: VersionInfo, our_model: Model, theirs: VersionInfo, their_model: Model
) -> VersionComparison:
    def answer(reason: str, *found: Comparison, paired: bool = False) -> VersionComparison:
        return VersionComparison(
            model=ours.name,
            version=ours.version,
            against=theirs.version,
            paired=paired,
            reason=reason,
            gaps=[*map(_gap, found)],
        )

    if ours.metrics is None or theirs.metrics is None:
        lacking = theirs if ours.metrics else ours
        return answer(f"Version {lacking.version} has no held-out scores to compare.")
    same_data = ours.data_sha256 == theirs.data_sha256
    if ours.classes != theirs.classes or (same_data and ours.target != theirs.target):
        return answer("They predict different labels, so their scores measure different tasks.")
    if _split(ours) != _split(theirs):
        return answer(
            "They were validated on different kinds of split, which are not equally hard."
        )
    if not same_data:
        why = "They learnt from different data, so a gap may lie in the rows and not in the models."
    elif found := _paired(ours, our_model, theirs, their_model):
        rows = count(found[0].rows, "row")
        return answer(f"Both were scored on the same {rows}, held out.", *found, paired=True)
    else:
        why = "They kept too few held-out rows in common to pair, so only a wide gap can show."
    return answer(why, unpaired_accuracy(ours.metrics, theirs.metrics))


def _split(report: VersionInfo) -> tuple[str, str | None, list[str]]:
    split = report.metrics and report.metrics.split
    return (split.kind, split.groups, split.order_by) if split else ("random", None, [])


def _scored(model: Model) -> Scored | None:
    if (sample := model.sample) is None or sample.scored is None:
        return None
    assert sample.held_out_positions is not None and sample.held_out_targets is not None
    return Scored(sample.held_out_positions, sample.held_out_targets, **sample.scored)


def _paired(
    ours: VersionInfo, our_model: Model, theirs: VersionInfo, their_model: Model
) -> list[Comparison]:
    """The first is the one to decide by. Both versions get our weights, and one set of costs."""
    mine, other = _scored(our_model), _scored(their_model)
    if mine is None or other is None:
        return []
    _, here, there = np.intersect1d(mine.positions, other.positions, return_indices=True)
    mine, other = Scored(*(of[here] for of in mine)), Scored(*(of[there] for of in other))
    if not (
        np.array_equal(mine.targets, other.targets) and are_enough(mine.targets, mine.clusters)
    ):
        return []
    costs, positive = our_model.decision.costs, our_model.decision.positive
    costs = their_model.decision.costs if costs is None else costs
    is_cut = ours.threshold is not None or theirs.threshold is not None
    first: Metric = "cost" if costs is not None else "f1" if is_cut else "accuracy"
    a, b = (Answers(of.predicted, of.probabilities.astype(float)) for of in (mine, other))
    return [
        compared(metric, mine.targets, a, b, positive, mine.clusters, costs, mine.weights)
        for metric in dict.fromkeys([first, *_USUAL])
    ]


def _gap(found: Comparison) -> Gap:
    return Gap(
        **found.model_dump(exclude={"production_score"}),
        against_score=found.production_score,
        verdict=verdict_of(found),
    )
