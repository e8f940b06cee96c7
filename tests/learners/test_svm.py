import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from bunrui.kernels import Linear, Polynomial, Rbf
from bunrui.learners import Svm
from tests.oracles import dual_objective

KERNELS = [
    (Linear(), {"kernel": "linear"}),
    (Rbf(gamma=0.05), {"kernel": "rbf", "gamma": 0.05}),
    (Polynomial(gamma=0.05, coef0=1), {"kernel": "poly", "gamma": 0.05, "coef0": 1}),
]


@pytest.mark.parametrize(("kernel", "theirs"), KERNELS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_two_classes_agree_with_libsvm(cancer, kernel, theirs, layout):
    rows, labels = cancer
    ours = Svm(kernel=kernel, tolerance=1e-6).fit(layout(rows), labels)
    oracle = SVC(tol=1e-6, **theirs).fit(rows, labels)
    assert ours.facts_["objective"] == pytest.approx(dual_objective(oracle), rel=1e-6)
    assert ours.facts_["support_vectors"] == len(oracle.support_)
    assert np.allclose(ours.decision_function(rows), oracle.decision_function(rows), atol=1e-3)


@pytest.mark.parametrize("cost", [0.1, 30])
def test_many_working_sets_agree_with_libsvm(cost):
    rows, labels = make_classification(3000, 8, flip_y=0.1, weights=[0.7], random_state=0)
    ours = Svm(C=cost, class_weight="balanced").fit(rows, labels)
    oracle = SVC(C=cost, class_weight="balanced").fit(rows, labels)
    assert ours.facts_["converged"]
    assert ours.facts_["objective"] == pytest.approx(dual_objective(oracle), rel=1e-4)
    assert 0 <= ours.facts_["duality_gap"] < 1e-3 * -ours.facts_["objective"]
    assert np.allclose(ours.decision_function(rows), oracle.decision_function(rows), atol=0.02)


def test_each_duel_agrees_with_libsvm(wine):
    rows, labels = wine
    ours = Svm(tolerance=1e-6).fit(rows, labels)
    oracle = SVC(tol=1e-6, decision_function_shape="ovo").fit(rows, labels)
    duels = ours.predictor_.decisions(rows)[:, *np.triu_indices(3, 1)]
    assert np.allclose(duels, oracle.decision_function(rows), atol=1e-4)
    assert np.array_equal(ours.predict(rows), oracle.predict(rows))


def test_the_margin_is_half_the_gap_between_the_classes():
    svm = Svm(kernel=Linear(), C=100).fit([[0, 0], [0, 3], [4, 0], [5, 5]], [0, 0, 1, 1])
    assert svm.facts_["margin"] == pytest.approx(2, rel=1e-3)


def test_large_inseparable_values_end_with_a_truthful_report():
    rows, labels = [[10000], [20000], [30000], [40000]], [0, 1, 0, 1]
    facts = Svm(kernel=Linear()).fit(rows, labels).facts_
    # The optimum, by hand: a hinge loss of 8/3 at w = 1/15000, and next to no penalty.
    assert facts["converged"] == (facts["objective"] == pytest.approx(-8 / 3, rel=1e-2))


@pytest.mark.parametrize("kernel", [Linear(), Rbf(gamma=0.5)])
def test_timestamps_keep_their_differences(kernel):
    queries = 1_700_000_000 + np.arange(4.0)[:, None]
    svm = Svm(kernel=kernel).fit(queries[[0, 3]], ["a", "b"])
    assert svm.predict(queries).tolist() == ["a", "a", "b", "b"]
