"""Behind nginx, with the configuration that ships."""

import re
import ssl
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from bunrui.client import Client
from tests.cluster.parts import program, proxy
from tests.public_data import ROOT
from tests.server import Server, environment, free_port, problem

PREFIX, KEY = "/ml/bunrui", "open-sesame"
TABLE = {"rows": [[0], [1], [5], [6]], "labels": ["a", "a", "b", "b"], "algorithm": "fisher"}


@contextmanager
def nginx(ports, more=""):
    """Yields its plain URL. `more` has lines for its `server` block."""
    with tempfile.TemporaryDirectory() as scratch:
        (directory := Path(scratch)).chmod(0o711)
        part = proxy(directory, ports, port := free_port())
        with (directory / "proxy/listen.conf").open("a") as file:
            file.write(more)
        try:
            part.start()
            yield f"http://127.0.0.1:{port}"
        finally:
            part.stop()


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("behind"), root_path=PREFIX, api_key=KEY) as server:
        server.train("m", **TABLE)
        yield server


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "both.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", file, "-out", file]
    subprocess.run(command, check=True, capture_output=True)
    return file


@pytest.fixture(scope="module", params=["keeps", "strips"])
def url(request, behind, certificate):
    """Over TLS, and nothing beside the prefix leads to Bunrui."""
    port = free_port()
    lines = f"""
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {certificate};
        ssl_certificate_key {certificate};
        set $asked $scheme$request_uri;
        if ($asked ~ "^https(?!{PREFIX})") {{ return 404; }}
    """
    if request.param == "strips":
        lines += f"rewrite ^{PREFIX}/?(.*)$ /$1;"
    with nginx([behind.port], lines):
        yield f"https://127.0.0.1:{port}{PREFIX}"


@pytest.fixture
def client(url, certificate):
    trust = ssl.create_default_context(cafile=certificate)
    with Client(url, KEY, verify=trust, trust_env=False) as client:
        yield client


def test_every_location_stays_under_the_prefix_and_on_tls(url, client, name):
    http, bundle = client.http, client.export("m")
    for response in (
        http.post("/train", json={"name": name, **TABLE}),
        http.post("/datasets", json={"target": "y", "rows": [{"x": 1, "y": "a"}]}),
        http.post("/models/import", data={"name": name}, files={"file": bundle}),
        http.get("/models/", headers={"X-Forwarded-Proto": "http", "X-Forwarded-Host": "other"}),
    ):
        place = response.url.join(response.headers["location"])
        assert str(place).startswith(f"{url}/")
        assert http.get(place).status_code == 200
    assert http.get("/openapi.json").json()["servers"] == [{"url": PREFIX}]


def test_routes_are_the_same_within(behind, client):
    assert client.predict("m", [[6]]).labels == ["b"]
    assert 'route="/predict"' in client.metrics()
    assert client.http.get("/v2/models/absent").json().keys() == {"error"}
    assert behind.http.get("/%6Dl/bunrui/models/").next_request.url.path == f"{PREFIX}/models"
    for path in (f"{PREFIX}{PREFIX}/models", f"{PREFIX}models"):
        problem(behind.http.get(path), 404)


def test_the_command_line_takes_a_url_with_a_path(behind, url, certificate):
    trusting = environment(api_key=KEY) | {"SSL_CERT_FILE": str(certificate), "NO_PROXY": "*"}
    listed = behind.cli("models", "--url", f"{url}/", "--json", env=trusting).stdout
    assert '"m"' in listed


def test_job_events_come_while_the_job_runs(client, name):
    rows = [[at % 7, at % 11] for at in range(300)]
    endless = {"algorithm": "mlp", "params": {"epochs": 100_000}, "validation": "none"}
    body = {"name": name, "rows": rows, "labels": [at % 2 for at in range(300)], "wait": 0}
    job = client.http.post("/train", json=body | endless).raise_for_status().json()
    events = client.follow(job["id"])
    assert not next(events).finished
    client.cancel(job["id"])
    assert list(events)[-1].status == "cancelled"


def test_a_large_upload_arrives_and_an_early_refusal_comes_back(client):
    table = b"x,y\n" + b"0.123456789,a\n" * 200_000
    assert client.http.post("/datasets", files={"file": table}).json()["rows"] == 200_000
    wrong = {"Authorization": "Bearer wrong"}
    problem(client.http.post("/train", files={"file": table * 10}, headers=wrong), 401)


def test_the_console_and_the_api_page_work_in_a_browser(url, page):
    page, faults = page.context.browser.new_page(ignore_https_errors=True), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.ok or faults.append(response.url))
    page.on("requestfailed", lambda request: url in request.url or faults.append(request.url))

    page.goto(f"{url}#/models/m/versions/1/try")  # with no slash after the prefix
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_label("x0", exact=True).fill("6")
    page.keyboard.press("Enter")
    expect(page.get_by_label("curl", exact=True)).to_contain_text(f"'{url}/predict'")
    expect(page.get_by_label("Python", exact=True)).to_contain_text(f'Client("{url}/")')

    page.goto(f"{url}/docs")
    operation = page.locator(".opblock", has=page.locator('[data-path="/health/live"]'))
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"live"', timeout=120_000)
    assert faults == []


@contextmanager
def two_replicas():
    """Yields nginx's URL, and who got each request. The query is the status; 0 is a crash."""
    seen = []

    class Replica(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            seen.append(self.server.server_port)
            if status := int(self.path.partition("?")[2] or 200):
                self.send_response_only(status)
                self.send_header("Retry-After", "2")
                self.end_headers()

        do_POST = do_GET

    replicas = [ThreadingHTTPServer(("127.0.0.1", 0), Replica) for _ in range(2)]
    for replica in replicas:
        threading.Thread(target=replica.serve_forever, args=(0.01,)).start()
    try:
        with nginx([replica.server_port for replica in replicas]) as url:
            seen.clear()
            with httpx.Client(base_url=url, trust_env=False) as http:
                yield http, seen
    finally:
        for replica in replicas:
            replica.shutdown()
            replica.server_close()


def test_a_busy_replica_is_neither_ejected_nor_passed_over():
    calls = [("POST", "/train"), ("POST", "/predict"), ("GET", "/models")]
    with two_replicas() as (http, seen):
        for status in (429, 503):
            for method, path in calls * 2:
                answer = http.request(method, f"{path}?{status}", content=b"{}")
                assert (answer.status_code, answer.headers["retry-after"]) == (status, "2")
        assert seen == seen[:2] * 6
        assert seen[0] != seen[1]


@pytest.mark.parametrize(("path", "tries"), [("/predict", 2), ("/train", 1)])
def test_after_a_crash_only_a_prediction_is_sent_again(path, tries):
    with two_replicas() as (http, seen):
        assert http.post(f"{PREFIX}{path}?0", content=b"{}").status_code == 502
        assert len(seen) == tries


def test_no_name_makes_a_change_look_like_a_prediction(behind):
    pattern = re.search(r"location ~ (\S+)", (ROOT / "deploy/nginx.conf").read_text())[1]
    repeated = {
        operations["post"]["tags"][0]
        for path, operations in behind.get("/openapi.json")["paths"].items()
        if "post" in operations and re.search(pattern, re.sub(r"{\w+}", "predict", path))
    }
    assert repeated == {"Predict", "Protocols"}
