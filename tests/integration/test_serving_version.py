"""Which version answers a request that names none, and how that changes."""

import pytest

from tests.server import problem
from tests.training import XOR

OTHER_CLASSES = XOR | {"labels": ["no", "maybe", "maybe", "no"]}
OTHER_COLUMNS = XOR | {"columns": ["a", "b"]}


class Model:
    def __init__(self, server, name):
        self.server, self.name, self.path = server, name, f"/models/{name}"
        self.alias = f"{self.path}/aliases/production"

    def train(self, table=XOR, **fields):
        response = self.server.post("/train", name=self.name, algorithm="knn", **table, **fields)
        return response.raise_for_status().json()["promotion"]

    def serving(self):
        return self.server.predict(self.name, rows=[[0, 1]])["version"]

    def roll_back(self, **query):
        return self.server.http.post(f"{self.alias}/rollback", params=query)

    def history(self):
        moves = self.server.get(f"{self.alias}/history")["items"]
        return [(move["action"], move["previous"], move["version"]) for move in reversed(moves)]


@pytest.fixture
def model(server, name):
    return Model(server, name)


def test_never_does_not_serve_until_it_is_promoted(server, model):
    assert model.train(promote="never")["serving_version"] is None
    assert server.get(model.path)["serving_version"] is None
    refusal = problem(server.post("/predict", model=model.name, rows=[[0, 1]]), 404)
    assert refusal["code"] == "no_serving_version" and "aliases/production" in refusal["detail"]
    problem(server.post(f"{model.path}/invocations", inputs=[[0, 1]]), 404)
    tensor = {"name": "input", "shape": [1, 2], "datatype": "FP64", "data": [0, 1]}
    assert "promote" in server.post(f"/v2{model.path}/infer", inputs=[tensor]).json()["error"]
    assert server.predict(model.name, version=1, rows=[[0, 1]])["version"] == 1

    server.set_alias(model.name, 1).raise_for_status()
    assert model.serving() == 1
    removal = server.http.delete(model.alias)
    assert (removal.status_code, removal.headers["Bunrui-Version"]) == (204, "none")
    assert "No version serves" in removal.headers["Bunrui-Warnings"]
    problem(server.post("/predict", model=model.name, rows=[[0, 1]]), 404)
    assert model.roll_back().json()["version"] == model.serving() == 1


def test_never_is_passed_over_whatever_goes(server, model):
    for promote in (None, "never", None, "always", "never"):
        model.train(promote=promote)
    assert model.roll_back().json()["version"] == 3
    server.http.delete(f"{model.path}/versions/4").raise_for_status()
    server.http.delete(model.alias).raise_for_status()
    assert model.serving() == 3
    assert server.http.delete(f"{model.path}/versions/3").headers["Bunrui-Version"] == "1"
    assert model.serving() == 1
    server.http.delete(f"{model.path}/versions/1").raise_for_status()
    problem(server.post("/predict", model=model.name, rows=[[0, 1]]), 404)


def test_the_first_promotion_is_checked_recorded_and_undone(server, model):
    model.train()
    refused = model.train(OTHER_COLUMNS, promote="always")
    assert not refused["promoted"] and "needs the new columns" in refused["reason"]
    assert problem(server.set_alias(model.name, 2), 409)["code"] == "incompatible_columns"
    assert model.serving() == 1
    promotion = model.train(OTHER_CLASSES, promote="always")
    assert (promotion["production_version"], promotion["serving_version"]) == (1, 3)
    assert "adds 'maybe' and lacks 'yes'" in promotion["warnings"][0]
    assert "adds 'yes' and lacks 'maybe'" in model.roll_back().json()["warnings"][0]
    assert model.serving() == 1
    assert model.history() == [("newest", None, 1), ("promote", 1, 3), ("rollback", 3, 1)]


def test_if_better_must_beat_a_version_that_serves_without_the_alias(model):
    table = {"rows": [[at, at % 7] for at in range(40)], "labels": [at < 20 for at in range(40)]}
    model.train(table)
    assert not model.train(table, promote="if_better")["promoted"]
    assert model.serving() == 1


def test_without_keys_other_columns_can_be_tried_and_taken_back(server, model):
    model.train()
    assert "needs the new columns" in model.train(OTHER_COLUMNS)["warnings"][0]
    assert model.serving() == 2
    problem(server.http.delete(f"{model.path}/versions/2"), 409)
    problem(model.roll_back(), 409)
    assert model.roll_back(force=True).json()["version"] == 1

    problem(server.http.delete(model.alias), 409)
    assert model.serving() == 1
    assert server.http.delete(f"{model.alias}?force=true").headers["Bunrui-Version"] == "2"
    assert (
        "columns"
        in server.http.delete(f"{model.path}/versions/2?force=true").headers["Bunrui-Warnings"]
    )
    assert model.history()[-2:] == [("delete", 1, 2), ("delete_version", 2, 1)]


def test_whatever_ends_a_trial_says_so(server, model):
    for _ in range(2):
        model.train()
    server.set_alias(model.name, 1, canary={"version": 2, "share": 0.1})
    assert not server.set_alias(model.name, 1, canary={"version": 2, "share": 0.5}).json()[
        "warnings"
    ]
    assert model.train(promote="always")["warnings"] == ["This ended the canary of version 2."]
    server.set_alias(model.name, 3, shadow={"version": 2})
    assert model.roll_back().json()["warnings"] == ["This ended the shadow of version 2."]


def test_an_import_takes_promote_as_a_training_does(server, model):
    model.train()
    bundle = server.http.get(f"{model.path}/versions/1/export").content
    for promote, serving in [({"promote": "never"}, 1), ({}, 3), ({"promote": "always"}, 4)]:
        answer = server.post("/models/import", bundle, name=model.name, **promote).json()
        assert answer["promotion"]["serving_version"] == model.serving() == serving
