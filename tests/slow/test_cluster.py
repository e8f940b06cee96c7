"""Each part of a cluster is killed in turn. As a supervisor would, the test starts it again."""

import json
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from distributed import Client, Security
from sklearn.datasets import load_wine

from tests.cluster.whole import cluster
from tests.formats.test_stored_data import check, sign_in, still_meant
from tests.integration.test_jobs import ENDLESS
from tests.public_data import ROOT
from tests.server import Server, eventually, own_corner, problem
from tests.training import XOR, Trained

SLOW = ENDLESS | {"params": {"max_epochs": 700}}
WINE = dict(
    zip(("rows", "labels"), (of.tolist() for of in load_wine(return_X_y=True)), strict=True)
)


@pytest.fixture(scope="module")
def whole():
    with cluster() as it:
        it.front.train("steady", "svm", **XOR)
        for replica in it.replicas:
            replica.predict("steady", rows=[[0, 1]])
        yield it


@pytest.fixture
def dask(whole):
    settings = whole.parts.settings
    tls = Security(
        tls_ca_file=settings["BUNRUI_DASK_TLS_CA"],
        tls_client_cert=settings["BUNRUI_DASK_TLS_CERT"],
        tls_client_key=settings["BUNRUI_DASK_TLS_KEY"],
    )
    with Client(settings["BUNRUI_DASK_ADDRESS"], security=tls) as client:
        yield client


def busy_workers(dask):
    return [address for address, keys in dask.processing().items() if any("run" in k for k in keys)]


@contextmanager
def steady_load(front):
    """Not one prediction may fail meanwhile."""
    done = threading.Event()

    def ask():
        statuses = Counter()
        with front.client() as http:
            while not done.wait(0.01):
                statuses[
                    http.post("/predict", json={"model": "steady", "rows": [[0, 1]]}).status_code
                ] += 1
        return statuses

    with ThreadPoolExecutor() as pool:
        statuses = pool.submit(ask)
        try:
            yield
        finally:
            done.set()
    assert statuses.result().keys() == {200}


def start(front, name):
    job = front.post("/train", name=name, **SLOW, wait=0).raise_for_status().json()["id"]
    eventually(lambda: front.job(job)["stage"] == "validating")
    return job


def ends_with_one_version(whole, job):
    eventually(lambda: all(replica.is_ready() for replica in whole.replicas), 120)
    ended = eventually(lambda: (it := whole.front.job(job)).get("finished_at") and it, 180)
    assert ended["status"] == "succeeded", ended["error"]
    assert whole.front.get(f"/models/{ended['name']}")["version_count"] == 1
    whole.front.predict(ended["name"], rows=SLOW["rows"][:1])
    return ended


@pytest.mark.parametrize(
    "fields",
    [
        {"algorithm": "svm", "search": {"C": [0.1, 1, 10], "kernel.gamma": [0.01, 0.1, 1]}},
        {"algorithm": "svm", "search": {"C": [0.1, 10]}, "search_by": "bound"},
        {"algorithm": "mlp"},
        {
            "algorithm": "blend",
            "params": {"members": [{"algorithm": "boosted_trees"}, {"algorithm": "logistic"}]},
        },
        {"algorithm": "cca", "paired_columns": [0, 1]},
    ],
)
def test_dask_spreads_the_fits_and_gives_the_same_model(whole, dask, fields):
    def fits():
        return np.array([*dask.run(lambda dask_worker: dask_worker.state.executed_count).values()])

    before, local = fits(), Trained(**WINE, **fields).report
    remote = whole.front.post("/train", name="wine", **WINE, **fields).json()["model"]
    assert (fits() - before).min() >= 2
    del local["fit"]["seconds"]
    check(remote, local)


def test_auto_searches_on_dask(whole):
    model = whole.front.train("searched", "auto", **WINE)
    assert len({entry["algorithm"] for entry in model["fit"]["leaderboard"]}) > 1
    assert model["metrics"]["accuracy"] > 0.9


def test_cancelling_frees_the_dask_workers(whole, dask):
    job = whole.front.post("/train", name="endless", **ENDLESS, wait=0).json()["id"]
    eventually(lambda: len(busy_workers(dask)) == 2)
    whole.front.http.post(f"/jobs/{job}/cancel").raise_for_status()
    eventually(
        lambda: not any(dask.run(lambda dask_worker: len(dask_worker.active_threads)).values())
    )


def test_dask_refuses_a_client_without_the_certificate(whole):
    with pytest.raises(OSError):
        Client(whole.parts.settings["BUNRUI_DASK_ADDRESS"].replace("tls", "tcp"), timeout=2)


def test_other_replicas_hear_of_a_change(whole):
    one, other = whole.replicas
    for _ in range(2):
        one.train("moved", "knn", **XOR)
        other.predict("moved", rows=[[0, 1]])  # a new model needs no wait
    one.set_alias("moved", 2)
    eventually(lambda: other.predict("moved", rows=[[0, 1]])["version"] == 2)
    with other.client(one.cli("keys", "create", "brief").stdout.strip()) as http:
        eventually(lambda: http.get("/models").status_code == 200)
        one.cli("keys", "revoke", "brief")
        eventually(lambda: http.get("/models").status_code == 401)


def test_a_dask_worker_dies(whole, dask):
    eventually(lambda: all(replica.is_ready() for replica in whole.replicas))
    with steady_load(whole.front):
        job = start(whole.front, "worker")
        address = eventually(lambda: busy_workers(dask))[0]
        process = psutil.Process(dask.run(lambda: psutil.Process().pid)[address])
        assert process.parent().ppid() in [worker.process.pid for worker in whole.parts.workers]
        process.kill()
        assert ends_with_one_version(whole, job)["retries"] == 0
    dask.wait_for_workers(2, 60)


def test_a_replica_dies(whole):
    spare, busy = whole.replicas
    spare.process.send_signal(signal.SIGSTOP)  # so that the other is sure to claim the job
    job = start(busy, "replica")
    spare.process.send_signal(signal.SIGCONT)
    with steady_load(whole.front):
        time.sleep(0.5)
        busy.kill()
        eventually(lambda: spare.job(job)["retries"] == 1)
        busy.__enter__()
        ends_with_one_version(whole, job)


@pytest.mark.parametrize("part", ["postgres", "store"])
def test_storage_goes_away(whole, part):
    front, part = whole.front, getattr(whole.parts, part)
    for replica in whole.replicas:
        replica.predict("steady", rows=[[0, 1]])
    with steady_load(front):
        job = start(front, f"without-{part.log.stem}")
        part.kill()
        for replica in whole.replicas:
            problem(replica.http.get("/health/ready"), 503)
            assert replica.get("/health/ready", only="predict") == {"ready": True}
        refusal = front.post("/train", name="refused", algorithm="knn", **XOR)
        assert problem(refusal, 503)["code"] == "unavailable"
        assert refusal.headers["retry-after"]
        time.sleep(15)  # longer than a lease
        part.start()
        ends_with_one_version(whole, job)
    problem(front.http.get("/models/refused"), 404)
    secrets = (
        whole.parts.settings[name] for name in ("AWS_SECRET_ACCESS_KEY", "BUNRUI_DATABASE_URL")
    )
    logs = "".join(replica.log() for replica in whole.replicas)
    assert not any(secret in logs for secret in secrets)


def test_the_dask_scheduler_dies(whole):
    """Its workers come back by themselves."""
    with steady_load(whole.front):
        job = start(whole.front, "scheduler")
        whole.parts.scheduler.kill()
        eventually(lambda: not any(replica.is_ready() for replica in whole.replicas))
        whole.parts.scheduler.launch()
        assert ends_with_one_version(whole, job)["retries"] == 1


@pytest.mark.parametrize("number", [1, 2, 3])
def test_migrate_moves_a_data_directory_whole(whole, number, tmp_path):
    directory = shutil.copytree(ROOT / f"tests/formats/{number}", tmp_path / "models")
    shared = own_corner(whole.parts.settings, tmp_path)
    mover = Server(directory, shared=shared)
    assert "Copied 2 models" in mover.cli("migrate").stdout
    assert "already has" in mover.cli("migrate", status=2).stderr
    with Server(tmp_path / "elsewhere", shared=shared) as server:
        sign_in(server, directory)
        for line in (directory / "calls.jsonl").read_text("utf-8").splitlines():
            method, path, body, recorded = json.loads(line)
            check(server.http.request(method, path, json=body).json(), still_meant(recorded))
        assert server.train("sizes", "knn", **XOR)["version"] == 2
        assert server.cli("clean").stdout == ""
