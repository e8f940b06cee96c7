"""Dask's workers outlive their scheduler, and hold nothing up when they are paused."""

import signal
import subprocess

import psutil
import pytest

from bunrui.errors import UnavailableError
from bunrui.fitting import dask_executor
from bunrui.fitting.dask_executor import DaskExecutor
from tests.cluster import fits, parts
from tests.public_data import ROOT
from tests.server import eventually


@pytest.fixture(scope="module")
def nodes():
    with parts.scratch() as directory:
        (scheduler, worker), settings = parts.dask(directory, workers=1)
        inherited = worker.options["env"].get("PYTHONPATH", ROOT)
        worker.options["env"]["PYTHONPATH"] = f"{inherited}:{ROOT}"
        tls = {
            "tls_ca_file": settings["BUNRUI_DASK_TLS_CA"],
            "tls_client_cert": settings["BUNRUI_DASK_TLS_CERT"],
            "tls_client_key": settings["BUNRUI_DASK_TLS_KEY"],
        }
        executor = DaskExecutor(settings["BUNRUI_DASK_ADDRESS"], tls)
        with parts.running(worker, scheduler):
            yield scheduler, worker, executor
            executor._client.close(1)


@pytest.fixture
def executor(nodes):
    eventually(nodes[2].is_able, 120)
    return nodes[2]


def process_ids(executor, *seconds_paused):
    return executor.map(fits.process_id, None, seconds_paused, lambda: lambda _: None)


def test_a_paused_worker_finishes_its_fit_and_then_restarts_for_the_next(executor, monkeypatch):
    monkeypatch.setattr(dask_executor, "_PATIENCE_WITHOUT_WORKERS", 1.5)
    (paused,) = process_ids(executor, 4)
    assert not executor.is_able()
    with pytest.raises(UnavailableError):
        process_ids(executor, 0)
    monkeypatch.setattr(dask_executor, "_PATIENCE_WITHOUT_WORKERS", 120)
    assert paused not in process_ids(executor, 0, 0)


def test_a_worker_rejoins_a_scheduler_that_restarted(nodes, executor):
    scheduler, worker, _ = nodes
    scheduler.kill()
    eventually(lambda: "rejoining" in worker.log.read_text())
    scheduler.launch()
    eventually(executor.is_able, 120)
    executor.forget()
    family = psutil.Process(worker.process.pid).children(recursive=True)
    assert process_ids(executor, 0)[0] in [process.pid for process in family]


def test_a_bad_option_ends_the_worker(nodes):
    worker = nodes[1]
    ended = subprocess.run([*worker.command, "--nthreads=x"], capture_output=True, **worker.options)
    assert ended.returncode == 2
    assert b"--nthreads" in ended.stderr


def test_a_worker_that_is_asked_to_stop_exits_with_0(nodes, executor):
    process = nodes[1].process
    (child,) = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0
    assert not child.is_running()
    eventually(lambda: not executor.is_able())
