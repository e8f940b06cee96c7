"""One-row predictions on one worker, while every kind of heavy caller is at it."""

import json
import multiprocessing
import socket
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import numpy as np
from sklearn.datasets import load_digits

from benchmarks.measure import Table, timed
from tests.server import Server

SECONDS, STALLED, CALLERS, RATE = 75, 500, 8, 25
"""Each of the callers sends `RATE` single rows a second."""
ROWS, LABELS = load_digits(return_X_y=True)
WORDS = [
    "refund",
    "late",
    "broken",
    "invoice",
    "thanks",
    "quick",
    "parcel",
    "never",
    "arrived",
    "great",
    "price",
    "again",
]


def texts(number, seed):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, 12)) + f" order{at}" for at in range(number)]


def csv(*columns):
    return "\n".join(",".join(map(str, row)) for row in zip(*columns, strict=True)).encode()


SMALL = {
    "digits": {"model": "digits", "rows": [ROWS[0].tolist()]},
    "reviews": {"model": "reviews", "rows": [{"review": texts(1, 1)[0]}]},
}


def single_rows(url, start):
    """Times run from when a request was due, so a stall counts against all that it delays."""

    def caller(number):
        kind, found = [*SMALL, "digits", "health"][number % 4], []
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
            for due in start + (np.arange(SECONDS * RATE) + number / CALLERS) / RATE:
                time.sleep(max(due - time.time(), 0))
                status = 0
                with suppress(httpx.TransportError):
                    status = (
                        http.post("/predict", json=SMALL[kind])
                        if kind in SMALL
                        else http.get("/health/ready?only=predict")
                    ).status_code
                found.append((kind, status, 1000 * (time.time() - due)))
        return found

    with ThreadPoolExecutor(CALLERS) as pool:
        return [one for found in pool.map(caller, range(CALLERS)) for one in found]


def heavy_callers():
    """Each is a number of callers, and what they send again and again."""
    rows, labels = np.tile(ROWS.astype(int), (100, 1)), np.tile(LABELS, 100)
    labelled, reviews = csv(*rows.T, labels), b"review\n" + csv(texts(200_000, 2))
    document = json.dumps({"model": "digits", "rows": (rows[:120_000] / 1.0).tolist()}).encode()
    matrix = json.dumps({"model": "digits", "rows": ROWS[:1000].tolist()}).encode()
    noisy = csv(*np.round(rows[:30_000] + np.random.default_rng(0).normal(0, 4, (30_000, 64))).T)
    json_type, names = {"Content-Type": "application/json"}, count()

    def delete(http):
        name = f"old{next(names) % 200}"
        time.sleep(0.5)
        return http.delete(f"/models/{name}")

    def train(http):
        form = {"name": "new", "wait": "120", "labels": json.dumps(labels[:30_000].tolist())}
        return http.post("/train", data=form, files={"file": noisy})

    evaluate = "/models/digits/versions/1/evaluate"
    return {
        f"Evaluations of {len(rows):,} rows": (
            6,
            lambda http: http.post(evaluate, data={"target": "-1"}, files={"file": labelled}),
        ),
        "Batches of 200,000 texts": (
            2,
            lambda http: http.post("/predict", data={"model": "reviews"}, files={"file": reviews}),
        ),
        f"JSON bodies of {len(document) / 2**20:.0f} MB": (
            2,
            lambda http: http.post("/predict", content=document, headers=json_type),
        ),
        "Matrices of 1,000 rows": (
            4,
            lambda http: http.post("/predict", content=matrix, headers=json_type),
        ),
        "Trainings of `auto`": (1, train),
        "Deletions": (1, delete),
    }


def stall(port):
    """Silent, stopped in the head, and stopped in the body."""
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\n"
    starts = [b"", head, head + b"Content-Length: 50000000\r\n\r\n" + b" " * 100_000]
    connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(STALLED)]
    for at, connection in enumerate(connections):
        connection.sendall(starts[at % len(starts)])
    return connections


def is_dropped(connection):
    with connection:
        connection.setblocking(False)
        try:
            return connection.recv(1) == b""
        except OSError as error:
            return isinstance(error, ConnectionResetError)


def prepare(server):
    server.train("digits", "svm", rows=ROWS.tolist(), labels=LABELS.tolist())
    reviews = texts(2000, 0)
    labels = ["refund" in text for text in reviews]
    server.train("reviews", "logistic", rows=[{"review": t} for t in reviews], labels=labels)
    for at in range(200):
        server.train(f"old{at}", "fisher", rows=[[0], [1], [4], [5]], labels=[*"aabb"])


def run():
    heavy, spawn = heavy_callers(), multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as directory,
        Server(Path(directory)) as server,
        ProcessPoolExecutor(1, spawn) as apart,
        ThreadPoolExecutor(sum(number for number, _ in heavy.values())) as pool,
    ):
        prepare(server)
        loads = {kind: timed(partial(server.predict, **body), 1)[0] for kind, body in SMALL.items()}
        apart.submit(texts, 0, 0).result()  # it has imported this module
        start = time.time() + 1

        def repeat(send):
            statuses = Counter()
            with server.client() as http:
                time.sleep(1)
                while time.time() < start + SECONDS:
                    statuses[send(http).status_code] += 1
            return statuses

        small = apart.submit(single_rows, server.url, start)
        sent = {k: [pool.submit(repeat, send) for _ in range(n)] for k, (n, send) in heavy.items()}
        time.sleep(1)
        stalled, found = stall(server.port), small.result()
        dropped = sum(map(is_dropped, stalled))
        beside = Table("Heavy callers", "Work", "Callers", "Answered", "Failed")
        for kind, callers in sent.items():
            statuses = sum((caller.result() for caller in callers), Counter())
            failed = sum(number for status, number in statuses.items() if status >= 400)
            beside.row(kind, len(callers), statuses.total() - failed, failed)
            beside.expect(statuses and not failed, f"{kind} all answered")
        beside.row("Stalled connections, of which dropped", STALLED, dropped, STALLED - dropped)
        beside.expect(dropped == STALLED, "stalled connections dropped")
    table = Table("Small requests", "Request", "Sent", "Failed", "Median (ms)", "p99", "Slowest")
    for kind in ("digits", "reviews", "health"):
        statuses, times = np.array([one[1:] for one in found if one[0] == kind]).T
        median, p99, most = np.percentile(times, [50, 99, 100]).tolist()
        table.row(kind, f"{len(times):,}", failed := int(sum(statuses != 200)), median, p99, most)
        table.expect(not failed and p99 < 100, f"{kind}: none failed, and p99 under 100 ms")
    for kind, (seconds,) in loads.items():
        table.row(f"The request before, which loads {kind}", 1, 0, 1000 * seconds, "", "")
    return [beside, table]
