import io

import numpy as np
import pandas as pd
import pytest

from bunrui.client import Client
from tests.server import problem


def customers(size, seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(size, 2))
    leaves = rows[:, 0] + 0.5 * random.normal(size=size) > 0
    return rows.tolist(), np.where(leaves, "left", "stayed").tolist()


def train(server, name, algorithm="fisher", **fields):
    rows, labels = customers(400, 0)
    return server.train(name, algorithm, rows=rows, labels=labels, **fields)


def report(server, name, **fields):
    return server.post(f"/models/{name}/outcomes", **fields).raise_for_status().json()


def live(server, name, **query):
    return server.get(f"/models/{name}/performance", **query)["versions"]


def assert_as_evaluated(server, name, own, rows, labels, *metrics):
    path = f"/models/{name}/versions/{own['version']}/evaluate"
    evaluated = server.post(path, rows=rows, labels=labels).json()["metrics"]
    for metric in metrics:
        assert np.allclose(own["metrics"][metric], evaluated[metric], atol=1e-3), metric


def test_from_ids_to_a_fall(server, name):
    trained = train(server, name, costs={"left": {"stayed": 3}})
    (rows, labels), ids = customers(500, 1), list(range(500))
    plain = server.predict(name, rows=rows)
    assert (live(server, name)[0]["answers"], "ids" in plain) == (0, False)
    assert server.predict(name, rows=rows, ids=ids) == plain | {"ids": ids}
    assert report(server, name, ids=[*map(str, ids)], labels=labels)["matched"] == 500

    (version,) = live(server, name)
    assert_as_evaluated(server, name, version, rows, labels, "confusion", "roc_auc", "cost")
    assert (version["promised"], version["fallen"]) == (trained["metrics"], False)
    assert sum(period["outcomes"] for period in version["periods"]) == 500

    file = "id,label\n" + "".join(f"{row_id}, LEFT\n" for row_id in ids)
    assert report(server, name, file=file.encode())["corrected"] == labels.count("stayed")
    answer = server.get(f"/models/{name}/performance", period="month")
    assert answer["fallen"]
    assert "has fallen" in answer["versions"][0]["verdict"]
    scraped = server.http.get("/metrics").text
    assert f'bunrui_performance_fallen{{model="{name}",version="1"}} 1.0' in scraped


def test_a_canary_is_judged_on_the_same_rows(server, name):
    train(server, name)
    train(server, name, "svm")
    server.set_alias(name, 1, canary={"version": 2, "share": 0.5}).raise_for_status()
    rows, labels = customers(30, 2)
    for row_id, row in enumerate(rows):
        server.predict(name, rows=[[row_id, *row]], id_column=0)
    report(server, name, ids=list(range(30)), labels=labels)
    canary, production = live(server, name)
    for own, other in [(canary, production), (production, canary)]:
        assert_as_evaluated(server, name, own, rows, labels, "confusion", "log_loss")
        (trial,) = own["trials"]
        assert (trial["against"], trial["against_metrics"]) == (other["version"], other["metrics"])


def test_frames_files_and_deletion(server, name):
    train(server, name)
    frame = pd.DataFrame({"x0": [-3, 3, 3], "x1": 0, "customer": ["007", "7", "=8"]})
    with Client(server.url, trust_env=False) as client:
        assert client.predict(name, frame, id_column="customer").ids == ["007", "7", "=8"]
        client.predict(name, frame[:1], ids=np.array([7]))  # again, and now as one who stays
        pd.DataFrame({"truth": ["stayed", None], "n": [7.0, 9.0]}).to_parquet(file := io.BytesIO())
        assert client.outcomes(name, file.getvalue(), target="truth").matched == 1
        receipt = client.outcomes(name, pd.Series(["007", "x"]), pd.Series(["left", "left"]))
        assert (receipt.matched, receipt.unmatched, receipt.unmatched_ids) == (1, 1, ["x"])
        (version,) = client.performance(name).versions
        assert (version.answers, version.metrics.confusion) == (3, [[0, 1], [0, 1]])
        assert client.delete_answers(name, ["007", "y"]).deleted == 1
        (version,) = client.performance(name).versions
        assert (version.answers, version.metrics.confusion) == (2, [[0, 0], [0, 1]])


@pytest.fixture(scope="module")
def scored(server):
    train(server, "scored-with-ids")
    server.predict("scored-with-ids", rows=[[0, 0]], ids=["a"])
    return "scored-with-ids"


@pytest.mark.parametrize(
    ("route", "fields", "named"),
    [
        ("predict", {"ids": ["b"]}, "2 rows and 1 id"),
        ("predict", {"ids": ["b", None]}, "ids[1]"),
        ("predict", {"ids": ["b", 1.5]}, "ids[1]"),
        ("predict", {"ids": ["b", " "]}, "Row 2 has no id"),
        ("predict", {"ids": ["b", "c\0"]}, "control character"),
        ("predict", {"ids": ["b", "c" * 201]}, "200 characters"),
        ("predict", {"ids": [7, "7"]}, "Row 2 repeats the id '7'"),
        ("predict", {"id_column": "who"}, "'who'"),
        ("predict", {"id_column": 1}, "Row 2 has the id 0.5"),
        ("predict", {"id_column": 0, "ids": [1, 2]}, "not both"),
        ("outcomes", {"ids": ["a", "b"], "labels": ["left"]}, "2 ids and 1 label"),
        ("outcomes", {"ids": [*"abc"], "labels": ["left", "z", "y"]}, "Row 2 has the label 'z'"),
        ("outcomes", {"ids": ["a", ""], "labels": ["left", "left"]}, "Row 2 has no id"),
        ("outcomes", {"file": b"who,when,what\na,1,left\n"}, "id_column"),
        ("outcomes", {}, "ids or a file"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(server, scored, route, fields, named):
    if route == "predict":
        response = server.post("/predict", model=scored, rows=[[0, 0], [1, 0.5]], **fields)
    else:
        response = server.post(f"/models/{scored}/outcomes", **fields)
    assert named in problem(response, 422)["detail"]
    assert [(own["answers"], own["outcomes"]) for own in live(server, scored)] == [(1, 0)]


@pytest.mark.parametrize("route", ["performance", "performance/plot"])
def test_a_projection_has_no_performance(server, name, route):
    server.train(name, "pca", rows=[[0, 1], [2, 0], [3, 3]])
    assert problem(server.http.get(f"/models/{name}/{route}"), 422)["code"] == "not_a_classifier"
