"""No caller holds up the rest. Heavy work is held still by stopping its process."""

import gzip
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from sklearn.datasets import load_digits

from tests.server import Server, eventually, problem

ROWS, LABELS = (part.tolist() for part in load_digits(return_X_y=True))
EVALUATE = "/models/digits/versions/1/evaluate"
MOST_HEAVY, HEAVY_NICENESS = 45, 8
"""More than any pool of threads in a worker."""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {"lane_processes": 1, "max_heavy_requests": MOST_HEAVY, "stall_seconds": 1}
    with Server(tmp_path_factory.mktemp("pressure"), **limits) as it:
        it.train("digits", "svm", rows=ROWS, labels=LABELS)
        yield it
        assert "traceback" not in it.log()


def heavy_process(server):
    assert server.post(EVALUATE, rows=ROWS[:5], labels=LABELS[:5]).status_code == 200
    parent = psutil.Process(server.process.pid)
    children = parent.children(recursive=True)
    (process,) = (one for one in children if one.nice() == parent.nice() + HEAVY_NICENESS)
    return process


@contextmanager
def held_still(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def connection(server, start):
    made = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    made.sendall(start)
    return made


def head(size, path="/predict"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n".encode()


def received(made):
    """Until the server closes it."""
    pieces = []
    with made, suppress(ConnectionResetError):
        while piece := made.recv(1 << 20):
            pieces.append(piece)
    return b"".join(pieces)


def test_a_full_heavy_lane_refuses_more_and_holds_up_nothing_smaller(server):
    server.train("old", "fisher", rows=ROWS[:200], labels=LABELS[:200])
    expected = server.predict("digits", rows=ROWS[:1])["labels"]
    with ThreadPoolExecutor(MOST_HEAVY + 1) as pool:
        with held_still(heavy_process(server)):
            sent = [
                pool.submit(server.post, EVALUATE, rows=ROWS[:5], labels=LABELS[:5])
                for _ in range(MOST_HEAVY + 1)
            ]
            refused = next(as_completed(sent, 60)).result()
            assert problem(refused, 429)["code"] == "server_busy"
            assert int(refused.headers["retry-after"]) > 0
            with connection(server, head(50 << 20)) as large:  # before any of its body
                assert large.recv(12) == b"HTTP/1.1 429"

            assert server.http.delete("/models/old").status_code == 204
            assert server.predict("digits", rows=ROWS[:1])["labels"] == expected
            assert len(server.predict("digits", rows=ROWS[:1000])["labels"]) == 1000
            assert server.predict("digits", rows=ROWS[:1], include=["reasons"])["reasons"]
            assert server.http.get("/health/ready").status_code == 200
        assert sorted(one.result().status_code for one in sent) == [200] * MOST_HEAVY + [429]


@pytest.mark.parametrize(
    "fields",
    [
        {"rows": ROWS * 8},
        {"rows": ROWS[:60], "include": ["explanations"]},
        {"file": gzip.compress((",".join("0" * 64) + "\n").encode() * 200_000)},
    ],
    ids=["large JSON", "explanations", "a small file of many rows"],
)
def test_heavy_work_is_never_done_in_the_worker(server, fields, monkeypatch):
    with held_still(heavy_process(server)), pytest.raises(httpx.ReadTimeout):
        monkeypatch.setattr(server.http, "timeout", 2)
        server.predict("digits", **fields)


def test_every_lane_gives_the_same_answers_and_counts_them(server):
    server.train("counted", "svm", rows=ROWS, labels=LABELS)
    one, batch, heavy = (
        server.predict("counted", rows=rows, include=["probabilities"])
        for rows in (ROWS[:1], ROWS, ROWS * 12)
    )
    assert heavy["labels"] == batch["labels"] * 12
    assert heavy["probabilities"][-len(ROWS)] == pytest.approx(one["probabilities"][0], abs=1e-5)
    assert server.get("/models/counted/drift")["rows"] == 1 + 13 * len(ROWS)


def test_work_stops_when_its_caller_leaves_and_earlier_answers_are_kept(server):
    process, rows = heavy_process(server), ROWS * 8
    server.predict("digits", rows=rows, ids=list(range(len(rows))))
    slow = json.dumps({"model": "digits", "rows": ROWS[:1000], "include": ["explanations"]})
    idle = sum(process.cpu_times()[:2])
    with connection(server, head(len(slow)) + slow.encode()):
        eventually(lambda: sum(process.cpu_times()[:2]) > idle + 0.5)
    eventually(lambda: not process.is_running())
    told = server.post("/models/digits/outcomes", ids=[0, len(rows) - 1], labels=[0, 1])
    assert told.json()["matched"] == 2
    assert heavy_process(server) != process


def test_a_killed_side_process_is_replaced(server):
    (process := heavy_process(server)).kill()
    eventually(lambda: not process.is_running())
    assert heavy_process(server) != process


def test_stalled_callers_are_dropped(server):
    answered = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
    starts = [b"", head(10)[:30], head(10) + b"{", head(5 << 20) + b" " * (3 << 20)]
    stalled = [connection(server, start) for start in starts]
    again = connection(server, answered)
    assert again.recv(12) == b"HTTP/1.1 200"
    again.sendall(answered[:20])
    assert [received(made) for made in stalled] == [b""] * len(starts)
    assert received(again).endswith(b'{"live":true}')


def test_a_caller_who_does_not_read_is_dropped(server):
    body = json.dumps(
        {"model": "digits", "rows": ROWS * 25, "include": ["scores", "probabilities"]}
    )
    made, worker = connection(server, head(len(body)) + body.encode()), server.process.pid
    assert made.recv(12) == b"HTTP/1.1 200"
    port = made.getsockname()[1]
    eventually(lambda: all(port not in c.raddr for c in psutil.Process(worker).net_connections()))
    assert not received(made).endswith(b"}")


def test_slow_uploads_and_long_waits_are_not_stalls(server):
    body = json.dumps({"model": "digits", "rows": ROWS[:300]}).encode()

    def slowly():
        for start in range(0, len(body), 3000):
            time.sleep(0.1)
            yield body[start : start + 3000]

    assert len(server.http.post("/predict", content=slowly()).json()["labels"]) == 300
    with ThreadPoolExecutor(1) as pool:
        with held_still(heavy_process(server)):
            waiting = pool.submit(server.post, EVALUATE, rows=ROWS[:5], labels=LABELS[:5])
            time.sleep(2.5)
        assert waiting.result().status_code == 200


def test_an_endless_head_is_refused(server):
    made = connection(server, head(0)[:-2] + b"X-Long: ")
    with pytest.raises(ConnectionError), made:
        for _ in range(100):
            made.sendall(b"a" * (1 << 20))


def test_a_job_outlives_the_caller_who_waited_for_it(server):
    fields = {"name": "waited", "algorithm": "fisher", "rows": ROWS[:60], "labels": LABELS[:60]}
    body = json.dumps(fields).encode()
    with held_still(server.training_processes()[0]):
        with connection(server, head(len(body), "/train") + body):
            job = eventually(lambda: server.get("/jobs", status="running")["items"])[0]
        eventually(lambda: 'route="/train",status="400"' in server.http.get("/metrics").text)
    assert server.job_in(job["id"], "succeeded")


def test_side_processes_start_where_no_socket_fits_the_temporary_directory(tmp_path, monkeypatch):
    (long := tmp_path / ("t" * 120)).mkdir()
    monkeypatch.setenv("TMPDIR", str(long))
    with Server(tmp_path / "models") as server:
        server.train("digits", "fisher", rows=ROWS[:200], labels=LABELS[:200])
        assert server.post(EVALUATE, rows=ROWS[:5], labels=LABELS[:5]).status_code == 200
