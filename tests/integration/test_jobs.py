import json
import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tests.server import Server, embedded_only, eventually, problem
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
    eventually(lambda: not server.files.inputs.written_at())


def test_a_dead_worker_fails_its_job_and_the_next_one_runs(server, name):
    job = start(server, name)
    server.job_in(job, "running")
    server.training_processes()[0].kill()
    assert "killed by signal 9" in server.job_in(job, "failed")["error"]["detail"]
    assert server.train(name, "svm", **XOR)["version"] == 1


def test_a_damaged_artifact_fails_alone(server, name):
    server.train(name, "svm", **XOR)
    store = server.files.artifacts
    files = store.written_at().keys()
    server.train(name, "svm", **XOR)
    (artifact,) = store.written_at().keys() - files
    store.write(artifact, store.read(artifact)[:100])
    response = server.post("/predict", model=name, rows=[[0, 1]])
    assert problem(response, 500)["code"] == "artifact_damaged"
    problem(server.set_alias(name, 2), 500)
    assert server.predict(name, version=1, rows=[[0, 1]])["labels"] == ["yes"]
    server.http.delete(f"/models/{name}").raise_for_status()
    eventually(server.is_ready)


@embedded_only
def test_limits_end_a_job_and_store_nothing(tmp_path):
    with Server(tmp_path, train_timeout=1.5) as server:
        (worker,) = server.training_processes()
        worker.rlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        too_big = server.post("/train", name="big", **ENDLESS | {"algorithm": "knn", "params": {}})
        assert problem(too_big, 507)["code"] == "write_failed"
        assert problem(server.post("/train", name="slow", **ENDLESS), 422)["code"] == "timed_out"
        assert server.http.get("/models").json()["items"] == []
        assert list((tmp_path / "artifacts").iterdir()) == []


def test_the_same_idempotency_key_gives_the_same_job(server, name):
    def send(key, **fields):
        body = {"name": name, "algorithm": "svm", **XOR, **fields}
        with server.client() as http:
            return http.post("/train", json=body, headers={"Idempotency-Key": f"{name} {key}"})

    with ThreadPoolExecutor(6) as pool:
        answers = [answer.json() for answer in pool.map(send, "aaaaaa")]
    answers.append(send("a", wait=0).json())
    assert {(job["id"], job["model"]["version"]) for job in answers} == {(answers[0]["id"], 1)}
    assert problem(send("a", seed=1), 422)["code"] == "idempotency_key_reused"
    assert send("b").json()["model"]["version"] == 2


def test_events_follow_a_job_to_its_end(server, name):
    job, seen = start(server, name), []
    with server.http.stream("GET", f"/jobs/{job}/events") as stream, server.client() as http:
        assert stream.headers["content-type"].startswith("text/event-stream")
        for line in filter(None, stream.iter_lines()):
            seen.append(json.loads(line.removeprefix("data: ")))
            if seen[-1]["progress"] > 0:
                http.post(f"/jobs/{job}/cancel")
    assert [event["status"] for event in seen[-2:]] == ["running", "cancelled"]
    problem(server.http.get("/jobs/none/events"), 404)
