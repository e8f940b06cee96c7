import numpy as np
import pytest

from bunrui.learners import CLASSIFIERS
from tests.training import Trained

_random = np.random.default_rng(0)
ROWS = [
    {"noise": _random.normal(), "幅": _random.normal(at % 2 * 4), "town": "xyz"[at % 3]}
    for at in range(90)
]
LABELS = [None, *("ab"[at % 2] for at in range(1, 90))]
QUERY = {"noise": 0.5, "幅": 4.5, "town": "y"}


def explanation(algorithm, **fields):
    model = Trained(algorithm, rows=ROWS, labels=LABELS, validation="none", **fields)
    return model, model.predict([QUERY], "explanations")["explanations"][0]


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_the_deciding_column_comes_first(algorithm):
    model, found = explanation(algorithm)
    first = found["contributions"][0]
    assert (found["against"], first["column"], first["value"] > 0) == ("a", "幅", True)
    assert found["margin"] == pytest.approx(np.diff(model.scores([QUERY])).item())


@pytest.mark.parametrize(
    "algorithm", ["fisher", "perceptron", "linear_svm", "adaline", "nearest_prototype"]
)
def test_a_linear_methods_contributions_are_exact(algorithm):
    model, found = explanation(algorithm)
    mean = np.mean([row["幅"] for row in ROWS[1:]])
    without = np.diff(model.scores([QUERY | {"幅": mean}])).item()
    assert found["exact"]
    assert found["contributions"][0]["value"] == pytest.approx(found["margin"] - without)


def test_neighbours_are_rows_of_the_users_table():
    _, found = explanation("knn", scale="none", ignore=["town"], params={"k": 3})
    distances = [np.hypot(row["noise"] - 0.5, row["幅"] - 4.5) for row in ROWS]
    nearest = np.argsort(distances)[:3]
    assert [(n["row"], n["label"]) for n in found["neighbours"]] == [
        (at, LABELS[at]) for at in nearest
    ]
    assert [n["distance"] for n in found["neighbours"]] == pytest.approx(np.sort(distances)[:3])


def test_support_vectors_pull_towards_their_own_class():
    vectors = explanation("svm")[1]["support_vectors"]
    assert len(vectors) == 5
    assert all(LABELS[v["row"]] == v["label"] == "ab"[v["value"] > 0] for v in vectors)
