from tests.server import problem
from tests.training import XOR


def add_versions(server, name, how_many):
    return [server.train(name, "knn", **XOR)["version"] for _ in range(how_many)]


def test_the_newest_version_serves_until_production_is_set(server, name):
    def served(**fields):
        return server.predict(name, rows=[[0, 1]], **fields)["version"]

    assert add_versions(server, name, 3) == [1, 2, 3]
    assert (served(), served(version=2)) == (3, 2)
    server.http.put(f"/models/{name}/aliases/production", json={"version": 1}).raise_for_status()
    server.http.put(f"/models/{name}/aliases/試験", json={"version": 2}).raise_for_status()
    assert (served(), served(version="試験")) == (1, 2)
    model = server.http.get(f"/models/{name}").json()
    assert (model["aliases"], model["serving_version"]) == ({"production": 1, "試験": 2}, 1)
    assert server.http.get(f"/models/{name}/versions/試験").json()["aliases"] == ["試験"]
    server.http.delete(f"/models/{name}/aliases/production").raise_for_status()
    assert served() == 3


def test_an_alias_needs_a_version_and_a_name_that_is_no_number(server, name):
    add_versions(server, name, 1)
    problem(server.http.put(f"/models/{name}/aliases/next", json={"version": 2}), 404)
    problem(server.http.put(f"/models/{name}/aliases/2", json={"version": 1}), 422)
    problem(server.http.delete(f"/models/{name}/aliases/next"), 404)


def test_deletion_respects_aliases_and_never_reuses_a_number(server, name):
    files = server.files.artifacts.written_at()
    add_versions(server, name, 2)
    server.http.put(f"/models/{name}/aliases/production", json={"version": 1})
    problem(server.http.delete(f"/models/{name}/versions/1"), 409)
    problem(server.http.delete(f"/models/{name}"), 409)
    assert server.http.delete(f"/models/{name}/versions/2").status_code == 204
    problem(server.post("/predict", model=name, version=2, rows=[[0, 1]]), 404)
    assert server.http.delete(f"/models/{name}?force=true").status_code == 204
    problem(server.post("/predict", model=name, rows=[[0, 1]]), 404)
    assert server.files.artifacts.written_at() == files
    assert add_versions(server, name, 1) == [3]


def test_lists_are_paged_newest_first(server, name):
    add_versions(server, name, 3)
    first = server.http.get(f"/models/{name}/versions?limit=2").json()
    rest = server.http.get(f"/models/{name}/versions?limit=2&cursor={first['next']}").json()
    assert [item["version"] for item in first["items"] + rest["items"]] == [3, 2, 1]
    assert rest["next"] is None
    for path in ("/models", "/jobs"):
        assert server.http.get(f"{path}?limit=1").json()["items"][0]["name"] == name


def test_from_version_takes_a_new_seed_wherever_the_old_one_went(server, name):
    members = [
        {"algorithm": "perceptron"},
        {"algorithm": "perceptron", "params": {"random_state": 9}},
        {"algorithm": "svm", "params": {"kernel": {"type": "fourier"}}},
    ]

    def seeds(**fields):
        version = server.train(name, "blend", **XOR, **fields)
        default, chosen, svm = (member["params"] for member in version["params"]["members"])
        return default["random_state"], chosen["random_state"], svm["kernel"]["seed"]

    assert seeds(params={"members": members}, seed=1) == seeds(from_version=1) == (1, 9, 1)
    assert seeds(from_version=1, seed=2) == (2, 9, 2)
