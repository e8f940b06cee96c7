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


def noisy(size, width=4):
    random = np.random.default_rng(0)
    rows = random.normal(size=(size, width))
    return rows, (rows[:, 0] + rows[:, 1] + random.normal(size=size) > 1).astype(int)


@pytest.mark.parametrize("sparsity", [0, 0.8])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-11])
def test_a_tall_table_reaches_liblinears_objective(sparsity, tolerance):
    rows, labels = noisy(17_000)
    random = np.random.default_rng(1)
    rows, costs = rows * (random.random(rows.shape) >= sparsity), random.uniform(0.5, 2, len(rows))

    def objective(model):
        hinges = np.maximum(1 - (2 * labels - 1) * model.decision_function(rows), 0)
        return ((model.coef_**2).sum() + model.intercept_[0] ** 2) / 2 + 0.01 * costs @ hinges

    oracle = LinearSVC(C=0.01, loss="hinge", tol=1e-6, max_iter=10**6, random_state=0)
    best = objective(oracle.fit(rows, labels, costs))
    model = LinearSvm(C=0.01, tolerance=tolerance).fit(rows, labels, costs)
    assert model.facts_["converged"]
    assert model.facts_["objective"] == pytest.approx(objective(model), rel=1e-10)
    assert objective(model) == pytest.approx(best, rel=max(tolerance, 1e-6))
    assert objective(model) - model.facts_["duality_gap"] <= best + 1e-9


def test_a_tall_table_converges_in_few_passes_though_unscaled_and_collinear():
    rows, labels = noisy(6000)
    awkward = np.column_stack([rows * [1000, 0.1, 1, 1] + 50, 1000 * rows[:, 0]])
    model = LinearSvm(max_epochs=30).fit(awkward, labels)
    assert model.facts_["converged"]
    assert model.score(awkward, labels) > LinearSVC().fit(rows, labels).score(rows, labels) - 0.01
    assert not LinearSvm(max_epochs=1).fit(awkward, labels).facts_["converged"]


@pytest.mark.parametrize(
    ("scale", "cost"), [(1e100, 1), (1e-100, 1), (1, 1e12), (1, 1e-12), (0, 1)]
)
def test_a_tall_table_of_extremes_ends_with_finite_weights(scale, cost):
    rows, labels = noisy(5000)
    facts = LinearSvm(C=cost, max_epochs=40).fit(rows * scale, labels).facts_
    assert np.isfinite([*facts["weights"], facts["objective"], facts["duality_gap"]]).all()
