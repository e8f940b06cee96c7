import gzip
import json
from urllib.parse import quote

import numpy as np
import pytest

from bunrui.kernels import KERNELS
from bunrui.learners import CLASSIFIERS
from tests.server import problem
from tests.training import XOR

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module", autouse=True)
def gate(server):
    server.train("gate", "svm", **XOR)


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_the_label_has_the_largest_score(server, name, algorithm):
    server.train(name, algorithm, rows=[[0], [1], [9]], labels=[0, 0, 1])
    answer = server.predict(
        name, rows=[[at / 2] for at in range(-10, 30)], include=["scores", "probabilities"]
    )
    assert answer["labels"] == np.argmax(answer["scores"], axis=1).tolist()
    assert answer["labels"] == np.argmax(answer["probabilities"], axis=1).tolist()


def test_the_reported_parameters_train_the_same_model(server, name):
    params = server.train(name, "svm", **XOR)["params"]
    assert params["kernel"] == {"type": "rbf", "gamma": 0.5}
    server.train(name, "svm", **XOR, params=params)
    first, second = (
        server.predict(name, version=at, rows=[[0.3, 0.9]], include=["scores"]) for at in (1, 2)
    )
    assert first["scores"] == second["scores"]


def test_the_catalogue_has_every_method_with_its_bounds(server):
    catalogue = server.http.get("/algorithms").json()
    methods = {entry["name"]: entry for entry in catalogue["algorithms"]}
    assert methods.keys() >= CLASSIFIERS.keys()
    assert [entry["name"] for entry in catalogue["kernels"]] == list(KERNELS)
    k = methods["knn"]["params"]["properties"]["k"]
    assert (k["default"], k["minimum"]) == (5, 1)


@pytest.mark.parametrize(
    "rows",
    [
        "[[NaN, 0], [0, 1]]",
        "[[1e999, 0], [0, 1]]",
        "[[-Infinity, 0], [0, 1]]",
        "[[1" + "0" * 400 + ", 0], [0, 1]]",
        "[[0, 0], [1]]",
        '[[0, 0], {"x0": 1}]',
        "[[], []]",
        "[[0, 0], [0, 1",
        '[["\\ud800", 0], [0, 1]]',
        "[" * 10_000 + "]" * 10_000,
        "[" + "[[]]," * 100_000 + "[]]",
    ],
    ids=lambda rows: rows[:24],
)
def test_bad_rows_get_a_problem(server, rows):
    for path, fields in [
        ("/predict", '"model": "gate"'),
        ("/train", '"name": "bad", "algorithm": "svm", "labels": [0, 1]'),
    ]:
        problem(server.http.post(path, content=f'{{{fields}, "rows": {rows}}}', headers=JSON), 422)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"colour": 1}, "colour: there is no such field"),
        ({"algorithm": "forest"}, "no algorithm 'forest'"),
        ({"params": {"C": -1}}, "params.C"),
        ({"params": {"C": True}}, "params.C"),
        ({"params": {"kernel": {"type": "round"}}}, "'round' is not one of"),
        ({"params": {"kernel": {"gama": 1}}}, "gama: there is no such field"),
        ({"labels": [1, "1", "01", 1]}, "mixed types"),
        ({"labels": [1, 2]}, "4 rows and 2 labels"),
        ({"labels": None}, "Set target"),
        ({"rows": None}, "rows"),
        ({"validation": 1}, "validation"),
        ({"algorithm": "mlp", "params": {"learning_rate": 1e9}}, "learning_rate 1e+09"),
    ],
)
def test_a_bad_training_names_the_cause_and_stores_nothing(server, name, fields, cause):
    response = server.post("/train", **{"name": name, "algorithm": "svm", **XOR, **fields})
    assert cause in problem(response, 422)["detail"]
    problem(server.http.get(f"/models/{name}"), 404)


@pytest.mark.parametrize("bad", ["../x", "a/b", "..", "", " a", "a\nb", "x" * 10_000], ids=len)
def test_a_name_that_no_url_could_hold_is_refused(server, bad):
    problem(server.post("/train", name=bad, algorithm="svm", **XOR), 422)


@pytest.mark.parametrize("good", ["CON", "品種の分類", "my model (2)", "<script>"])
def test_any_other_name_is_stored_safely(server, good):
    server.train(good, "svm", **XOR)
    assert server.http.get(f"/models/{quote(good)}").json()["name"] == good
    assert server.predict(good, rows=[[0, 1]])["labels"] == ["yes"]
    assert not [path for path in server.data_dir.parent.rglob("*") if good in path.name]


def test_a_body_over_the_limit_is_refused_however_it_comes(server):
    megabyte = b" " * 2**20
    for content, headers in [
        (megabyte * 3, {}),
        (iter([megabyte] * 3), {}),
        (gzip.compress(megabyte * 64), {"Content-Encoding": "gzip"}),
    ]:
        with server.client() as http:
            problem(http.post("/predict", content=content, headers=JSON | headers), 413)
    problem(server.post("/train", file=megabyte * 9, name="big", algorithm="svm"), 413)
    long = {"name": "n" * 2**20, "target": "t" * 2**20, "algorithm": "svm"}  # only when together
    assert "MAX_JSON_MB" in problem(server.post("/train", file=b"x", **long), 413)["detail"]


def test_a_compressed_body_is_read(server):
    body = gzip.compress(json.dumps({"model": "gate", "rows": [[0, 1]]}).encode())
    headers = JSON | {"Content-Encoding": "gzip"}
    assert server.http.post("/predict", content=body, headers=headers).json()["labels"] == ["yes"]
    problem(server.http.post("/predict", content=body[:-9], headers=headers), 422)


@pytest.mark.parametrize("wait", [0, 60])
def test_bad_parameters_are_listed_whether_or_not_the_caller_waits(server, wait):
    response = server.post(
        "/train", name="bad", algorithm="svm", **XOR, params={"C": 0, "c": 1}, wait=wait
    )
    assert [found["field"] for found in problem(response, 422)["errors"]] == [
        "params.C",
        "params.c",
    ]


def test_other_mistakes_get_problems_too(server):
    problem(server.http.post("/predict", data={"model": "gate"}), 415)
    problem(server.http.get("/predict"), 405)
    problem(server.http.get("/nowhere"), 404)
    problem(server.http.get("/models?limit=0"), 422)
    problem(server.post("/predict", model="absent", rows=[[0]]), 404)
    problem(server.post("/predict", model="gate", version=10**30, rows=[[0, 0]]), 404)
    broken_form = {"Content-Type": "multipart/form-data; boundary=x"}
    problem(server.http.post("/train", content=b"not a form", headers=broken_form), 422)


@pytest.mark.parametrize("cell", [True, "one", "1 kg"])
def test_a_vector_of_numbers_takes_nothing_else(server, cell):
    assert (
        problem(server.post("/predict", model="gate", rows=[[cell, 0]]), 422)["code"] == "bad_cell"
    )
