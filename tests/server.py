"""A real server process on a loopback port of its own."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import httpx
import psutil

from tests.training import as_form


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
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


class Server:
    def __init__(self, data_dir, command=(sys.executable, "-m", "bunrui", "serve"), **settings):
        self.data_dir, self.command, self.settings = data_dir, command, settings
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        key = settings.get("api_key")
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def launch(self):
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            self.command,
            env=environment(data_dir=self.data_dir, port=self.port, **self.settings),
            stdout=self.output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        self.http = self.client()
        return self

    def client(self):
        return httpx.Client(base_url=self.url, headers=self.headers, timeout=120, trust_env=False)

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
        self.output.seek(0)
        return self.output.read().decode()

    def training_processes(self):
        """They alone lower their own priority."""
        server = psutil.Process(self.process.pid)
        found = []
        for child in server.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if child.nice() > server.nice() else []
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
