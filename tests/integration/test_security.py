import re
import subprocess
import sys

import httpx
import pytest

from tests.server import Server, environment, problem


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
                if path.startswith("/health/"):
                    assert response.status_code == 200
                else:
                    problem(response, 401)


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
