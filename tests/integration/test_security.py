import json
import re
import subprocess
import sys

import httpx
import pytest

from tests.server import Server, environment, problem
from tests.training import XOR

PROBES = r"(/v2)?/health/.*|/ping|/health|/version|/access"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), api_key="open-sesame", demo=True) as server:
        yield server


def test_the_demo_answers_with_species_names(keyed):
    assert keyed.predict("iris", rows=[[5.1, 3.5, 1.4, 0.2]])["labels"] == ["setosa"]


@pytest.mark.parametrize("sent", [None, "Bearer wrong", "Bearer", "Basic open-sesame"])
def test_every_route_but_the_probes_needs_the_key(keyed, sent):
    paths = keyed.http.get("/openapi.json").json()["paths"]
    headers = {"Authorization": sent} if sent else {}
    with httpx.Client(base_url=keyed.url, headers=headers, trust_env=False) as http:
        for path, methods in paths.items():
            for method in methods:
                response = http.request(method, re.sub(r"{\w+}", "iris", path))
                if re.fullmatch(PROBES, path):
                    assert response.status_code == 200
                else:
                    assert response.status_code == 401


def test_with_a_key_any_host_name_is_served(keyed):
    assert keyed.http.get("/models", headers={"Host": "models.example"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "pages.example"},
        {"Host": "localhost.pages.example"},
        {"Origin": "https://pages.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_a_key_other_sites_are_refused(server, headers):
    problem(server.http.get("/models", headers=headers), 403)
    problem(server.http.post("/predict", headers=headers), 403)


def test_without_a_key_our_own_pages_are_served(server):
    headers = {"Host": f"localhost:{server.port}", "Origin": f"http://localhost:{server.port}"}
    assert server.http.get("/models", headers=headers).status_code == 200


def test_an_open_address_needs_a_key(tmp_path):
    command = [sys.executable, "-m", "bunrui", "serve", "--host", "0.0.0.0"]
    settings = environment(data_dir=tmp_path)
    result = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert "BUNRUI_API_KEY" in result.stderr


LEAST_SCOPE = {
    "predict": r"POST /(predict|transform|kernels/gram|v2/.*|.*invocations)"
    r"|GET /(algorithms|metrics|v2.*)"
    r"|GET /models(/{name}(/versions(/{version})?|/aliases(/{alias})?)?)?",
    "outcomes": r"POST .*/outcomes|GET .*/performance(/plot)?",
    "admin": r"(PUT|DELETE) /models/.*|POST .*/(rollback|answers/delete)|GET /audit",
}


@pytest.fixture(scope="module")
def keys(keyed):
    scopes = ("predict", "outcomes", "train", "admin")
    return {s: keyed.cli("keys", "create", f"{s}-key", "--scope", s).stdout.strip() for s in scopes}


def test_each_route_needs_its_scope(keyed, keys):
    for path, methods in keyed.get("/openapi.json")["paths"].items():
        for method in () if re.fullmatch(PROBES, path) else methods:
            route = f"{method.upper()} {path}"
            least = next((s for s, of in LEAST_SCOPE.items() if re.fullmatch(of, route)), "train")
            refused = []
            for scope, key in keys.items():
                with keyed.client(key) as http:
                    status = http.request(method, re.sub(r"{\w+}", "none", path)).status_code
                refused += [scope] * (status == 403)
                assert status != 401
            assert refused == list(keys)[: list(keys).index(least)], route


def test_only_an_admin_promotes(keyed, keys, name):
    with keyed.client(keys["train"]) as http:
        problem(http.post("/train", json={"name": name, "promote": "always", **XOR}), 403)
        bundle = {"file": http.get("/models/iris/versions/1/export").content}
        asked = {"name": name, "promote": "always"}
        problem(http.post("/models/import", data=asked, files=bundle), 403)


def test_with_keys_a_new_version_does_not_replace_the_serving_one(keyed, keys, name):
    with keyed.client(keys["train"]) as http:
        request = {"name": name, "algorithm": "knn", **XOR}
        answers = [http.post("/train", json=request) for _ in range(2)]
        bundle = {"file": http.get(f"/models/{name}/versions/1/export").content}
        answers.append(http.post("/models/import", data={"name": name}, files=bundle))
    assert [answer.json()["promotion"]["serving_version"] for answer in answers] == [1, 1, 1]
    assert keyed.predict(name, rows=[[0, 1]])["version"] == 1
    keyed.set_alias(name, 2).raise_for_status()
    keyed.http.delete(f"/models/{name}/aliases/production").raise_for_status()
    assert keyed.predict(name, rows=[[0, 1]])["version"] == 2


@pytest.mark.parametrize(
    ("algorithm", "rows"),
    [("knn", "neighbours"), ("svm", "support_vectors"), ("nearest_prototype", None)],
)
def test_a_predict_key_cannot_reach_training_rows(keyed, keys, name, algorithm, rows):
    table = [[987.125 + at, "zanzibar" if at % 2 else "oslo"] for at in range(4)]
    keyed.train(name, algorithm, rows=table, labels=[0, 0, 1, 1], scale="none")
    question = {"model": name, "rows": [[987, "oslo"]], "include": ["explanations"]}
    for scope in ("predict", "train"):
        with keyed.client(keys[scope]) as http:
            (explanation,) = http.post("/predict", json=question).json()["explanations"]
            shown = (
                http.get(f"/models/{name}/versions/1").text
                + http.get(f"/models/{name}/versions").text
            )
        assert explanation["contributions"]
        assert (rows in explanation) == (scope == "train" and rows is not None)
        assert bool(re.search('zanzibar|987\\.[16]25|"fit":{', shown)) == (scope == "train")


def test_a_predict_key_cannot_read_a_kernels_network(keyed, keys, name):
    kernel = {"type": "diffusion", "edges": [["alice", "bob"], ["carol", "dave"]]}
    keyed.train(name, "svm", rows=["alice", "carol"], labels=[0, 1], params={"kernel": kernel})
    for scope in ("predict", "train"):
        with keyed.client(keys[scope]) as http:
            assert ("alice" in http.get(f"/models/{name}/versions/1").text) == (scope == "train")


def test_stored_keys_close_a_server_and_revoking_all_does_not_open_it(tmp_path):
    with Server(tmp_path) as server:
        key = server.cli("keys", "create", "ops", "--scope", "admin").stdout.strip()
        assert "already" in server.cli("keys", "create", "ops", status=2).stderr
        problem(server.http.get("/models"), 401)
        with server.client(key) as http:
            http.post("/train", json={"name": "m", "algorithm": "svm", **XOR}).raise_for_status()
            http.put("/models/m/aliases/a", json={"version": 1}, headers={"X-Request-Id": "r7"})
            http.delete("/models/m?force=true")
            trail = http.get("/audit").json()["items"]
            server.cli("keys", "revoke", "ops")
            problem(http.get("/models"), 401)
        problem(server.http.get("/models"), 401)
        (listed,) = json.loads(server.cli("keys", "list", "--json").stdout)
    assert listed["revoked_at"] and key.startswith(listed["starts_with"])
    assert [(entry["action"], entry["actor"].partition(":")[0]) for entry in trail] == [
        ("model.delete", "key"),
        ("alias.set", "key"),
        ("version.create", "key"),
        ("key.create", "cli"),
    ]
    assert (trail[1]["request_id"], trail[1]["details"]["version"]) == ("r7", 1)
    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert key.encode() not in stored + server.log().encode()
