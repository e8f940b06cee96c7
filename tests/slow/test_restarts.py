"""Jobs through a kill and through a stop."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.integration.test_jobs import ENDLESS, start
from tests.server import Server, eventually, problem
from tests.training import XOR


def test_a_killed_server_loses_no_version_and_retries_its_job_once(tmp_path):
    with Server(tmp_path) as server:
        server.train("kept", "mlp", **XOR)
        before = server.predict("kept", rows=[[0.2, 0.7]], include=["scores"])
        job = start(server, "lost")
        server.job_in(job, "running")
        (worker,) = server.training_processes()
        server.process.kill()
        eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    with Server(tmp_path) as server:
        assert server.predict("kept", rows=[[0.2, 0.7]], include=["scores"]) == before
        eventually(lambda: server.job_in(job, "running")["retries"] == 1)


def test_what_cannot_fit_is_refused_and_a_stop_drains(tmp_path):
    limits = {"max_queued_jobs": 1, "train_memory_mb": 500, "drain_seconds": 60}
    with Server(tmp_path, **limits) as server:
        wide = {"algorithm": "mlp", "params": {"hidden": [4400, 4400]}}
        refusal = problem(server.post("/train", name="wide", **XOR, **wide), 422)
        assert refusal["code"] == "too_large"
        assert "limit is 500 MB" in refusal["detail"]

        with ThreadPoolExecutor() as pool, server.client() as http:
            slow = ENDLESS | {"name": "slow", "params": {"max_epochs": 400}}
            waiting = pool.submit(http.post, "/train", json=slow)
            eventually(lambda: server.get("/jobs", status="running")["items"])
            (worker,) = server.training_processes()
            worker.suspend()  # so that it is sure to be unfinished when the signal comes
            queued = server.post("/train", name="next", algorithm="svm", **XOR, wait=0).json()["id"]
            full = server.post("/train", name="more", algorithm="svm", **XOR)
            assert problem(full, 429)["code"] == "queue_full"
            assert int(full.headers["retry-after"]) > 0
            server.process.send_signal(signal.SIGTERM)
            eventually(lambda: "Shutting down" in server.log())
            worker.resume()
            assert waiting.result().status_code == 201
        server.process.wait(60)
    with Server(tmp_path) as server:
        assert server.job_in(queued, "succeeded")["retries"] == 0
