import numpy as np
import pytest
from scipy import stats

from bunrui.assessment.comparison import Answers, compared
from tests.fitting import tables
from tests.fitting.tables import csv
from tests.releasing import challenge
from tests.training import Trained


def random(seed=0):
    return np.random.default_rng(seed)


def test_the_interval_is_that_of_a_paired_t_test():
    targets, ours, theirs = random().integers(2, size=(3, 40))
    answers = (Answers(predicted, np.eye(2)[predicted]) for predicted in (ours, theirs))
    found = compared("accuracy", targets, *answers, 1, np.arange(40))
    oracle = stats.ttest_rel(1.0 * (ours == targets), 1.0 * (theirs == targets))
    assert found.interval == pytest.approx(oracle.confidence_interval())


def test_a_lead_within_chance_is_not_promoted():
    results = []
    for seed in range(10):
        frame = tables.plain(random(seed), 600)
        results.append(challenge(Trained("fisher", csv(frame[:300])), "logistic", csv(frame[300:])))
    assert any(result.comparison.difference > 0 for result in results)
    assert not any(result.promoted for result in results)


@pytest.mark.parametrize("holds_old_rows", [True, False])
def test_rows_from_before_productions_end_do_not_count(holds_old_rows):
    frame = tables.plain(random(), 1200).assign(step=range(1200))
    old = frame[:900:2]
    production = Trained("fisher", csv(old), order_by="step")
    new = frame if holds_old_rows else frame.drop(old.index)
    assert challenge(production, "svm", csv(new), order_by="step").comparison.rows in (300, 301)


@pytest.mark.parametrize("holds_old_rows", [True, False])
def test_productions_customers_do_not_count(holds_old_rows):
    frame = tables.customers(random(), 1200)[0].sort_index()
    old = frame[:600:2]
    production = Trained("knn", csv(old), params={"k": 1})
    result = challenge(
        production, "fisher", csv(frame if holds_old_rows else frame.drop(old.index))
    )
    assert result.comparison.rows == 600
    assert result.comparison.production_score < 0.8


def test_versions_are_compared_under_their_thresholds():
    frame = tables.plain(random(), 3000, positives=0.08)
    production = Trained("svm", csv(frame[:500]), threshold="f1")
    for fields in ({}, {"metric": "log_loss", "threshold": 0.99}):
        result = challenge(production, "svm", csv(frame), **fields)
        assert (result.promoted, result.comparison.metric) == (False, "f1")
    silent = Trained("svm", csv(frame), threshold=0.99)
    assert challenge(silent, "svm", csv(frame), threshold="f1").promoted


def test_a_version_that_kept_no_places_is_paired_by_its_folds():
    file = csv(tables.plain(random(), 600))
    production = Trained("fisher", file)
    expected = challenge(production, "svm", file).comparison
    production.stored.sample.held_out_positions = None
    assert challenge(production, "svm", file).comparison == expected
    assert expected.production_score == pytest.approx(production["metrics"]["accuracy"], abs=0.01)
