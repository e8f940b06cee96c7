"""Something else happens between two steps of a request. Each test forces that order."""

import asyncio

import httpx
import pytest

from bunrui.bootstrap import local_app
from bunrui.jobs.queue import JobQueue
from bunrui.jobs.side_process import SideProcesses
from bunrui.settings import Settings
from tests.server import eventually
from tests.training import XOR

ONE_CLASS = {"name": "a", "algorithm": "fisher", "rows": [[0], [1]], "labels": ["x", "x"]}


@pytest.fixture
def run(tmp_path):
    """Runs a function of an HTTP client."""

    async def with_client(app, steps):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            return await steps(http)

    with local_app(Settings(data_dir=tmp_path), trains=True) as app:
        yield lambda steps: asyncio.run(with_client(app, steps))


def test_without_a_wait_the_answer_is_the_queued_job_however_soon_it_fails(run, monkeypatch):
    submit = JobQueue.submit

    def overtaken_by_the_job(queue, *arguments):
        job = submit(queue, *arguments)
        eventually(queue.is_idle)
        return job

    async def steps(http):
        monkeypatch.setattr(JobQueue, "submit", overtaken_by_the_job)
        queued = await http.post("/train", json=ONE_CLASS | {"wait": 0})
        later = await http.get(queued.headers["location"])
        return queued, later, await http.post("/train", json=ONE_CLASS)

    queued, later, waited = run(steps)
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    assert (waited.status_code, waited.json()["code"]) == (422, later.json()["error"]["code"])


def test_a_version_deleted_while_its_plot_waits_is_not_found(run, monkeypatch):
    call = SideProcesses.call

    async def steps(http):
        async def overtaken_by_a_deletion(processes, *arguments):
            (await http.delete("/models/a?force=true")).raise_for_status()
            return await call(processes, *arguments)

        await http.post("/train", json={"name": "a", "algorithm": "fisher", **XOR})
        monkeypatch.setattr(SideProcesses, "call", overtaken_by_a_deletion)
        before = await http.get("/models/a/versions/1/plots")
        return before, await http.get("/models/a/versions/1/plots/boundary")

    before, plot = run(steps)
    assert "boundary" in before.json()["items"]
    assert (plot.status_code, plot.json()["code"]) == (404, "model_not_found")
