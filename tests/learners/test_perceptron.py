import numpy as np
import pytest
from sklearn import linear_model

from bunrui.learners import Perceptron


def test_an_unconverged_fit_serves_scikit_learns_averaged_weights(cancer):
    ours = Perceptron(max_epochs=5, shuffle=False).fit(*cancer)
    oracle = linear_model.SGDClassifier(
        loss="perceptron",
        penalty=None,
        learning_rate="constant",
        eta0=1,
        average=True,
        shuffle=False,
        max_iter=5,
        tol=None,
    ).fit(*cancer)
    assert not ours.facts_["converged"]
    assert np.allclose(ours.facts_["weights"], [*oracle.intercept_, *oracle.coef_[0]])


def test_a_linear_machine_separates_what_one_against_the_rest_cannot():
    rows, labels = [[-3], [-2], [0], [0.5], [2], [3]], [0, 0, 1, 1, 2, 2]
    model = Perceptron().fit(rows, labels)
    assert model.facts_["converged"]
    assert model.predict(rows).tolist() == labels


@pytest.mark.parametrize("cuts", [[0], [3.2], [-1, 1]])
def test_only_a_large_table_stops_once_its_averaged_weights_settle(cuts):
    random = np.random.default_rng(0)
    rows = random.normal(size=(40_000, 4))
    labels = np.digitize(rows[:, 0] + rows[:, 1] + random.normal(0, 0.5, len(rows)), cuts)
    model = Perceptron().fit(rows, labels)
    assert model.facts_["converged"]
    assert model.facts_["epochs"] < 200
    best = np.mean(np.digitize(rows[:, 0] + rows[:, 1], cuts) == labels)
    assert model.score(rows, labels) > best - 0.005
    small = Perceptron(max_epochs=40).fit(rows[:10_000], labels[:10_000]).facts_
    assert (small["epochs"], small["converged"]) == (40, False)
