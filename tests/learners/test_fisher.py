import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bunrui.learners import Fisher
from bunrui.numerics.discriminant import discriminant


def test_the_direction_agrees_with_scikit_learn(cancer):
    weights = LinearDiscriminantAnalysis().fit(*cancer).coef_[0]
    direction = Fisher(shrinkage=0).fit(*cancer).facts_["direction"]
    assert np.allclose(direction, weights / np.linalg.norm(weights))


def test_many_classes_agree_with_scikit_learn(wine):
    rows, labels = wine
    queries = np.random.default_rng(0).normal(size=(500, 13))
    oracle = LinearDiscriminantAnalysis(priors=[1 / 3] * 3).fit(rows, labels)
    ours = Fisher(shrinkage=0, priors="equal").fit(rows, labels)
    assert np.array_equal(ours.predict(queries), oracle.predict(queries))


def test_automatic_shrinkage_is_ledoit_and_wolfs(wine):
    rows, labels = wine
    residuals = rows - np.array([rows[labels == c].mean(axis=0) for c in range(3)])[labels]
    expected = ledoit_wolf_shrinkage(residuals, assume_centered=True)
    assert discriminant(rows, labels, 3, None).shrinkage == pytest.approx(expected)


def test_with_equal_priors_the_boundary_passes_through_the_midpoint(cancer):
    rows, labels = cancer
    midpoint = (rows[labels == 0].mean(axis=0) + rows[labels == 1].mean(axis=0)) / 2
    score = Fisher(priors="equal").fit(rows, labels).decision_function([midpoint])
    assert score == pytest.approx([0], abs=1e-9)


@pytest.mark.parametrize("shrinkage", ["auto", 0])
@pytest.mark.parametrize("rows", [[[2], [2], [5], [5]], [[0, 1], [0, 3], [1, 1], [1, 3.5]]])
def test_a_direction_with_no_spread_is_kept(rows, shrinkage):
    labels = ["a", "a", "b", "b"]
    assert Fisher(shrinkage=shrinkage).fit(rows, labels).predict(rows).tolist() == labels
