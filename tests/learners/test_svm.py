import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from bunrui.errors import InputError
from bunrui.kernels import Linear, Polynomial, Rbf, gram
from bunrui.learners import Svm
from bunrui.numerics.compiled.tiles import finish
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


def test_a_hard_margin_is_the_limit_of_a_large_cost(wine):
    rows, labels = wine[0], wine[1] == 1
    ours = Svm(kernel=Linear(), hard_margin=True, tolerance=1e-6).fit(rows, labels)
    oracle = SVC(kernel="linear", C=1e9, tol=1e-6).fit(rows, labels)
    assert np.allclose(ours.decision_function(rows), oracle.decision_function(rows), atol=1e-3)
    assert ours.facts_["margin"] == pytest.approx(1 / np.linalg.norm(oracle.coef_), rel=1e-4)
    assert 0 <= ours.facts_["duality_gap"] < 1e-3


@pytest.mark.parametrize(
    "data",
    [
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
        ([[1], [1], [2]], [0, 1, 1]),
        ([[1], [1]], [0, 1]),
        make_classification(2000, 8, flip_y=0.1, random_state=0),
    ],
)
def test_a_hard_margin_fails_clearly_on_classes_that_overlap(data):
    with pytest.raises(InputError, match="0 and 1 do not separate"):
        Svm(kernel=Linear(), hard_margin=True).fit(*data)


def test_the_risk_bound_by_hand():
    rows = [[-3, 4], [-3, -4], [3, 4], [3, -4], [-3, 0], [4, 0]] * 50
    facts = Svm(kernel=Linear(), C=10).fit(rows, [x > 0 for x, _ in rows]).facts_
    capacity = 25 / 9 + 1
    bound = np.sqrt((capacity * (np.log(600 / capacity) + 1) - np.log(0.05 / 4)) / 300)
    assert (facts["radius"], facts["capacity"]) == pytest.approx((5, capacity), rel=5e-3)
    assert facts["risk_bound"] == pytest.approx(bound, rel=5e-3)


def test_the_radius_holds_every_row_of_a_large_table():
    rows = np.random.default_rng(0).uniform(-1, 1, (3000, 3))
    rows[[1234, 2345]] = [[7, 0, 0], [-3, 0, 0]]
    radius = Svm(kernel=Linear()).fit(rows, rows[:, 1] > 0).facts_["radius"]
    assert 5 - 1e-5 <= radius < 5.05


@pytest.mark.parametrize("spread", [1, 1e3])
@pytest.mark.parametrize("cached", [True, False])
def test_every_fast_path_agrees_with_plain_float64(monkeypatch, spread, cached):
    rows, labels = make_classification(1500, 6, n_informative=4, n_classes=3, random_state=0)
    rows[:, 0] = 1.7e9 + spread * rows[:, 0]
    if not cached:
        monkeypatch.setattr(gram, "MOST_CACHED_ROWS", 0)
    ours = Svm(kernel=Rbf(gamma=0.2), C=5).fit(rows, labels)
    matrix = np.exp(-0.2 * cdist(rows, rows, "sqeuclidean"))
    oracle = SVC(kernel="precomputed", C=5, decision_function_shape="ovo", tol=1e-5).fit(
        matrix, labels
    )
    duels = ours.predictor_.decisions(rows)
    assert np.allclose(
        duels[:, *np.triu_indices(3, 1)], oracle.decision_function(matrix), atol=5e-3
    )
    exact = (duels + np.diag([np.inf] * 3)).min(axis=2)
    assert np.allclose(ours.class_scores(rows), exact, atol=1e-8)
    assert np.array_equal(ours.predictor_.assess(rows)[0], ours.class_scores(rows))
    assert np.allclose(ours.predictor_.assess(rows, roughly=True)[0], exact, atol=1e-4)

    # On a boundary, where float32 alone would decide by its rounding.
    low, high = rows[exact.argmax(axis=1) == 0][:200], rows[exact.argmax(axis=1) == 1][:200]
    for _ in range(22):
        middle = (low + high) / 2
        first = ours.class_scores(middle).argmax(axis=1)[:, None] == 0
        low, high = np.where(first, middle, low), np.where(first, high, middle)
    assert (ours.predict(low) == 0).all()
    assert (ours.predict(high) != 0).all()


def test_the_compiled_exponential():
    values = np.linspace(-70, 0.5, 100_001, dtype=np.float32)
    exact = np.exp(values.astype(float))
    finish(values, 0)
    assert np.abs(values - exact).max() < 3e-7
    assert np.abs(values / exact - 1).max() < 1e-5
