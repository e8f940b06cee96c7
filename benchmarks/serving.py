"""Predictions from digits, by an RBF SVM and by boosted trees. Servers get one core, wrk another.

Its parts are the models, the peers and `training`: `scripts/bench serving:svm,mlserver,granian`.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import joblib
import psutil
from sklearn.datasets import load_iris

from benchmarks.load import load, pinned
from benchmarks.measure import Sample, Table, as_if_installed, chosen, timed
from benchmarks.peer_servers import PEERS, QUIET, Contestant
from benchmarks.served_models import LABELS, MODELS, ROWS, unseen_rows
from benchmarks.wire_forms import binary_tensors, in_json
from tests.public_data import public
from tests.server import Server, eventually, free_port

KEY = {"Authorization": "Bearer benchmark"}
ROUNDS = 5


class Result(NamedTuple):
    one: Sample
    many: Sample
    binary: Sample | None
    start: float
    memory: float
    total: float


def bunrui(data_dir, port):
    environment = {"BUNRUI_API_KEY": "benchmark", "BUNRUI_DATA_DIR": str(data_dir)}
    command = [sys.executable, "-m", "bunrui", "serve", "--port", port]
    form = in_json(
        "/predict", lambda rows: {"model": "digits", "rows": rows}, lambda a: a["labels"]
    )
    return Contestant(command, environment, form, binary_tensors("digits"))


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


def _family(process):
    return [process, *process.children(recursive=True)]


def _is_idle(process):
    """Whether it has loaded whatever else it loads after its first answer."""
    with suppress(psutil.NoSuchProcess):
        before = sum(sum(p.cpu_times()[:2]) for p in _family(process))
        time.sleep(1)
        return sum(sum(p.cpu_times()[:2]) for p in _family(process)) - before < 0.1


class Started:
    """A server that has answered, and given the expected labels in each form or not."""

    def __init__(self, stack, contestant, port, expected):
        self.port, self.origin = port, f"http://127.0.0.1:{port}"
        self.http = stack.enter_context(
            httpx.Client(base_url=self.origin, headers=KEY, trust_env=False, timeout=60)
        )
        json, binary, began = contestant.json, contestant.binary, time.perf_counter()
        self.process = stack.enter_context(running(contestant))
        eventually(lambda: self._labels(json, ROWS[:1]))
        self.start = time.perf_counter() - began
        time.sleep(1)
        forms = filter(None, (json, binary))
        self.agrees = all(self._labels(form, ROWS[:1000]) == expected for form in forms)
        self.loads = [(json, 1, 16), (json, 1000, 2), (binary, 1000, 2)]
        self.rates = [form and Sample() for form, _, _ in self.loads]
        eventually(lambda: _is_idle(self.process))

    def _labels(self, form, rows):
        assert self.process.status() != psutil.STATUS_ZOMBIE, "it exited"
        content, headers = form.request(rows)
        with suppress(httpx.HTTPError):
            response = self.http.post(form.path, content=content, headers=headers)
            assert response.status_code != 500, response.text
            return form.labels(response.raise_for_status())

    def take_turn(self, kind):
        form, rows, connections = self.loads[kind]
        if form is not None:
            content, headers = form.request(ROWS[:rows])
            asked = self.origin + form.path, content, KEY | headers, connections
            self.rates[kind] += load(*asked, seconds=2, runs=1)[0]
            time.sleep(0.3)  # for the requests that wrk left behind

    def result(self):
        megabytes = {p: p.memory_info().rss / 2**20 for p in _family(self.process)}
        listening = [
            size
            for process, size in megabytes.items()
            if any(made.laddr.port == self.port for made in process.net_connections("tcp"))
        ]
        return Result(*self.rates, self.start, max(listening), sum(megabytes.values()))


def in_turns(servers):
    """A shared machine's speed drifts, so that only figures taken close together compare."""
    for kind in range(3):
        time.sleep(1)  # ours sends matrices to a side process while single rows are about
        for _ in range(ROUNDS):
            for server in servers.values():
                server.take_turn(kind)
    return {name: server.result() for name, server in servers.items()}


def beside_peers(root, kind, peers):
    model, model_file, data_dir = MODELS[kind], str(root / f"{kind}.joblib"), root / kind
    estimator = model.estimator.fit(model.rows, model.labels)
    joblib.dump(estimator, model_file)
    expected, unseen = estimator.predict(ROWS[:1000]).tolist(), unseen_rows()
    rates = "1 row (req/s)", "1,000 rows, JSON (req/s)", "1,000 rows, binary (req/s)"
    costs = "Start (s)", "Serving process (MB)", "All processes (MB)"
    table = Table(f"Serving {model.title}", "Server", *rates, *costs)
    with Server(data_dir) as server:
        server.train("digits", rows=model.rows, labels=model.labels, **model.fields)
        ours = server.predict("digits", rows=unseen)["labels"]
    if kind == "trees":  # between classes, our SVM goes by the worst duel and theirs by votes
        table.expect(ours == estimator.predict(unseen).tolist(), "the same trees as the peers'")

    with ExitStack() as stack:
        servers = {"Bunrui": Started(stack, bunrui(data_dir, port := free_port()), port, expected)}
        for name, prepare, _ in (entry for entry in peers if kind in entry.models):
            port, directory = free_port(), Path(tempfile.mkdtemp(dir=root))
            try:
                servers[name] = Started(stack, prepare(directory, model_file, port), port, expected)
            except (subprocess.CalledProcessError, AssertionError) as error:
                table.expect(False, f"{name} did not run: {error}")
        results = in_turns(servers)
    for name, result in results.items():
        table.row(name, *("" if cell is None else cell for cell in result))
        table.expect(servers[name].agrees, f"the same labels from {name}")
    if len(results) > 1:
        compare(table, kind, results.pop("Bunrui"), results)
    return table


def compare(table, kind, ours, peers):
    one, many = (max(peer[at].median for peer in peers.values()) for at in (0, 1))
    in_any_form = max((peer.binary or peer.many).median for peer in peers.values())
    ratios = ours.one.median / one, ours.many.median / many, ours.binary.median / in_any_form
    table.row("× the fastest peer", *ratios, "", "", "")
    table.row("× the fastest peer's JSON", "", "", ours.binary.median / many, "", "", "")
    table.expect(ratios[0] > 1, "ahead of every peer on 1 row")
    table.expect(ratios[1] >= 6, "6 × the fastest peer on 1,000 rows in JSON")
    table.expect(ours.binary.median >= 15 * many, "in binary, 15 × the fastest peer's JSON")
    table.expect(ratios[2] >= 15, "in binary, 15 × the fastest peer in any form")
    if mlserver := peers.get("MLServer"):
        ratios = [ours[at].median / mlserver[at].median for at in (0, 1)]
        table.row("× MLServer", *ratios, ours.binary.median / mlserver.many.median, "", "", "")
        table.expect(kind != "svm" or ratios[0] >= 8, "8 × MLServer on 1 row")
        table.expect(ours.start < mlserver.start, "a quicker start than MLServer")
        table.expect(ours.memory < mlserver.memory, "less memory than MLServer")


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


def run(*parts):
    models, peers, _ = chosen(parts, MODELS, PEERS, ["training"])
    entries = [entry for name in peers for entry in PEERS[name]]
    as_if_installed()
    with tempfile.TemporaryDirectory() as directory:
        for kind in [] if parts == ("training",) else models:
            yield beside_peers(Path(directory), kind, entries)
        if "training" in parts or not parts:
            yield around_training(Path(directory))
