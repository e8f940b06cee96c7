"""A real server process on a loopback port of its own."""

import hashlib
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from bunrui.registry.storage import files_at
from tests.training import as_form

BUNRUI = (sys.executable, "-m", "bunrui")
CLUSTER = "TEST_CLUSTER"
"""`scripts/cluster` sets it, and servers then use its database, store and Dask."""
embedded_only = pytest.mark.skipif(CLUSTER in os.environ, reason="about the embedded storage")


def free_port():
    """Under the range that outgoing connections take theirs from, so it stays free a while."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 10_000 + secrets.randbelow(20_000)))
            return probe.getsockname()[1]


def eventually(condition, seconds=60):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def environment(**settings):
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("BUNRUI_")}
    return inherited | {f"BUNRUI_{name.upper()}": str(value) for name, value in settings.items()}


def own_corner(settings, owner):
    """A database and a prefix of the cluster's that belong to `owner` alone."""
    import psycopg

    name, url = (
        "t" + hashlib.sha256(str(owner).encode()).hexdigest()[:16],
        settings["BUNRUI_DATABASE_URL"],
    )
    taken = psycopg.errors.DuplicateDatabase, psycopg.errors.UniqueViolation
    with psycopg.connect(url, autocommit=True) as connection, suppress(*taken):
        connection.execute(f"CREATE DATABASE {name}")
    return settings | {
        "BUNRUI_DATABASE_URL": f"{url.rpartition('/')[0]}/{name}",
        "BUNRUI_STORAGE_URL": f"{settings['BUNRUI_STORAGE_URL']}/{name}",
    }


class Server:
    def __init__(self, data_dir, shared=None, port=None, **settings):
        """`shared` has environment variables that lead to a cluster."""
        if shared is None and CLUSTER in os.environ:
            shared = own_corner(json.loads(os.environ[CLUSTER]), data_dir)
        self.data_dir, self.shared, self.port = data_dir, shared or {}, port or free_port()
        self.settings = {"drain_seconds": 0} | settings
        self.url = f"http://127.0.0.1:{self.port}"
        key = settings.get("api_key")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def environment(self):
        return environment(data_dir=self.data_dir, port=self.port, **self.settings) | self.shared

    def cli(self, *arguments, status=0, **options):
        """Runs the `bunrui` command with this server's settings."""
        command, options = [*BUNRUI, *map(str, arguments)], {"env": self.environment()} | options
        result = subprocess.run(command, capture_output=True, text=True, timeout=180, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    @property
    def files(self):
        os.environ.update(
            {name: text for name, text in self.shared.items() if name.startswith("AWS_")}
        )
        return files_at(Path(self.data_dir), self.shared.get("BUNRUI_STORAGE_URL"))

    def launch(self):
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*BUNRUI, "serve"],
            env=self.environment(),
            stdout=self.output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.http = self.client()
        return self

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else self.headers
        return httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def is_ready(self):
        assert self.process.poll() is None, self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/health/ready").status_code == 200

    def __enter__(self):
        self.launch()
        try:
            eventually(self.is_ready, 180)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def log(self):
        """With no seek, which would move the place where the server writes."""
        file = self.output.fileno()
        return os.pread(file, os.fstat(file).st_size, 0).decode()

    def training_processes(self):
        """They alone lower their own priority so far."""
        server = psutil.Process(self.process.pid)
        found = []
        for child in server.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if child.nice() >= min(server.nice() + 10, 19) else []
        return found

    def post(self, path, file=None, **fields):
        if file is None:
            return self.http.post(path, json=fields)
        content = file if isinstance(file, bytes) else file.read_bytes()
        return self.http.post(path, data=as_form(fields), files={"file": ("data", content)})

    def train(self, name, algorithm, **fields):
        response = self.post("/train", name=name, algorithm=algorithm, **fields)
        assert response.status_code == 201, response.text
        return response.json()["model"]

    def predict(self, model, **fields):
        response = self.post("/predict", model=model, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def set_alias(self, name, version, alias="production", **fields):
        return self.http.put(f"/models/{name}/aliases/{alias}", json={"version": version, **fields})

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def metric(self, name, **labels):
        """The sum of the series that have these labels. None if there is none."""
        with self.client() as http:  # a new connection may reach another worker
            text = http.get("/metrics").raise_for_status().text
        found = [
            sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if sample.name == f"bunrui_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(found) if found else None

    def job(self, job_id):
        return self.http.get(f"/jobs/{job_id}").json()

    def job_in(self, job_id, *statuses):
        return eventually(lambda: (job := self.job(job_id))["status"] in statuses and job)


def problem(response, status):
    """The response's problem document, checked for its form."""
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status
    assert document["code"]
    assert len(document["errors"]) <= 20
    assert len(response.content) < 5000
    return document
