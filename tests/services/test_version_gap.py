import numpy as np
import pytest
from scipy import stats

from bunrui.assessment.comparison import unpaired_accuracy
from bunrui.assessment.metrics import metrics_of
from bunrui.schemas.models import VersionInfo
from bunrui.services.releases.version_gap import compare_versions
from tests.training import Trained


def table(size, seed=0):
    """A wide column of noise drowns the one that matters, unless they are scaled."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(size, 2)) * [1, 100]
    labels = rows[:, 0] + random.normal(0, 0.4, size) > 0.3
    return {"rows": rows.tolist(), "labels": np.where(labels, "yes", "no").tolist()}


def compare(ours, theirs):
    def info(trained, version):
        return VersionInfo(**trained.report, name="m", version=version, aliases=[], created_at=0)

    return compare_versions(info(ours, 2), ours.stored, info(theirs, 1), theirs.stored)


def wrong_rows(trained, size):
    return np.isin(np.arange(size), trained.stored.sample.mistakes[:, 0]).astype(float)


def test_the_same_data_gets_a_paired_t_test_of_the_reported_scores():
    data = table(50)
    ours = Trained("knn", **data, search={"k": [1, 3, 9]}, seed=4)
    theirs = Trained("knn", **data, scale="none")
    found = compare(ours, theirs)
    gap, oracle = found.gaps[0], stats.ttest_rel(wrong_rows(theirs, 50), wrong_rows(ours, 50))
    assert (found.paired, gap.metric, gap.verdict) == (True, "accuracy", "better")
    assert gap.interval == pytest.approx(oracle.confidence_interval())
    for gap in found.gaps:
        assert gap.score == pytest.approx(ours["metrics"][gap.metric], abs=1e-5)
    assert compare(theirs, ours).gaps[0].verdict == "worse"


def test_rows_of_one_entity_count_as_one():
    data = table(40)
    rows = [[x + copy / 1e4, y, at] for at, (x, y) in enumerate(data["rows"]) for copy in range(6)]
    data = {"rows": rows, "labels": np.repeat(data["labels"], 6).tolist(), "groups": 2}
    ours, theirs = (Trained(**data, scale=scale) for scale in ("standard", "none"))
    by_entity = (wrong_rows(of, 240).reshape(40, 6).mean(axis=1) for of in (theirs, ours))
    oracle = stats.ttest_rel(*by_entity).confidence_interval()
    assert compare(ours, theirs).gaps[0].interval == pytest.approx(oracle)


def test_either_versions_costs_judge_both():
    data = table(200)
    plain, costed = (
        Trained("logistic", **data),
        Trained("logistic", **data, costs={"yes": {"no": 20}}),
    )
    gap = compare(plain, costed).gaps[0]
    (_, alarms), (misses, _) = plain["metrics"]["confusion"]
    assert (gap.metric, gap.score) == ("cost", pytest.approx((alarms + 20 * misses) / 200))
    assert gap.against_score == pytest.approx(costed["metrics"]["cost"])


def test_unpaired_scores_get_newcombes_interval():
    """His own example: 56 of 70 against 48 of 80."""

    def scored(right, size):
        targets = np.arange(size) % 2
        predicted = np.where(np.arange(size) < right, targets, 1 - targets)
        return metrics_of("holdout", targets, predicted, np.eye(2)[predicted], [0, 1], 1)

    found = unpaired_accuracy(scored(56, 70), scored(48, 80))
    assert found.interval == pytest.approx((0.0524, 0.3339), abs=1e-4)


def test_what_cannot_be_paired_says_why():
    data = table(60)
    ours, older = Trained(**data), Trained(**data)
    older.stored.sample.scored = None
    for theirs, tested, reason in [
        (Trained(**table(60, 1)), ["accuracy"], "different data"),
        (older, ["accuracy"], "too few held-out rows in common"),
        (Trained(**data, validation="none"), [], "Version 1 has no held-out scores"),
        (Trained(**data, order_by=1), [], "different kinds of split"),
        (Trained(**data, label_map={"yes": "maybe"}), [], "different labels"),
    ]:
        found = compare(ours, theirs)
        assert not found.paired and reason in found.reason
        assert [gap.metric for gap in found.gaps] == tested
