"""Kills the whole server at random moments. KILLS says how often; the default is 200."""

import os
import random
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx

from bunrui.registry import orphans
from bunrui.registry.storage import REGISTRY_FILE, Storage
from tests.server import Server, eventually

KILLS, LANES = int(os.environ.get("KILLS", 200)), 2
LASTS = {"train": 0.15, "queue": 0.03, "move": 0.015, "delete": 0.015}
"""Seconds, generously."""


def table(tag):
    """Its labels say which request made the version."""
    rows = [[at, at % 7] for at in range(60)]
    return {"rows": rows, "labels": [f"{tag}-{at >= 30}" for at in range(60)]}


class Ledger:
    """What one caller has been told, and what it had asked when the line went dead."""

    def __init__(self, server, name, seed):
        self.server, self.name, self.random = server, name, random.Random(seed)
        self.versions, self.deleted, self.jobs = {}, set(), {}
        self.alias, self.unsure_alias, self.unsure_deletion = None, None, None
        self.sent, self.doing, self.done = 0, None, Counter()
        self.begun = {action: threading.Event() for action in LASTS}

    def work(self):
        with suppress(httpx.TransportError), self.server.client() as self.http:
            while True:
                spare = sorted(self.versions.keys() - {self.alias})
                actions = [self.train, self.queue] * (len(spare) < 6) + [
                    self.move,
                    self.delete,
                ] * bool(spare)
                action = self.random.choice(actions)
                self.doing = action.__name__
                self.begun[self.doing].set()
                action(spare)
                self.done[self.doing] += 1

    def train(self, _, wait=60):
        self.sent += 1
        algorithm = self.random.choice(["svm", "fisher", "nearest_prototype"])
        body = {"name": self.name, "algorithm": algorithm, "wait": wait, **table(self.sent)}
        job = self.http.post("/train", json=body).raise_for_status().json()
        self.jobs[job["id"]] = self.sent
        if job["model"]:
            self.versions[job["model"]["version"]] = self.sent

    def queue(self, spare):
        self.train(spare, wait=0)

    def move(self, spare):
        self.unsure_alias = version = self.random.choice(spare)
        path = f"/models/{self.name}/aliases/production"
        self.http.put(path, json={"version": version}).raise_for_status()
        self.alias, self.unsure_alias = version, None

    def delete(self, spare):
        self.unsure_deletion = version = self.random.choice(spare)
        self.http.delete(f"/models/{self.name}/versions/{version}").raise_for_status()
        del self.versions[version]
        self.deleted.add(version)
        self.unsure_deletion = None

    def check(self):
        response = self.server.http.get(f"/models/{self.name}/versions?limit=1000")
        items = [] if response.status_code == 404 else response.raise_for_status().json()["items"]
        listed = {}
        for version in (item["version"] for item in items):
            low, high = self.server.predict(self.name, version=version, rows=[[0, 0], [59, 3]])[
                "labels"
            ]
            listed[version] = int(low.partition("-")[0])
            assert (low, high) == (f"{listed[version]}-False", f"{listed[version]}-True")
        if self.unsure_deletion is not None and self.unsure_deletion not in listed:
            del self.versions[self.unsure_deletion]
            self.deleted.add(self.unsure_deletion)
        assert self.versions.items() <= listed.items(), "an acknowledged version is lost"
        assert not self.deleted & listed.keys(), "a deleted version is back"
        aliased = next((item["version"] for item in items if item["aliases"]), None)
        assert aliased in (self.alias, self.unsure_alias or self.alias)
        self.versions, self.alias = listed, aliased
        self.unsure_alias = self.unsure_deletion = None


def lane(directory, kills, seed):
    server, moments = Server(directory, shared={}, max_queued_jobs=1000), random.Random(seed)
    ledgers, interrupted = [Ledger(server, name, f"{seed}{name}") for name in "ab"], Counter()
    for _ in range(kills):
        with server:
            for ledger in ledgers:
                ledger.check()
            server.get("/algorithms")  # or most kills would fall in its slow imports
            with ThreadPoolExecutor(2) as pool:
                callers = [pool.submit(ledger.work) for ledger in ledgers]
                time.sleep(moments.uniform(0, 0.5))
                # Left to chance alone, nearly every kill would fall in a training.
                begun = ledgers[0].begun[action := moments.choice(list(LASTS))]
                begun.clear()
                begun.wait(3)
                time.sleep(moments.uniform(0, LASTS[action]))
                server.kill()
            for caller in callers:
                caller.result()
            interrupted.update(ledger.doing for ledger in ledgers)
    with server:
        eventually(
            lambda: (
                not any(
                    server.get("/jobs", status=s)["items"] for s in ("running", "queued", "running")
                )
            )
        )
        for ledger in ledgers:
            ledger.check()
            for job in map(server.job, ledger.jobs):
                assert job["status"] == "succeeded" or (job["error"]["code"], job["retries"]) == (
                    "interrupted",
                    1,
                )
    check_storage(directory)
    return interrupted, sum((ledger.done for ledger in ledgers), Counter())


def check_storage(directory):
    with closing(sqlite3.connect(directory / REGISTRY_FILE)) as registry:
        assert registry.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        made = "SELECT details ->> 'job' FROM audit WHERE action = 'version.create'"
        succeeded = "SELECT id FROM jobs WHERE status = 'succeeded'"
        assert sorted(registry.execute(made)) == sorted(registry.execute(succeeded))  # each once
        stored = {key for (key,) in registry.execute("SELECT artifact FROM versions")}
    storage = Storage.open(directory)
    orphans.sweep(storage, grace=0)
    assert storage.files.artifacts.written_at().keys() == stored
    assert not storage.files.inputs.written_at()


def test_nothing_acknowledged_is_lost_and_nothing_half_written_is_listed(tmp_path):
    with ThreadPoolExecutor(LANES) as pool:
        lanes = [pool.submit(lane, tmp_path / str(at), KILLS // LANES, at) for at in range(LANES)]
    interrupted, done = (
        sum(of, Counter()) for of in zip(*(one.result() for one in lanes), strict=True)
    )
    print(f"{KILLS} kills cut short {dict(interrupted)}; acknowledged {dict(done)}")
    assert done.keys() == {"train", "queue", "move", "delete"}
