import resource

import numpy as np
import psutil

from tests.server import Server, eventually, problem
from tests.training import XOR

_random = np.random.default_rng(0)
ENDLESS = {
    "algorithm": "perceptron",
    "params": {"max_epochs": 1_000_000},
    "rows": _random.normal(size=(4000, 10)).round(3).tolist(),
    "labels": _random.integers(20, size=4000).tolist(),
}


def start(server, name):
    response = server.post("/train", name=name, **ENDLESS, wait=0)
    assert response.status_code == 202
    assert response.headers["location"] == f"/jobs/{response.json()['id']}"
    return response.json()["id"]


def test_predictions_go_on_while_a_job_runs_and_is_cancelled(server, name):
    server.train(name, "svm", **XOR)
    running, queued = start(server, name), start(server, name)
    eventually(lambda: server.job(running)["progress"] > 0)
    assert server.job(queued)["status"] == "queued"
    assert server.predict(name, rows=[[0, 1]])["labels"] == ["yes"]
    for job in (queued, running):
        assert server.http.post(f"/jobs/{job}/cancel").json()["status"] == "cancelled"
    done = server.post("/train", name=name, algorithm="svm", **XOR).json()
    assert done["model"]["version"] == 2
    problem(server.http.post(f"/jobs/{done['id']}/cancel"), 409)
    assert list((server.data_dir / "inputs").iterdir()) == []


def test_a_dead_worker_fails_its_job_and_the_next_one_runs(server, name):
    job = start(server, name)
    server.job_in(job, "running")
    server.training_processes()[0].kill()
    assert "killed by signal 9" in server.job_in(job, "failed")["error"]["detail"]
    assert server.train(name, "svm", **XOR)["version"] == 1


def test_a_damaged_artifact_fails_alone(server, name):
    server.train(name, "svm", **XOR)
    files = set(server.data_dir.rglob("*.joblib"))
    server.train(name, "svm", **XOR)
    (artifact,) = set(server.data_dir.rglob("*.joblib")) - files
    artifact.write_bytes(artifact.read_bytes()[:100])
    response = server.post("/predict", model=name, rows=[[0, 1]])
    assert problem(response, 500)["code"] == "artifact_damaged"
    assert server.predict(name, version=1, rows=[[0, 1]])["labels"] == ["yes"]


def test_limits_end_a_job_and_store_nothing(tmp_path):
    with Server(tmp_path, train_timeout=1.5) as server:
        (worker,) = server.training_processes()
        worker.rlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        too_big = server.post("/train", name="big", **ENDLESS | {"algorithm": "knn", "params": {}})
        assert problem(too_big, 507)["code"] == "write_failed"
        assert problem(server.post("/train", name="slow", **ENDLESS), 422)["code"] == "timed_out"
        assert server.http.get("/models").json()["items"] == []
        assert list((tmp_path / "artifacts").iterdir()) == []


def test_a_killed_server_loses_no_version_and_leaves_no_job_running(tmp_path):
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
        assert server.job_in(job, "failed")["error"]["code"] == "interrupted"
