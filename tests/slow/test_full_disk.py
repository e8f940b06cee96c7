"""A disk that really fills. FILLS says how often during each kind of write; the default is 2."""

import hashlib
import os
import random
import shutil
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress

import pytest

from bunrui.errors import StorageError, WriteError
from bunrui.registry import orphans
from bunrui.registry.copying import back_up
from bunrui.registry.disk import RESERVE_BYTES
from bunrui.registry.keys import Keys
from bunrui.registry.references import referenced
from bunrui.registry.storage import REGISTRY_FILE, Storage
from bunrui.services.serving import keeping, traffic
from tests.disks import small_disk
from tests.integration.test_outcomes import customers, live, train
from tests.server import Server, embedded_only, eventually, problem
from tests.training import XOR

pytestmark = embedded_only
FILLS = int(os.environ.get("FILLS", 2))
ROWS, LABELS = customers(300, 0)
TABLE = {"rows": ROWS, "labels": LABELS}


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk", 32 + FILLS // 2) as it:
        yield it


def why_not_ready(server):
    return server.http.get("/health/ready").json().get("detail", "")


def test_a_full_disk_serves_deletes_tells_and_recovers(disk, tmp_path):
    rows, labels = customers(60_000, 1)
    with Server(disk.path / "models") as server:
        for name in ("kept", "spare", "spare", "spare"):
            train(server, name)
        server.set_alias("spare", 1, "staging").raise_for_status()
        large = server.post("/datasets", rows=rows, labels=labels).json()["id"]
        before = server.predict("kept", rows=ROWS)
        assert server.metric("disk_full") == 0
    for name in ("signals", "pool.lock"):  # as the manual allows
        (disk.path / "models" / name).unlink(missing_ok=True)
    disk.fill()

    server = Server(disk.path / "models", workers=2).launch()
    try:
        eventually(lambda: server.is_ready() is not None)
        assert server.predict("kept", rows=ROWS) == before
        assert "disk is full" in why_not_ready(server)
        assert server.get("/health/ready", only="predict") == {"ready": True}
        assert (server.metric("disk_full"), server.metric("disk_free_bytes")) == (1, 0)
        for refused in (
            server.post("/train", name="new", algorithm="svm", **XOR),
            server.post("/datasets", **XOR),
            server.set_alias("spare", 2),
        ):
            assert problem(refused, 507)["code"] == "write_failed"
        with closing((storage := Storage.open(disk.path / "models")).database):
            assert back_up(storage, tmp_path / "backup").versions == 4

        for path in ("spare/aliases/staging", "spare/versions/1", "spare"):
            disk.fill()
            server.http.delete(f"/models/{path}").raise_for_status()
        disk.fill()
        server.http.delete(f"/datasets/{large}").raise_for_status()
        eventually(server.is_ready)  # on the room that the data set left
        assert (disk.path / "models/reserve").stat().st_size == RESERVE_BYTES
        assert train(server, "new")["version"] == 1
        eventually(lambda: server.metric("disk_full") == 0)
        assert [server.log().count(s) for s in ("disk is full. P", "has room again")] == [1, 1]
        assert "traceback" not in server.log()
    finally:
        server.__exit__()


class Writer:
    """Each kind of write returns whether it was acknowledged, and notes what must then be so."""

    def __init__(self, server, storage, disk):
        self.server, self.storage, self.disk = server, storage, disk
        for _ in range(2):
            train(server, "served", promote="always")
        self.bundle = server.http.get("/models/served/versions/1/export").content
        self.appended = server.post("/datasets", **TABLE).json()["id"]
        self.versions, self.alias, self.datasets = 0, 2, {self.appended: len(ROWS)}
        self.keys, self.jobs, self.unjudged = [], [], []
        self.requests = self.answers = self.outcomes = 0
        self.answer()

    def took(self, response):
        if not response.is_success:
            assert problem(response, 507)["code"] == "write_failed"
        return response.is_success

    def train(self):
        return self._submit(wait=2)

    def queue(self):
        took = self._submit(wait=0)
        time.sleep(0.3 * took)  # so that it runs on the full disk, if it can
        return took

    def _submit(self, wait):
        response = self.server.post("/train", name="made", algorithm="knn", **TABLE, wait=wait)
        if took := self.took(response):
            self.jobs.append(response.json())
        return took

    def import_model(self):
        took = self.took(self.server.post("/models/import", self.bundle, name="made"))
        self.versions += took
        return took

    def create_dataset(self):
        if took := self.took(response := self.server.post("/datasets", **TABLE)):
            self.datasets[response.json()["id"]] = len(ROWS)
        return took

    def append(self):
        took = self.took(self.server.post(f"/datasets/{self.appended}/rows", **TABLE))
        self.datasets[self.appended] += took * len(ROWS)
        return took

    def move_alias(self):
        if took := self.took(self.server.set_alias("served", 3 - self.alias)):
            self.alias = 3 - self.alias
        return took

    def create_key(self):
        with suppress(WriteError):
            self.keys.append(Keys(self.storage).create(f"key-{len(self.keys)}", "predict"))
            return True
        return False

    def answer(self):
        ids = list(range(self.answers, self.answers + len(ROWS)))
        self.server.predict("served", version=1, rows=ROWS, ids=ids)
        self.requests, self.answers = self.requests + 1, self.answers + len(ids)
        self.unjudged.append(ids)
        time.sleep(2 * keeping.FLUSH_SECONDS)
        return self._stored("SELECT count(*) FROM answers") == self.answers

    def report_outcomes(self):
        ids = self.unjudged[-1]
        if took := self.took(self.server.post("/models/served/outcomes", ids=ids, labels=LABELS)):
            self.outcomes += len(self.unjudged.pop())
        return took

    def count_traffic(self):
        query = "SELECT group_concat(hex(counts)) FROM traffic"
        before = self._stored(query)
        self.server.predict("served", version=1, rows=ROWS)
        self.requests += 1
        time.sleep(1.2 * traffic.FLUSH_SECONDS)
        return self._stored(query) != before

    def back_up(self):
        backup = self.disk.path / "backups/one"
        try:
            assert back_up(self.storage, backup).damaged == []
        except StorageError:
            assert list(self.disk.path.glob("backups/*")) == []
            return False
        with closing((copy := Storage.open(backup)).database):
            assert_files_are_whole(copy)
        shutil.rmtree(backup)
        return True

    def _stored(self, query):
        with closing(sqlite3.connect(self.server.data_dir / REGISTRY_FILE, 30)) as connection:
            return connection.execute(query).fetchone()[0]

    def check(self):
        server = self.server
        unfinished = "SELECT count(*) FROM jobs WHERE status IN ('queued', 'running')"
        eventually(lambda: self._stored(unfinished) == 0)
        while self.jobs:  # it was made, or it says why not
            job = server.job((told := self.jobs.pop())["id"])
            assert job["model"] or (job["error"]["code"], told["model"]) == ("write_failed", None)
        made = self._stored("SELECT count(*) FROM jobs WHERE status = 'succeeded'")
        assert self._stored("SELECT count(*) FROM versions") == made + self.versions
        assert server.get("/models/served")["aliases"] == {"production": self.alias}
        listed = server.get("/datasets", limit=1000)["items"]
        assert {dataset["id"]: dataset["rows"] for dataset in listed} == self.datasets
        assert self._stored("SELECT count(*) FROM api_keys") == len(self.keys)
        (own,) = live(server, "served", version=1)
        assert (own["answers"], own["outcomes"]) == (self.answers, self.outcomes)
        assert server.get("/models/served/drift", version=1)["requests"] == self.requests
        assert self._stored("PRAGMA integrity_check") == "ok"
        assert_files_are_whole(self.storage)
        eventually(lambda: orphans.sweep(self.storage, grace=0, dry_run=True) == [], 10)


def assert_files_are_whole(storage):
    with storage.database.read() as connection:
        wanted = referenced(connection)
    for kind in ("artifacts", "datasets"):
        for key, sha256 in wanted[kind].items():
            assert hashlib.sha256(storage.files.of(kind).read(key)).hexdigest() == sha256


@contextmanager
def filling(disk, draw, turn):
    """By turns the write itself takes the last of the room, and another program takes it."""
    if turn % 2:
        disk.fill(leaving=2**20)
        rival = threading.Timer(draw.expovariate(1 / 0.02), disk.fill)
    else:
        disk.fill(leaving=4096 * int(2 ** draw.uniform(-1, 7 if turn else 2)))
        rival = threading.Timer(0, int)
    rival.start()
    try:
        yield
    finally:
        rival.join()
        disk.make_room()


KINDS = (
    *("train", "queue", "import_model", "create_dataset", "append", "move_alias", "create_key"),
    *("answer", "report_outcomes", "count_traffic", "back_up"),
)


def test_a_disk_that_fills_during_any_write_loses_nothing(disk):
    draw, results = random.Random(0), Counter()
    with Server(disk.path / "models", api_key="open-sesame") as server:
        storage = Storage.open(server.data_dir)
        with closing(storage.database):
            writer = Writer(server, storage, disk)
            for turn in range(FILLS):
                for kind in KINDS:
                    with filling(disk, draw, turn):
                        results[kind, getattr(writer, kind)()] += 1
                    writer.check()
            assert writer.back_up()
        eventually(server.is_ready)
        assert "traceback" not in server.log()
    print({kind: (results[kind, True], results[kind, False]) for kind in KINDS})
    assert all(results[kind, False] for kind in KINDS), "the disk did not fill during every kind"
