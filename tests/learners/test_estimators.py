"""Probabilities, weights and coefficients, as scikit-learn's users expect them."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from bunrui.kernels import Linear
from bunrui.learners import CLASSIFIERS, Fisher, Knn, Logistic, NearestPrototype, Svm
from tests.training import refusal

QUICK = {"mlp": {"epochs": 3}, "boosted_trees": {"rounds": 3}, "extra_trees": {"trees": 3}}
LINEAR = {"nearest_prototype", "perceptron", "adaline", "fisher", "linear_svm", "logistic"}


@pytest.fixture(params=CLASSIFIERS)
def learner(request):
    return CLASSIFIERS[request.param](**QUICK.get(request.param, {}))


def overlapping(size, classes=2, seed=0, shares=None):
    """With the true probabilities."""
    random, shares = np.random.default_rng(seed), shares or [1 / classes] * classes
    labels, centres = random.choice(classes, size, p=shares), 1.5 * np.eye(classes, 3)
    rows = random.normal(size=(size, 3)) + centres[labels]
    odds = shares * np.exp(-((rows[:, None] - centres) ** 2).sum(axis=2) / 2)
    return rows + 5, labels, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("method", [Svm(C=3), Knn(k=1), NearestPrototype()], ids=repr)
def test_probabilities_are_calibrated_and_agree_with_the_labels(method, classes):
    rows, labels, _ = overlapping(2000, classes, seed=9)
    excess = []
    for seed in range(4):  # one training set's luck is worth 0.03 or so
        fitted = clone(method).fit(*overlapping(400, classes, seed)[:2])
        shares, given = fitted.predict_proba(rows), fitted.predict(rows)
        assert np.array_equal(shares.argmax(axis=1), given)
        assert log_loss(labels, shares) < 0.92 * np.log(classes)
        excess.append(shares.max(axis=1).mean() - np.mean(given == labels))
    assert abs(np.mean(excess)) < 0.035


def test_weights_move_the_probabilities():
    rows, labels, _ = overlapping(600)
    for method in (Svm(kernel=Linear()), Logistic()):
        fitted = method.fit(rows, labels, sample_weight=np.where(labels, 4.5, 0.5))
        new, _, true = overlapping(2000, seed=1, shares=[0.1, 0.9])
        assert np.abs(fitted.predict_proba(new) - true).mean() < 0.03


def test_a_weight_is_so_many_copies(learner):
    rows, labels, _ = overlapping(40, 3)
    weights = np.arange(40) % 4
    weighted = clone(learner).fit(rows, labels, sample_weight=weights)
    repeated = learner.fit(rows.repeat(weights, axis=0), labels.repeat(weights))
    assert np.array_equal(weighted.class_scores(rows), repeated.class_scores(rows))


def test_fractions_are_weights_or_are_refused():
    rows, labels, _ = overlapping(120)
    weights = np.random.default_rng(0).random(120) * (np.arange(120) % 5 > 0)
    ours = Svm(kernel=Linear(), tolerance=1e-5).fit(rows, labels, weights)
    oracle = SVC(kernel="linear", tol=1e-5).fit(rows, labels, weights)
    np.testing.assert_allclose(ours.coef_, oracle.coef_, atol=2e-3)
    assert "can only repeat rows" in refusal(Fisher().fit, rows, labels, weights).detail
    assert "sample_weight[1] is -1" in refusal(Svm().fit, rows[:3], [0, 1, 1], [1, -1, 1]).detail


def test_a_gram_matrix_and_sequences_have_weights_and_probabilities():
    rows, labels, _ = overlapping(60)
    weights, gram = np.arange(60) % 3, rows @ rows.T
    by_gram = Svm(kernel="precomputed", tolerance=1e-6).fit(gram, labels, weights)
    by_rows = Svm(kernel=Linear(), tolerance=1e-6).fit(rows, labels, weights)
    np.testing.assert_allclose(by_gram.class_scores(gram), by_rows.class_scores(rows), atol=1e-3)
    assert np.array_equal(by_gram.predict_proba(gram).argmax(axis=1), by_rows.predict(rows))
    words = [letter * n + "GT" for n in range(3, 11) for letter in "AC"]
    fitted = Svm(kernel="spectrum").fit(words, ["a", "c"] * 8, [1, 2] * 8)
    assert fitted.predict_proba(["AAAAGT"])[0, 0] > 0.7


@pytest.mark.parametrize("classes", [2, 3])
def test_only_linear_methods_have_coefficients(learner, classes):
    rows, labels, _ = overlapping(30, classes)
    assert not hasattr(learner, "coef_")
    assert hasattr(learner.fit(rows, labels), "coef_") == (learner.algorithm() in LINEAR)
    if learner.algorithm() in LINEAR:
        assert learner.coef_.shape == (1 if classes == 2 else 3, 3)
        linear = (rows @ learner.coef_.T + learner.intercept_).squeeze()
        np.testing.assert_allclose(linear, learner.decision_function(rows), atol=1e-8)


def test_coefficients_are_scikit_learns():
    rows, labels, _ = overlapping(200)
    for ours, oracle in [
        (Logistic(tolerance=1e-10), LogisticRegression(tol=1e-8)),
        (Svm(kernel=Linear(), tolerance=1e-5), SVC(kernel="linear", tol=1e-5)),
    ]:
        oracle.fit(rows, labels)
        for given in (rows, sparse.csr_array(rows)):
            np.testing.assert_allclose(ours.fit(given, labels).coef_, oracle.coef_, atol=0.01)
            np.testing.assert_allclose(ours.intercept_, oracle.intercept_, atol=0.05)


def test_calibration_waits_until_it_is_needed_and_a_pickle_has_no_rows(monkeypatch):
    fits, learn = [], Fisher.learn
    monkeypatch.setattr(Fisher, "learn", lambda *given: fits.append(1) or learn(*given))
    rows, labels, _ = overlapping(500)
    fitted = Fisher().fit(given := rows.copy(), labels)
    given[:] = 0
    assert len(fits) == 1
    assert len(content := pickle.dumps(fitted)) < rows.nbytes / 4
    assert np.array_equal(pickle.loads(content).predict_proba(rows), fitted.predict_proba(rows))
    assert len(fits) == 6
    assert log_loss(labels, fitted.predict_proba(rows)) < 0.4


def test_many_rows_that_changed_before_calibration_are_refused():
    rows, labels, _ = overlapping(7000)
    fitted = NearestPrototype().fit(rows, labels)
    rows -= 5
    assert "fit on a copy" in refusal(fitted.predict_proba, rows).detail
    assert pickle.loads(pickle.dumps(fitted)).predict(rows[:1]) == fitted.predict(rows[:1])
