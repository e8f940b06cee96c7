"""What ids cost a prediction, and outcomes among ANSWERS kept answers (10,000,000 by default)."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from sklearn.datasets import load_breast_cancer, load_digits

from benchmarks.load import load
from benchmarks.measure import Sample, Table, timed
from bunrui.registry.answers import Answered, AnswerStore
from bunrui.registry.ledger import DAY_US
from bunrui.registry.storage import Storage
from bunrui.services.serving.judging import VersionJudge
from bunrui.services.serving.keeping import FLUSH_SECONDS
from tests.server import Server

ANSWERS = int(os.environ.get("ANSWERS", 10_000_000))
OUTCOMES, DAYS = 100_000, 179
NEW_ID = "<new id>"


def kept(server, name):
    return server.get(f"/models/{name}/performance")["versions"][0]


def rates(server, table, name, row):
    """A second of each in turn, so that a busy machine slows both alike."""
    body, url = {"model": name, "rows": [row]}, f"{server.url}/predict"
    process = psutil.Process(server.process.pid)

    def second(more):
        before = sum(process.cpu_times()[:2])
        (rate,), _ = load(url, body | more, {}, 16, seconds=1, unique=NEW_ID, runs=1)
        time.sleep(2 * FLUSH_SECONDS if more else 0)
        return rate, 1e6 * (sum(process.cpu_times()[:2]) - before) / rate

    pairs = np.array([[second({}), second({"ids": [NEW_ID]})] for _ in range(13)][1:])
    share = Sample(100 * pairs[:, 1, 0] / pairs[:, 0, 0])
    (without, cpu_without), (with_ids, cpu_with_ids) = np.median(pairs, axis=0).tolist()
    table.row(name, without, with_ids, share, cpu_without, cpu_with_ids)
    table.expect(share.median >= 80, f"80% of the rate with ids, on {name}")
    table.expect("bunrui_lost_answers_total{" not in server.http.get("/metrics").text, "none lost")


def id_of(number):
    """Rising, which makes filling quick, and spread out, so that new ids fall among them."""
    return f"{number * (2**63 // ANSWERS):016x}"


def fill(server, name):
    """Through the store itself, which can date the answers. Returns each one's class."""
    random = np.random.default_rng(0)
    shares = random.beta(0.2, 0.2, ANSWERS)
    # Neighbours share a time, and beyond them an id says nothing of its day.
    ages = random.integers(0, DAYS * DAY_US, 10_000)[np.arange(ANSWERS) * 10_000 // ANSWERS]
    answered = Answered(
        [*map(id_of, range(ANSWERS))],
        (time.time_ns() // 1000 - ages).tolist(),
        (shares > 0.5).astype(int),
        np.column_stack([1 - shares, shares]),
    )
    storage = Storage.open(server.data_dir, server.shared.get("BUNRUI_DATABASE_URL"))
    with closing(storage.database):
        AnswerStore(storage.database, VersionJudge).keep(name, 1, 0, answered)
    return (random.random(ANSWERS) < shares).astype(int)


def among_many(server, name, truth):
    table = Table(f"Among {ANSWERS:,} kept answers (s)", "Call", "Seconds")
    picks = np.random.default_rng(1).permutation(ANSWERS)
    matching = Sample()
    for start in range(0, min(3 * OUTCOMES, ANSWERS), OUTCOMES):
        rows = picks[start : start + OUTCOMES]
        body = {"ids": [*map(id_of, rows.tolist())], "labels": truth[rows].tolist()}
        seconds, answer = timed(lambda b=body: server.post(f"/models/{name}/outcomes", **b), 1)
        table.expect(answer.json()["matched"] == len(rows), "every outcome matched")
        matching += seconds
    reading, version = timed(lambda: kept(server, name))
    table.row(f"{OUTCOMES:,} outcomes, from all {DAYS} days", matching)
    table.row("/performance", reading)
    table.expect(version["answers"] == ANSWERS, "every answer counted")
    table.expect(matching.median <= 5, "100,000 outcomes in 5 s")
    table.expect(reading.median <= 1, "/performance in 1 s")
    return table


def run():
    digits, cancer = load_digits(return_X_y=True), load_breast_cancer(return_X_y=True)
    models = {"digits svm": digits, "cancer logistic": cancer, "filled logistic": cancer}
    with tempfile.TemporaryDirectory() as directory, Server(Path(directory)) as server:
        for name, (rows, labels) in models.items():
            server.train(name, name.split()[1], rows=rows.tolist(), labels=labels.tolist())
        columns = (
            "Model",
            "Without ids",
            "With a new id each",
            "Kept (%)",
            "CPU without (µs)",
            "CPU with (µs)",
        )
        table = Table("One-row requests a second", *columns)
        for name in list(models)[:2]:
            rates(server, table, name, models[name][0][0].tolist())
        truth = fill(server, name := "filled logistic")
        among = among_many(server, name, truth)
        full = Table(f"One-row requests a second, among {ANSWERS:,} kept answers", *columns)
        rates(server, full, name, cancer[0][0].tolist())
        yield from (table, among, full)
