"""Predictions from digits, standard scaling and an RBF SVM. Servers get one core, wrk another."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import joblib
import psutil
from sklearn.datasets import load_digits, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.load import load, pinned
from benchmarks.measure import Sample, Table, timed
from benchmarks.peer_servers import PEERS, QUIET, Contestant
from tests.public_data import public
from tests.server import Server, eventually, free_port

KEY = {"Authorization": "Bearer benchmark"}
ROWS, LABELS = (part.tolist() for part in load_digits(return_X_y=True))


def bunrui(directory, model_file, port):
    with Server(directory) as server:
        server.train("digits", "svm", rows=ROWS, labels=LABELS)
    environment = {"BUNRUI_API_KEY": "benchmark", "BUNRUI_DATA_DIR": str(directory)}
    command = [sys.executable, "-m", "bunrui", "serve", "--port", port]
    return Contestant(
        command,
        environment,
        "/predict",
        lambda rows: {"model": "digits", "rows": rows},
        lambda a: a["labels"],
    )


@contextmanager
def running(contestant):
    process = subprocess.Popen(
        pinned(0, *contestant.command),
        env=os.environ | QUIET | contestant.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield psutil.Process(process.pid)
    finally:
        for started in [*psutil.Process(process.pid).children(recursive=True), process]:
            with suppress(psutil.Error):
                started.send_signal(signal.SIGKILL)
        process.wait()


def measure(contestant, port):
    url = f"http://127.0.0.1:{port}{contestant.path}"
    with httpx.Client(headers=KEY, trust_env=False, timeout=60) as http:

        def labels(rows):
            with suppress(httpx.HTTPError):
                return contestant.labels(
                    http.post(url, json=contestant.body(rows)).raise_for_status().json()
                )

        started = time.perf_counter()
        with running(contestant) as process:
            eventually(lambda: labels(ROWS[:1]), 120)
            start, answers = time.perf_counter() - started, labels(ROWS)
            time.sleep(8)  # for whatever else a server loads after its first answer
            one, many = (
                load(url, contestant.body(ROWS[:n]), KEY, c)[0] for n, c in [(1, 16), (1000, 2)]
            )
            family = [process, *process.children(recursive=True)]
            serving = (
                p
                for p in family
                if any(c.laddr and c.laddr.port == port for c in p.net_connections("tcp"))
            )
            memory = max(p.memory_info().rss for p in serving) / 2**20
            total = sum(p.memory_info().rss for p in family) / 2**20
    return answers, (one, many, start, memory, total)


def beside_peers(root):
    model_file = str(root / "digits.joblib")
    model = make_pipeline(StandardScaler(), SVC()).fit(ROWS, LABELS)
    joblib.dump(model, model_file)
    columns = (
        "1 row (req/s)",
        "1,000 rows (req/s)",
        "Start (s)",
        "Serving process (MB)",
        "All processes (MB)",
    )
    table, results = Table("Serving", "Server", *columns), {}
    for name, prepare in {"Bunrui": bunrui, **PEERS}.items():
        port, directory = free_port(), Path(tempfile.mkdtemp(dir=root))
        answers, results[name] = measure(prepare(directory, model_file, port), port)
        table.row(name, *results[name])
        table.expect(answers == model.predict(ROWS).tolist(), f"the same labels from {name}")
    ours = results.pop("Bunrui")
    ratios = [ours[at].median / max(peer[at].median for peer in results.values()) for at in (0, 1)]
    table.row("× the fastest peer", *ratios, "", "", "")
    for ratio, size in zip(ratios, ("1 row", "1,000 rows"), strict=True):
        table.expect(ratio >= 4, f"4 × the fastest peer on {size}")
    table.expect(ours[2] < results["MLServer"][2], "a quicker start than MLServer")
    table.expect(ours[3] < results["MLServer"][3], "less memory than MLServer")
    return table


def around_training(root):
    table = Table("Around a training (ms)", "Measure", "Value")
    rows, labels = (part.tolist() for part in load_iris(return_X_y=True))
    with Server(root / "models", api_key="benchmark") as server:
        time.sleep(3)

        def train():
            return server.train("iris", "svm", rows=rows, labels=labels)["fit"]["seconds"]

        first, (later, fit) = timed(train, 1)[0], timed(train, 15)
        overhead = 1000 * (later.median - 6 * fit)
        table.row("The first /train on iris after a start", 1000 * first[0])
        table.row("Later ones", Sample(1000 * seconds for seconds in later))
        table.row("Of which beyond the six fits", overhead)
        table.expect(overhead < 100 and first[0] < later.median + 0.2, "no pause, and under 100 ms")

        server.train("digits", "svm", rows=ROWS, labels=LABELS)
        request = f"{server.url}/predict", {"model": "digits", "rows": ROWS[:1]}, KEY, 16
        idle = load(*request)[1]
        job = server.post(
            "/train", name="a9a", algorithm="svm", file=public("libsvm/a9a"), validation=100, wait=0
        ).json()["id"]
        eventually(lambda: server.job(job)["stage"] == "validating")
        busy = load(*request)[1]
        table.expect(server.job(job)["status"] == "running", "a training that outlasts the load")
        table.row("One-row p99, idle", idle)
        table.row("One-row p99, while training", busy)
        table.expect(busy.median <= 3 * idle.median, "p99 within 3 × its idle value")
    return table


def run():
    with tempfile.TemporaryDirectory() as directory:
        yield beside_peers(Path(directory))
        yield around_training(Path(directory))
