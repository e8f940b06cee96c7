"""Ten minutes of mixed load with swaps, and 1,000 models in one process."""

import re
import statistics
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import httpx
import psutil
from sklearn.datasets import load_digits

from benchmarks.measure import Table
from tests.server import Server

SECONDS, CACHE_MB, MODELS = 600, 128, 1000
ROWS, LABELS = (part.tolist() for part in load_digits(return_X_y=True))
CSV = "\n".join(",".join(map(str, row)) for row in ROWS[:200]).encode()


def megabytes(process):
    return process.memory_info().rss / 2**20


def release(http, turn):
    """Trains, tries as a canary, promotes, rolls back, promotes again and deletes the oldest."""
    rows = slice(turn % 50 * 20, turn % 50 * 20 + 600)
    body = {"name": "digits", "rows": ROWS[rows], "labels": LABELS[rows]}
    job = http.post("/train", json=body | {"algorithm": ["svm", "knn", "fisher"][turn % 3]})
    yield job
    new, alias = job.json()["model"]["version"], "/models/digits/aliases/production"
    yield http.put(alias, json={"version": new - 1, "canary": {"version": new, "share": 0.3}})
    time.sleep(1)
    yield http.put(alias, json={"version": new})
    yield http.post(f"{alias}/rollback")
    yield http.put(alias, json={"version": new})
    yield http.delete(f"/models/digits/versions/{new - 1}")


def predict(size, *include):
    def call(http, turn):
        rows = ROWS[turn % 700 : turn % 700 + size]
        yield http.post("/predict", json={"model": "digits", "rows": rows, "include": include})

    return call


def others(http, _):
    yield http.post(
        "/predict", data={"model": "digits"}, files={"file": CSV}, headers={"Accept": "text/csv"}
    )
    for path in ("/models", "/models/digits/drift", "/metrics", "/health/ready"):
        yield http.get(path)


CALLERS = {
    "One row": predict(1),
    "1,000 rows with probabilities": predict(1000, "probabilities"),
    "Novelty and explanations": predict(2, "novelty", "explanations"),
    "Files, lists and probes": others,
    "Trainings, swaps and deletions": release,
}


def mixed_load(directory):
    table, done = Table("Ten minutes of mixed load", "Measure", "Value"), threading.Event()

    def keep_calling(caller):
        outcomes = Counter()
        with server.client() as http:
            for turn in count():
                try:
                    outcomes.update(response.is_success for response in caller(http, turn))
                except httpx.TransportError:
                    outcomes[False] += 1
                if done.is_set():
                    break
        return outcomes

    with Server(directory, api_key="benchmark") as server, ThreadPoolExecutor(8) as pool:
        server.train("digits", "svm", rows=ROWS, labels=LABELS, promote="always")
        processes = {
            "Serving": psutil.Process(server.process.pid),
            "Training": server.training_processes()[0],
        }
        results, samples = pool.map(keep_calling, CALLERS.values()), []
        while len(samples) < SECONDS:
            time.sleep(1)
            samples.append([megabytes(process) for process in processes.values()])
        done.set()
        results = list(results)
    for name, outcomes in zip(CALLERS, results, strict=True):
        table.row(f"{name}: requests", f"{outcomes[True]:,}")
    table.row("Failed requests", failed := sum(outcomes[False] for outcomes in results))
    table.expect(failed == 0, "no failed request")
    for name, series in zip(processes, zip(*samples, strict=True), strict=True):
        fifths = [statistics.median(series[at * SECONDS // 5 :][: SECONDS // 5]) for at in range(5)]
        table.row(f"{name} process, by two minutes (MB)", ", ".join(f"{mb:.0f}" for mb in fifths))
        table.expect(fifths[-1] < 1.05 * fifths[1], f"flat memory in the {name.lower()} process")
    return table


def many_models(directory):
    table = Table(f"{MODELS:,} models, with a cache of {CACHE_MB} MB", "Measure", "Value")
    with Server(directory, model_cache_mb=CACHE_MB) as server:
        for at in range(MODELS):
            rows, labels = ROWS[at : at + 300], [f"{at}/{label}" for label in LABELS[at : at + 300]]
            server.train(f"m{at}", "svm", rows=rows, labels=labels, validation="none")
    with Server(directory, model_cache_mb=CACHE_MB) as server:
        process, times, right = psutil.Process(server.process.pid), [], 0
        bare = megabytes(process)
        server.predict("m0", rows=ROWS[:1])
        peak = empty = megabytes(process)
        for at in list(range(MODELS)) * 3:
            started = time.perf_counter()
            (label,) = server.predict(f"m{at}", rows=[ROWS[at]])["labels"]
            times.append(time.perf_counter() - started)
            right, peak = right + label.startswith(f"{at}/"), max(peak, megabytes(process))
        held = dict(
            re.findall(r"^bunrui_loaded_(\w+) (\S+)", server.http.get("/metrics").text, re.M)
        )
    stored = sum(path.stat().st_size for path in directory.glob("artifacts/*")) / 2**20
    table.row("Artifacts (MB)", stored)
    table.row("Answers from the right model", f"{right:,} of {len(times):,}")
    table.row("Models in memory at the end", float(held["models"]))
    table.row("Their counted size (MB)", counted := float(held["bytes"]) / 2**20)
    table.row("The process's growth with the first, which loads Numba (MB)", empty - bare)
    table.row("Its growth from there, at its peak (MB)", peak - empty)
    table.row("A request that loads its model (ms)", 1000 * statistics.median(times))
    table.expect(right == len(times), "every model answers")
    table.expect(counted <= CACHE_MB < stored, "a bound that binds, and is kept")
    table.expect(peak - empty < 1.25 * CACHE_MB, "growth within a quarter of the bound")
    return table


def run():
    with tempfile.TemporaryDirectory() as directory:
        yield many_models(Path(directory, "many"))
        yield mixed_load(Path(directory, "mixed"))
