"""What a server of two workers tells of itself, through deaths, damage and a second server."""

import json
import shutil
import subprocess

import psutil
import pytest

from tests.integration.test_jobs import start
from tests.server import Server, embedded_only, eventually, problem
from tests.training import XOR


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("monitored"), workers=2) as it:
        eventually(lambda: started_workers(it) == 2)
        yield it


def logged(server, text):
    return [line for line in map(json.loads, server.log().splitlines()) if text in line["message"]]


def started_workers(server):
    return len(logged(server, "startup complete"))


def predict_on_each_worker(server, name, times=12):
    answers = []
    for _ in range(times):
        with server.client() as http:
            answers.append(http.post("/predict", json={"model": name, "rows": [[0, 1]]}))
    return answers


def predictions(server):
    return server.metric("request_seconds_count", route="/predict", status="200") or 0


def test_totals_outlast_workers_and_a_deleted_model_leaves_no_series(server, name):
    server.train(name, "svm", **XOR)
    before = predictions(server)
    predict_on_each_worker(server, name)
    assert predictions(server) == before + 12
    eventually(lambda: server.metric("predicted_rows_total", model=name) == 12)

    pids = [line["message"].partition("[")[2][:-1] for line in logged(server, "server process")]
    stuck, other = (psutil.Process(int(pid)) for pid in pids)
    stuck.suspend()
    assert [predictions(server) for _ in range(3)] == [before + 12] * 3
    stuck.resume()
    assert predictions(server) == before + 12
    stuck.kill(), other.kill()
    # uvicorn takes a minute to notice a worker that died just as it was checking on it.
    eventually(lambda: started_workers(server) == 4, 180)
    assert (predictions(server), server.metric("loaded_models")) == (before + 12, 0)
    predict_on_each_worker(server, name)
    assert predictions(server) == before + 24

    server.http.close()
    server.http = server.client()
    server.http.delete(f"/models/{name}").raise_for_status()
    eventually(lambda: name not in server.http.get("/metrics").text)


def test_another_server_on_the_directory_disturbs_nothing(server, name):
    server.train(name, "svm", **XOR)
    predict_on_each_worker(server, name)
    before = predictions(server)
    same_port = Server(server.data_dir, port=server.port).launch()
    with Server(server.data_dir) as other, same_port.http:
        other.predict(name, rows=[[0, 1]])
        assert same_port.process.wait(120) != 0
        assert (predictions(other), predictions(server)) == (1, before)


@embedded_only
@pytest.mark.parametrize("harm", ["damaged", "missing"])
def test_a_harmed_artifact_is_told_with_no_request_and_until_it_is_mended(server, name, harm):
    known = set((server.data_dir / "artifacts").iterdir())
    server.train(name, "svm", **XOR, promote="always")
    (path,) = set((server.data_dir / "artifacts").iterdir()) - known
    sound = path.read_bytes()
    path.write_bytes(sound[::-1]) if harm == "damaged" else path.unlink()

    eventually(lambda: server.metric("version_damaged", model=name, version="1") == 1)
    eventually(lambda: not server.is_ready())
    assert name not in (detail := problem(server.http.get("/health/ready"), 503)["detail"])
    assert "1 version in use is damaged or missing" in detail
    assert server.get("/health/ready", only="predict") == {"ready": True}
    assert {answer.status_code for answer in predict_on_each_worker(server, name)} == {500}

    path.write_bytes(sound)
    eventually(lambda: server.metric("damaged_versions") == 0 and server.is_ready())
    assert {answer.status_code for answer in predict_on_each_worker(server, name)} == {200}
    begun, ended = logged(server, name)
    assert (begun["level"], f"is {harm}" in begun["message"]) == ("error", True)
    assert "mended" in ended["message"]


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_killed_trainer_is_told_once_and_replaced(server, name, is_busy):
    eventually(server.is_ready)
    kills, lines = server.metric("trainer_kills_total"), len(logged(server, "signal 9"))
    job = is_busy and server.job_in(start(server, name), "running")["id"]
    server.training_processes()[0].kill()
    (successor,) = eventually(
        lambda: server.metric("trainer_kills_total") > kills and server.training_processes()
    )
    successor.suspend()  # as it warms up
    assert "training process died" in problem(server.http.get("/health/ready"), 503)["detail"]
    assert server.get("/health/ready", only="predict") == {"ready": True}
    assert server.metric("trainer_up") == 0
    successor.resume()
    eventually(server.is_ready)
    assert (server.metric("trainer_up"), server.metric("trainer_kills_total")) == (1, kills + 1)
    (line,) = logged(server, "signal 9")[lines:]
    assert (line["level"], line.get("job", False)) == ("error", job)


@pytest.mark.skipif(shutil.which("promtool") is None, reason="promtool is not on PATH")
def test_prometheus_finds_no_fault_in_the_text(server):
    server.train("門", "svm", **XOR)
    server.predict("門", rows=[[0, 1]], ids=[1])
    eventually(lambda: server.metric("kept_answers", model="門"))
    text = server.http.get("/metrics").content
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")
