"""A blend of unlike members, through each way in which a model is used."""

import numpy as np
import pytest

from tests.interchange.samples import mixed, records

FRAME, TARGETS = mixed(2, 300)
DATA = {"rows": records(FRAME), "labels": TARGETS.tolist()}
NEW = records(mixed(2, 40, seed=1)[0])
MEMBERS = [
    {"algorithm": "boosted_trees", "params": {"rounds": 30}, "weight": 0.5},
    {"algorithm": "extra_trees", "params": {"trees": 10}, "weight": 0.2},
    {"algorithm": "logistic", "scale": "piecewise", "weight": 0.3},
]


@pytest.fixture(scope="module", autouse=True)
def blend(server):
    return server.train("joined", "blend", **DATA, params={"members": MEMBERS})


def scores(server, name, **fields):
    return np.array(server.predict(name, rows=NEW, include=["scores"], **fields)["scores"])


def test_its_scores_are_the_weighted_sum_of_its_members(server, name):
    total = 0
    for member in MEMBERS:
        own = {field: member[field] for field in member.keys() & {"params", "scale"}}
        server.train(name, member["algorithm"], **DATA, **own, validation="none")
        total += member["weight"] * scores(server, name)
    np.testing.assert_allclose(scores(server, "joined"), total, atol=1e-5)


def test_every_answer_and_protocol_agrees(server):
    include = ["probabilities", "sets", "novelty", "explanations"]
    far = NEW[0] | {"c": 1e6}
    answer = server.predict("joined", rows=[*NEW, far], include=include)
    assert np.argmax(answer["probabilities"], axis=1).tolist() == answer["labels"]
    assert np.median(answer["novelty"]) < 0.9 < answer["novelty"][-1]
    assert all(found["exact"] and found["margin"] >= 0 for found in answer["explanations"])
    mlflow = server.http.post("/models/joined/invocations", json={"dataframe_records": NEW})
    assert mlflow.json()["predictions"] == answer["labels"][:-1]


def test_its_plots_are_drawn(server):
    path = "/models/joined/versions/1/plots"
    kinds = server.get(path)["items"]
    assert {"boundary", "projection", "importance"} <= {*kinds}
    assert all(b"<svg" in server.http.get(f"{path}/{kind}").content for kind in kinds)


def test_autos_choice_trains_again_from_its_version(server, name):
    server.train(name, "auto", **DATA, budget=3)
    server.post("/train", name=name, from_version=1, **DATA).raise_for_status()
    assert np.array_equal(scores(server, name, version=1), scores(server, name, version=2))
