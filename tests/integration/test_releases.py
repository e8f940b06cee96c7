import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.datasets import make_moons

from tests.server import eventually, problem
from tests.training import XOR

OPPOSITE = XOR | {"labels": ["yes", "no", "no", "no"]}
"""Agrees with XOR on the last row alone."""


def add(server, name, *tables):
    for table in tables:
        server.train(name, "knn", params={"k": 1}, **table)


def moons(seed, size=200):
    rows, labels = make_moons(size, noise=0.1, random_state=seed)
    return {"rows": rows.tolist(), "labels": labels.tolist()}


def test_each_rollback_goes_further_back(server, name):
    alias = f"/models/{name}/aliases/production"
    add(server, name, *[XOR | {"promote": "never"}] * 4)
    for version in (1, 3, 3, 2):
        server.set_alias(name, version).raise_for_status()
    assert server.http.post(f"{alias}/rollback").json()["version"] == 3
    server.set_alias(name, 4)
    assert [server.http.post(f"{alias}/rollback").json()["version"] for _ in "ab"] == [3, 1]
    assert server.predict(name, rows=[[0, 0]])["version"] == 1
    assert problem(server.http.post(f"{alias}/rollback"), 409)["code"] == "no_history"
    history = server.get(f"{alias}/history")["items"]
    assert [move["version"] for move in history] == [1, 3, 4, 3, 2, 3, 1]
    assert (history[0]["action"], history[0]["previous"]) == ("rollback", 3)

    server.set_alias(name, 2)
    server.http.delete(f"/models/{name}/versions/1").raise_for_status()
    assert "deleted" in problem(server.http.post(f"{alias}/rollback"), 409)["detail"]
    problem(server.http.post(f"/models/{name}/aliases/other/rollback"), 404)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"columns": ["a", "c"]}, "needs the new columns 'c'"),
        ({"columns": ["b", "a"]}, "has moved the columns 'b', 'a'"),
        ({"columns": ["a", "b"], "ignore": ["b"]}, "lacks the columns 'b'"),
        ({"columns": ["a", "b"], "types": {"b": "category"}}, "has another type for 'b'"),
    ],
)
def test_a_move_that_would_break_callers_needs_force(server, name, change, said):
    add(server, name, XOR | {"columns": ["a", "b"]})
    server.set_alias(name, 1)
    job = server.post(
        "/train", name=name, algorithm="knn", promote="always", **XOR, **change
    ).json()
    assert not job["promotion"]["promoted"] and said in job["promotion"]["reason"]
    assert said in problem(server.set_alias(name, 2), 409)["detail"]
    problem(server.set_alias(name, 1, canary={"version": 2, "share": 0.5}), 409)
    assert server.get(f"/models/{name}")["serving_version"] == 1
    assert server.set_alias(name, 2, force=True).status_code == 200
    assert server.set_alias(name, 1, "production?force=true").status_code == 200


def test_a_shadow_answers_nothing_and_is_compared(server, name):
    alias = f"/models/{name}/aliases/production"
    add(server, name, XOR, OPPOSITE)
    server.set_alias(name, 1, shadow={"version": 2}).raise_for_status()
    assert {server.predict(name, rows=XOR["rows"])["version"] for _ in range(5)} == {1}
    server.predict(name, version=1, rows=XOR["rows"])  # a number bypasses the alias
    eventually(lambda: server.get(alias)["agreement"]["rows"] >= 20)
    assert server.get(alias)["agreement"] == {"rows": 20, "agreed": 5, "failed": 0, "rate": 0.25}
    problem(server.http.delete(f"/models/{name}/versions/2"), 409)
    assert server.set_alias(name, 1).json()["agreement"] is None


def test_a_canary_answers_its_share(server, name):
    add(server, name, XOR, OPPOSITE)
    server.set_alias(name, 1, canary={"version": 2, "share": 0.2}).raise_for_status()
    answers = [server.predict(name, rows=[[0, 0]]) for _ in range(400)]
    counts = Counter((answer["version"], *answer["labels"]) for answer in answers)
    assert counts.keys() == {(1, "no"), (2, "yes")}
    assert 35 < counts[2, "yes"] < 130  # 80, within six standard deviations
    alias = f"/models/{name}/aliases/production"
    assert eventually(lambda: (a := server.get(alias)["agreement"])["rows"] and a)["rate"] == 0


def test_a_swap_under_load_drops_no_request(server, name):
    add(server, name, XOR)
    server.set_alias(name, 1)
    done = threading.Event()

    def ask(_):
        with server.client() as http:
            body = {"model": name, "rows": [[0, 1]]}
            return Counter(
                http.post("/predict", json=body).status_code for _ in iter(done.is_set, True)
            )

    with ThreadPoolExecutor(3) as pool:
        statuses = pool.map(ask, range(3))
        try:
            for version in range(2, 8):
                server.train(name, "svm", **XOR, promote="always")
                server.http.delete(f"/models/{name}/versions/{version - 1}").raise_for_status()
        finally:
            done.set()
        assert sum(statuses, Counter()).keys() == {200}


def promotion(server, name, algorithm, table, **fields):
    job = server.post(
        "/train", name=name, algorithm=algorithm, promote="if_better", **table, **fields
    )
    result, model = job.raise_for_status().json()["promotion"], job.json()["model"]
    assert model["aliases"] == ["production"] * result["promoted"]
    return result


def test_if_better_on_new_rows_agrees_with_evaluate(server, name):
    assert promotion(server, name, "svm", moons(0))["promoted"]
    mixed = {field: moons(0)[field] + moons(1, 60)[field] for field in ("rows", "labels")}
    worse = promotion(server, name, "fisher", mixed)
    oracle = server.post(f"/models/{name}/versions/1/evaluate", **moons(1, 60)).json()["metrics"]
    assert not worse["promoted"]
    assert worse["comparison"]["rows"] == 60
    assert worse["comparison"]["production_score"] == pytest.approx(oracle["accuracy"])
    assert server.get(f"/models/{name}")["serving_version"] == 1


def test_a_version_that_memorised_its_rows_gains_nothing_by_it(server, name):
    random = np.random.default_rng(0)
    rows = random.normal(size=(400, 2))
    labels = (rows[:, 0] > 0) ^ (random.random(400) < 0.2)
    noisy = {"rows": rows.tolist(), "labels": labels.tolist()}
    promotion(server, name, "knn", noisy, params={"k": 1})
    few_more = {"rows": [*noisy["rows"], [9, 9]], "labels": [*noisy["labels"], True]}
    assert "all but 1 held-out row" in promotion(server, name, "fisher", few_more)["reason"]
    better = promotion(server, name, "fisher", noisy)
    assert better["promoted"] and better["production_version"] == 1
    assert better["comparison"]["production_score"] < 0.75
    assert not promotion(server, name, "fisher", noisy)["promoted"]  # a tie
    unvalidated = server.post("/train", name=name, promote="if_better", validation="none", **XOR)
    assert "needs validation" in problem(unvalidated, 422)["detail"]
