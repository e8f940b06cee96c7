import numpy as np
import pytest
from sklearn.svm import SVC

from tests.interchange.samples import numbers
from tests.server import problem
from tests.training import XOR

ROWS, TARGETS = numbers(2, 60)
PLANE = {"points": (ROWS[:, :2] / [1, 10] - [0, 5]).tolist(), "labels": TARGETS.tolist()}


def test_plots_come_in_both_formats_and_follow_an_alias(server, name):
    for algorithm in ("svm", "fisher"):
        server.train(name, algorithm, **XOR, promote="always")
    path = f"/models/{name}/versions/production/plots"
    svg, png = (server.http.get(f"{path}/boundary{query}") for query in ("", "?format=png"))
    assert (svg.headers["content-type"], png.content[:4]) == ("image/svg+xml", b"\x89PNG")
    cached = {"If-None-Match": svg.headers["etag"]}
    assert server.http.get(f"{path}/boundary", headers=cached).status_code == 304
    server.set_alias(name, 1)
    assert server.http.get(f"{path}/boundary", headers=cached).status_code == 200
    assert server.get(path)["items"] == ["boundary", "history", "projection"]
    assert "was validated" in problem(server.http.get(f"{path}/roc"), 422)["detail"]


def play(server, algorithm, **params):
    return server.post("/playground", **PLANE, algorithm=algorithm, params=params)


def test_the_playgrounds_svm_is_libsvms(server):
    result = play(server, "svm", kernel={"gamma": 0.5}, tolerance=1e-6).json()
    oracle, axis = SVC(gamma=0.5, tol=1e-6).fit(*PLANE.values()), np.linspace(-5, 5, 81)
    grid = [[x, y] for y in axis[::-1] for x in axis]
    np.testing.assert_allclose(result["scores"][1], oracle.decision_function(grid), atol=1e-3)
    assert result["support_vectors"] == sorted(oracle.support_)


def test_fishers_direction_and_the_mean_difference(server):
    result, points = play(server, "fisher", shrinkage=0).json(), np.array(PLANE["points"])
    first, second = points[TARGETS == 0], points[TARGETS == 1]
    between = second.mean(axis=0) - first.mean(axis=0)
    direction = np.linalg.solve(np.cov(first.T) + np.cov(second.T), between)
    np.testing.assert_allclose(result["mean_difference"], between)
    np.testing.assert_allclose(
        result["direction"], direction / np.linalg.norm(direction), atol=1e-6
    )


def test_each_perceptron_update_corrects_a_mistake(server):
    updates, weights = play(server, "perceptron", max_epochs=3).json()["updates"], np.zeros(3)
    assert len(updates) > 10
    for update in updates:
        signed = np.array([1, *PLANE["points"][update["point"]]]) * (
            2 * TARGETS[update["point"]] - 1
        )
        assert weights @ signed <= 0
        weights = weights + signed
        np.testing.assert_allclose(update["weights"], [weights], atol=1e-12)


@pytest.mark.parametrize(
    ("algorithm", "params", "said"),
    [
        ("auto", {}, "named classifier"),
        ("mlp", {"hidden": [2000, 2000]}, "only small models"),
        ("svm", {"kernel": "spectrum"}, "of vectors"),
        ("perceptron", {"max_epochs": 1_000_000}, "more than 5 seconds"),
    ],
)
def test_the_playground_is_bounded(server, algorithm, params, said):
    crowd = {"points": PLANE["points"] * 5, "labels": [0, 1, 2, 3] * 75}
    assert (
        said
        in problem(server.post("/playground", **crowd, algorithm=algorithm, params=params), 422)[
            "detail"
        ]
    )
    problem(
        server.post("/playground", points=[[0, 0]] * 301, labels=[0] * 301, algorithm="svm"), 422
    )
