import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

from bunrui.errors import InputError
from bunrui.learners import Mlp
from bunrui.numerics import network

ACTIVATIONS = ["relu", "prelu", "sigmoid", "tanh"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_backpropagation_matches_finite_differences(activation):
    random, sizes = np.random.default_rng(0), [3, 5, 4, 3]
    batch = random.normal(size=(7, 3)), random.integers(3, size=7), random.uniform(1, 2, 7)
    start = network.initial_parameters(sizes, activation, random, float)
    gradient = np.zeros_like(start)

    def loss(parameters):
        layers, into = (network.Layers.viewing(flat, sizes) for flat in (parameters, gradient))
        return network.backpropagate(layers, activation, *batch, into)

    expected = approx_fprime(start, loss)
    loss(start)
    assert np.allclose(gradient, expected, atol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_learns_xor(activation, seed):
    rows, labels = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = Mlp(activation=activation, random_state=seed).fit(rows, labels)
    assert model.predict(rows).tolist() == labels


def test_is_as_accurate_as_scikit_learn():
    rows, labels = load_digits(return_X_y=True)
    known, new = (rows[::2] / 16, labels[::2]), (rows[1::2] / 16, labels[1::2])
    ours = Mlp().fit(*known)
    oracle = MLPClassifier(max_iter=1000, random_state=0).fit(*known)
    assert ours.score(*new) > oracle.score(*new) - 0.015
    assert "validation_loss" in ours.facts_["history"][0]


@pytest.mark.parametrize("rate", [100, 1e6, 1e300])
def test_a_rate_that_diverges_is_named(wine, rate):
    with pytest.raises(InputError, match="diverged at learning_rate"):
        Mlp(learning_rate=rate).fit(*wine)
