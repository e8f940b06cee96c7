import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from bunrui.learners import LinearSvm


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("cost", [0.01, 1, 10])
def test_reaches_liblinears_objective(cancer, layout, cost):
    rows, labels = cancer

    def objective(weights):
        margins = (2 * labels - 1) * (rows @ weights[1:] + weights[0])
        return weights @ weights / 2 + cost * np.maximum(1 - margins, 0).sum()

    oracle = LinearSVC(C=cost, loss="hinge", tol=1e-8, max_iter=10**6).fit(rows, labels)
    best = objective(np.append(oracle.intercept_, oracle.coef_))
    assert LinearSvm(C=cost).fit(rows, labels).facts_["objective"] == pytest.approx(best, rel=1e-3)
    facts = LinearSvm(C=cost, tolerance=1e-4).fit(layout(rows), labels).facts_
    assert facts["converged"]
    assert facts["objective"] == pytest.approx(objective(np.array(facts["weights"])))
    assert facts["objective"] == pytest.approx(best, rel=1e-4)
    assert facts["objective"] - facts["duality_gap"] <= best + 1e-9


def test_many_classes_agree_with_liblinear(wine):
    oracle = LinearSVC(loss="hinge", tol=1e-8, max_iter=10**6).fit(*wine)
    scores = LinearSvm(tolerance=1e-8).fit(*wine).decision_function(wine[0])
    assert np.allclose(scores, oracle.decision_function(wine[0]), atol=1e-3)
