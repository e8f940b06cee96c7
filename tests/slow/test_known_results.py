"""Worked values and published figures, over HTTP."""

import numpy as np
import pytest

from tests.public_data import public
from tests.server import Server
from tests.training import XOR


def right(server, name, path, column=0, separator=None, skip=0):
    truth = [int(line.split(separator)[column]) for line in path.read_text().splitlines()[skip:]]
    return np.sum(np.array(server.predict(name, file=path)["labels"]) == truth)


def svm(cost, gamma):
    return {"C": cost, "kernel": {"type": "rbf", "gamma": gamma}}


@pytest.mark.parametrize(
    ("params", "scale", "published"),
    [(svm(1, 0.25), "none", 2677), (svm(1, 0.25), "minmax", 3846), (svm(2, 2), "minmax", 3875)],
)
def test_svmguide1(server, name, params, scale, published):
    """Hsu, Chang and Lin, A Practical Guide to Support Vector Classification."""
    server.train(name, "svm", file=public("libsvm/svmguide1"), params=params, scale=scale)
    assert abs(right(server, name, public("libsvm/svmguide1.t")) - published) <= 2


def test_heart_scale(server, name):
    path = public("libsvm/heart_scale")
    fit = server.train(name, "svm", file=path, params=svm(1, 0.07), scale="none")["fit"]
    assert (right(server, name, path), fit["support_vectors"]) == (234, 130)
    assert fit["objective"] == pytest.approx(-101.855, abs=0.001)


@pytest.mark.parametrize(
    ("algorithm", "params", "published"),
    [("fisher", {"shrinkage": 0}, 205), ("knn", {"k": 1}, 260)],
)
def test_vowel(server, name, algorithm, params, published):
    """Hastie, Tibshirani and Friedman, The Elements of Statistical Learning."""
    training = public("tables/vowel.train.csv")
    server.train(name, algorithm, file=training, target="y", params=params, scale="none")
    assert right(server, name, public("tables/vowel.test.csv"), 1, ",", skip=1) == published


def test_letter_is_validated_and_predicts_after_a_restart(tmp_path):
    path = public("tables/letter.csv")
    sample = b"".join(path.read_bytes().splitlines(keepends=True)[:500])
    with Server(tmp_path) as server:
        model = server.train("letter", "svm", file=path, target=0)
        before = server.predict("letter", file=sample, include=["scores"])
    assert (model["rows"], len(model["classes"])) == (20_000, 26)
    assert model["metrics"]["accuracy"] > 0.93
    with Server(tmp_path) as server:
        assert server.predict("letter", file=sample, include=["scores"]) == before
        assert server.http.get("/models/letter/versions/1").json() == model


def test_the_perceptron_by_hand(server, name):
    params = {"initial_weights": [0.2, 0.3], "learning_rate": 0.5, "shuffle": False}
    data = {"rows": [[1.0], [0.5], [-0.2], [-1.3]], "labels": [1, 1, -1, -1]}
    fit = server.train(name, "perceptron", **data, params=params, scale="none")["fit"]
    assert fit["weights"] == pytest.approx([-0.3, 0.75])
    assert (fit["updates"], fit["epochs"]) == (3, 3)


@pytest.mark.parametrize("labels", [[0, 0, 0, 1], [0, 1, 1, 1], [1, 1, 1, 0], [0, 1, 1, 0]])
def test_the_perceptron_learns_every_gate_but_xor(server, name, labels):
    model = server.train(name, "perceptron", rows=XOR["rows"], labels=labels, scale="none")
    learnt = server.predict(name, rows=XOR["rows"])["labels"] == labels
    assert model["fit"]["converged"] == learnt == (labels != [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("svm", {}),
        ("svm", {"C": 10, "kernel": {"type": "polynomial", "degree": 2, "coef0": 1}}),
        ("mlp", {}),
    ],
)
def test_xor(server, name, algorithm, params):
    server.train(name, algorithm, **XOR, params=params, scale="none")
    assert server.predict(name, rows=XOR["rows"])["labels"] == XOR["labels"]


def test_fishers_direction_beats_the_one_between_the_means(server, name):
    noise = np.random.default_rng(0).normal(size=(200, 2))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(200)
    rows = np.vstack([white * np.sqrt([2, 0.1]) + mean for mean in ([1, 3], [3, 1])])
    data = {"rows": rows.tolist(), "labels": [0] * 200 + [1] * 200, "scale": "none"}
    plain, means = (server.train(name, "fisher", **data, params={"shrinkage": s}) for s in (0, 1))
    assert plain["fit"]["direction"] == pytest.approx(np.array([1, -20]) / np.sqrt(401))
    assert means["fit"]["direction"] == pytest.approx(np.array([1, -1]) / np.sqrt(2))
    assert means["metrics"]["accuracy"] < plain["metrics"]["accuracy"]
