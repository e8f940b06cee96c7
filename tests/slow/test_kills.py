"""Kills the whole server during each kind of write. KILLS says how often, and SEED when."""

import os
import sqlite3
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import cycle, islice
from random import Random

import httpx
import pytest

from bunrui.registry import orphans
from bunrui.registry.storage import REGISTRY_FILE, Storage
from tests.interchange.samples import exported
from tests.server import eventually
from tests.slow.killing.forks import ForkedServer
from tests.slow.killing.models import Releases, Trainings, table
from tests.slow.killing.records import Datasets, Keys, Outcomes
from tests.slow.patient_server import PATIENCE, PatientServer
from tests.training import Trained

KILLS, SEED = int(os.environ.get("KILLS", 200)), os.environ.get("SEED", "0")
LANES = 1 if KILLS < 100 else 2
SETTINGS = {"api_key": "open-sesame", "max_queued_jobs": 1000}
CUT_OFF = httpx.TransportError, EOFError, ConnectionError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks, and adopts orphans")


class Lane:
    """One data directory, and one server after another on it."""

    def __init__(self, directory, bundles):
        self.server = server = ForkedServer(directory, **SETTINGS)
        self.random, self.cut_short = Random(directory.name), Counter()
        self.ledgers = [
            Trainings(server, "trained"),
            Releases(server, "released", bundles),
            Datasets(server, "datasets"),
            Outcomes(server, "judged", bundles),
            Keys(server, "keys"),
        ]
        self.start_seconds = 0.3

    def run(self, kills):
        aims = [(ledger, kind) for ledger in self.ledgers for kind in ledger.writes]
        aims += [(None, "start-up"), *[(self.ledgers[0], "train")] * 2]
        try:
            for ledger, kind in islice(cycle(aims), kills):
                self.kill_during(ledger, kind) if ledger else self.kill_during_start_up()
                assert "traceback" not in self.server.log().lower(), self.server.log()
        finally:
            self.cpu_seconds = self.server.close()
        self.check_at_the_end()

    def kill_during_start_up(self):
        self.server.launch()
        time.sleep(self.random.uniform(0, self.start_seconds))
        self.server.kill()
        self.cut_short["start-up"] += 1

    def kill_during(self, aimed, kind):
        self.server.launch()
        started = time.monotonic()
        eventually(self.server.is_ready, PATIENCE)
        self.start_seconds = time.monotonic() - started
        for ledger in self.ledgers:
            ledger.check()
        begun, killed = threading.Event(), threading.Event()

        def write_twice():
            """The first is acknowledged, and says how long one takes on this machine now."""
            getattr(aimed, kind)()
            aimed.on_start[kind] = begun.set
            getattr(aimed, kind)()

        def keep_writing(ledger):
            """A few times only, so that a slow round costs no more than a quick one."""
            for _ in range(3):
                ledger.any_write()
            begun.wait()
            while not killed.wait(0.02):
                ledger.any_write()

        def until_cut_off(work, *arguments):
            try:
                work(*arguments)
            except CUT_OFF:
                if not killed.is_set():
                    raise

        others = self.random.sample([one for one in self.ledgers if one is not aimed], 2)
        with ThreadPoolExecutor(3) as pool:
            callers = [pool.submit(until_cut_off, write_twice)]
            callers[0].add_done_callback(lambda _: begun.set())
            callers += [pool.submit(until_cut_off, keep_writing, one) for one in others]
            begun.wait()
            wait(callers[:1], self.random.uniform(0, 1.1 * aimed.seconds.get(kind, 0)))
            killed.set()
            self.server.kill()
        for caller in callers:
            caller.result()
        self.cut_short.update(ledger.doing for ledger in self.ledgers if ledger.doing)

    def check_at_the_end(self):
        """On a server that starts in the ordinary way."""
        directory = self.server.data_dir
        with PatientServer(directory, shared={}, port=self.server.port, **SETTINGS) as server:
            server.wait_for_jobs()
            for ledger in self.ledgers:
                ledger.check_at_the_end()
        check_storage(directory)


def check_storage(directory):
    with closing(sqlite3.connect(directory / REGISTRY_FILE)) as registry:
        assert registry.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert registry.execute("PRAGMA foreign_key_check").fetchall() == []
        made = "SELECT details ->> 'job' AS job FROM audit WHERE action = 'version.create'"
        made += " AND job IS NOT NULL"
        succeeded = "SELECT id FROM jobs WHERE status = 'succeeded'"
        assert sorted(registry.execute(made)) == sorted(registry.execute(succeeded))  # each once
        stored = {key for (key,) in registry.execute("SELECT artifact FROM versions")}
    storage = Storage.open(directory)
    orphans.sweep(storage, grace=0)
    assert storage.files.artifacts.written_at().keys() == stored
    assert not storage.files.inputs.written_at()


def test_nothing_acknowledged_is_lost_and_nothing_half_written_is_listed(tmp_path):
    bundles = {tag: exported(Trained(**table(tag)), "bundle") for tag in (1, 2, 3)}
    lanes = [Lane(tmp_path / f"{SEED}-{at}", bundles) for at in range(LANES)]
    with ThreadPoolExecutor(LANES) as pool:
        shares = [len(range(at, KILLS, LANES)) for at in range(LANES)]
        list(pool.map(Lane.run, lanes, shares))
    cut_short = sum((lane.cut_short for lane in lanes), Counter())
    done = sum((ledger.done for lane in lanes for ledger in lane.ledgers), Counter())
    print(f"{KILLS} kills cut short {dict(cut_short)}; acknowledged {dict(done)}")
    print(f"Each server took {sum(lane.cpu_seconds for lane in lanes) / KILLS:.2f} CPU seconds")
    kinds = [kind for ledger in lanes[0].ledgers for kind in ledger.writes]
    assert done.keys() >= set(kinds[:KILLS])
