import numpy as np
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
