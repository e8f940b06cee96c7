import pytest
from sqlalchemy import func, select, update

from bunrui.jobs.leases import Leases
from bunrui.jobs.queue import JobQueue
from bunrui.jobs.work import Outcome
from bunrui.registry.aliases import Aliases
from bunrui.registry.arrivals import Intent
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.copying import back_up
from bunrui.registry.models import Registry
from bunrui.registry.storage import Storage
from bunrui.registry.tables import jobs, versions
from bunrui.schemas.releases import AliasRequest, Promotion


@pytest.fixture
def storage(tmp_path):
    return Storage.open(tmp_path)


def submit(storage, promote="never", keyless=False):
    return JobQueue(storage, 10).submit("model", b"{}", None, Intent(promote, keyless), None).id


def outcome(storage, promotion=None):
    report = '{"classes": [0, 1], "input": "vector", "columns": []}'
    return Outcome(ArtifactStore(storage.files.artifacts).save({}), report, promotion)


def fall_silent(storage):
    with storage.database.write() as connection:
        connection.execute(update(jobs).values(heartbeat_at=jobs.c.heartbeat_at - 11))
    Leases(storage).recover()


def read(storage, query):
    with storage.database.read() as connection:
        return connection.execute(query).all()


def test_a_stale_lease_makes_no_version_and_a_repeated_success_makes_one(storage):
    leases = Leases(storage)
    submit(storage)
    stale = leases.claim()
    leases.recover()
    assert leases.claim() is None
    fall_silent(storage)
    fresh, result = leases.claim(), outcome(storage)
    assert not leases.renew(stale, 0.5, None)
    leases.succeed(stale, outcome(storage))
    leases.release(stale)
    assert read(storage, select(func.count(versions.c.id))) == [(0,)]
    for _ in range(2):
        leases.succeed(fresh, result)
    assert read(storage, select(versions.c.artifact)) == [(result.artifact.key,)]
    assert list(storage.files.artifacts.written_at()) == [result.artifact.key]


def test_a_second_crash_fails_the_job_and_orderly_stops_do_not_count(storage):
    leases = Leases(storage)
    submit(storage)
    for _ in range(2):
        leases.release(leases.claim())
        assert leases.claim()
        fall_silent(storage)
    ((status, error),) = read(storage, select(jobs.c.status, jobs.c.error))
    assert (status, error["code"]) == ("failed", "interrupted")
    assert not storage.files.inputs.written_at()


def test_a_verdict_lapses_if_production_moved_meanwhile(storage):
    leases, verdict = Leases(storage), Promotion(promoted=True, reason="Better.")
    for _ in range(2):
        submit(storage, "if_better")
    for lease in (leases.claim(), leases.claim()):
        leases.succeed(lease, outcome(storage, verdict))
    results = read(storage, select(jobs.c.promotion).order_by(jobs.c.number))
    assert [promotion["promoted"] for (promotion,) in results] == [True, False]


def finish(storage, lease):
    Leases(storage).succeed(lease, outcome(storage))
    ((promotion,),) = read(storage, select(jobs.c.promotion).filter_by(id=lease.job_id))
    return promotion


def train(storage, promote, keyless=False):
    submit(storage, promote, keyless)
    return finish(storage, Leases(storage).claim())


LATER_REQUESTS = {
    "made version 3": lambda storage: train(storage, "always"),
    "a rollback": lambda storage: Aliases(storage).roll_back("model", "production", False),
    "a move": lambda storage: Aliases(storage).set("model", "production", AliasRequest(version=1)),
    "the removal": lambda storage: Aliases(storage).delete("model", "production", False),
}


@pytest.mark.parametrize("later", LATER_REQUESTS)
@pytest.mark.parametrize("promote", ["always", None])
def test_a_retried_job_does_not_overtake_a_later_request(storage, promote, later):
    for _ in range(2):
        train(storage, "always")
    submit(storage, promote, keyless=True)
    Leases(storage).claim()
    LATER_REQUESTS[later](storage)
    decided = Registry(storage).get_model("model").serving_version
    fall_silent(storage)
    promotion = finish(storage, Leases(storage).claim())
    assert not promotion["promoted"] and later in promotion["reason"]
    assert Registry(storage).get_model("model").serving_version == decided


def test_a_retried_job_promotes_past_requests_that_asked_for_nothing(storage):
    submit(storage, "always")
    Leases(storage).claim()
    assert [train(storage, promote)["serving_version"] for promote in (None, "never")] == [1, 1]
    Aliases(storage).set("model", "staging", AliasRequest(version=2))
    submit(storage, "always")
    fall_silent(storage)
    assert [finish(storage, Leases(storage).claim())["serving_version"] for _ in "ab"] == [3, 4]


def test_a_backup_keeps_who_may_serve_and_who_was_overtaken(storage, tmp_path):
    submit(storage, "always")
    Leases(storage).claim()
    for promote in (None, "never"):
        train(storage, promote, keyless=True)
    back_up(storage, tmp_path / "backup")
    copy = Storage.open(tmp_path / "backup")
    assert finish(copy, Leases(copy).claim())["serving_version"] == 1
