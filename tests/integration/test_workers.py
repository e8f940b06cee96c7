from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.server import Server, eventually
from tests.training import XOR


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Three API processes, started at once on one empty directory. Two share a port."""
    directory = tmp_path_factory.mktemp("workers")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        yield list(pool.map(stack.enter_context, [Server(directory, workers=2), Server(directory)]))


def test_a_data_directory_has_one_training_pool(servers):
    assert len(eventually(lambda: [p for s in servers for p in s.training_processes()])) == 1


def test_twenty_trainings_at_once_get_twenty_versions(servers, name):
    with ThreadPoolExecutor(20) as pool:
        models = pool.map(lambda at: servers[at % 2].train(name, "svm", **XOR), range(20))
    assert sorted(model["version"] for model in models) == list(range(1, 21))


def test_no_process_serves_the_old_version_once_a_change_has_answered(servers, name):
    def answers():
        for server in servers * 3:
            with server.client() as http:  # a new connection may reach the other worker
                yield http.post("/predict", json={"model": name, "rows": [[0, 1]]}).json()

    for _ in range(2):
        servers[0].train(name, "svm", **XOR)
    for turn in range(6):
        version = 1 + turn % 2
        servers[turn % 2].http.put(f"/models/{name}/aliases/production", json={"version": version})
        assert {answer["version"] for answer in answers()} == {version}
    servers[1].http.delete(f"/models/{name}?force=true")
    assert {answer["code"] for answer in answers()} == {"model_not_found"}


def test_blas_threads_do_not_multiply(servers, name):
    """OpenBLAS sizes its pool from the environment, once, as it loads."""
    servers[0].train(name, "fisher", **XOR)
    workers = psutil.Process(servers[0].process.pid).children(recursive=True)
    assert len(workers) >= 2
    assert {process.environ().get("OPENBLAS_NUM_THREADS") for process in workers} == {"1"}
