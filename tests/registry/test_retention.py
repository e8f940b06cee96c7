import time

from sqlalchemy import insert, update

from bunrui.jobs.queue import Idempotency, JobQueue
from bunrui.registry import audit, retention, tables
from bunrui.registry.arrivals import Intent
from bunrui.registry.retention import Retention
from bunrui.registry.storage import Storage

DAY = 86_400


def submit(queue, key):
    once = Idempotency(key, "digest")
    return queue.submit("model", b"{}", None, Intent("never", False), once).id


def test_only_jobs_that_ended_long_ago_go_and_their_keys_with_them(tmp_path):
    queue = JobQueue(storage := Storage.open(tmp_path), 10)
    waiting, old, recent = (submit(queue, key) for key in "abc")
    queue.cancel(old), queue.cancel(recent)
    with storage.database.write() as connection:
        connection.execute(update(tables.jobs).values(created_at=0))
        long_ago = time.time() - 8 * DAY
        connection.execute(update(tables.jobs).filter_by(id=old).values(finished_at=long_ago))
    Retention(storage.database, None, 1).prune()
    assert len(queue.list(None, 10, None).items) == 3
    Retention(storage.database, 7, None).prune()
    assert {job.id for job in queue.list(None, 10, None).items} == {waiting, recent}
    assert submit(queue, "c") == recent
    assert submit(queue, "b") != old


def check_the_trail_records_its_pruning(database):
    def trail():
        return [
            (e.action, e.details.get("entries"))
            for e in audit.entries(database, None, 9, None).items
        ]

    entry = {"actor": "a", "action": "alias.set", "subject": "model", "details": {}}
    ages = [40] * (retention.ROWS_A_TURN + 5) + [29]
    with database.write() as connection:
        rows = [entry | {"at": time.time() - DAY * age} for age in ages]
        connection.execute(insert(tables.audit), rows)
    Retention(database, None, 30).prune()
    left = [("audit.prune", 5), ("audit.prune", retention.ROWS_A_TURN), ("alias.set", None)]
    assert trail() == left
    with database.write() as connection:
        connection.execute(update(tables.audit).filter_by(action="audit.prune").values(at=0))
    Retention(database, None, 30).prune()
    assert trail() == left


def test_the_trail_records_its_pruning(tmp_path):
    check_the_trail_records_its_pruning(Storage.open(tmp_path).database)
