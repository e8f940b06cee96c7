import asyncio

import httpx

from bunrui.bootstrap import local_app
from bunrui.jobs.queue import JobQueue
from bunrui.settings import Settings
from tests.server import eventually

ONE_CLASS = {"name": "a", "algorithm": "fisher", "rows": [[0], [1]], "labels": ["x", "x"]}


def test_without_a_wait_the_answer_is_the_queued_job_however_soon_it_fails(tmp_path, monkeypatch):
    submit = JobQueue.submit

    def overtaken_by_the_job(queue, *arguments):
        job = submit(queue, *arguments)
        eventually(queue.is_idle)
        return job

    async def send(app):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            queued = await http.post("/train", json=ONE_CLASS | {"wait": 0})
            later = await http.get(queued.headers["location"])
            return queued, later, await http.post("/train", json=ONE_CLASS)

    monkeypatch.setattr(JobQueue, "submit", overtaken_by_the_job)
    with local_app(Settings(data_dir=tmp_path), trains=True) as app:
        queued, later, waited = asyncio.run(send(app))
    assert (queued.status_code, queued.json()["status"]) == (202, "queued")
    assert (waited.status_code, waited.json()["code"]) == (422, later.json()["error"]["code"])
