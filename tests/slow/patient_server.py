"""A server for long runs, which must not fail because the machine is busy."""

from contextlib import suppress

import httpx

from tests.server import Server, eventually

PATIENCE = 900


class PatientServer(Server):
    def client(self, key=None):
        """Without certificates, which are slow to load."""
        headers = {"Authorization": f"Bearer {key}"} if key else self.headers
        options = {"timeout": PATIENCE, "trust_env": False, "verify": False}
        return httpx.Client(base_url=self.url, headers=headers, **options)

    def is_running(self):
        return self.process.poll() is None

    def is_ready(self):
        """It answers. Its training process has a low priority, and may take far longer."""
        assert self.is_running(), self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/health/live").is_success

    def train(self, name, algorithm, **fields):
        return super().train(name, algorithm, wait=PATIENCE, **fields)

    def wait_for_jobs(self):
        statuses = ("running", "queued", "running")  # a job can pass from either to the other
        eventually(
            lambda: not any(self.get("/jobs", status=s)["items"] for s in statuses), PATIENCE
        )
