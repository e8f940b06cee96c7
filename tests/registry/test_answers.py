"""The running sums always equal a count of the rows."""

import json
import time
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import func, select

from bunrui.errors import UnavailableError
from bunrui.registry import answers as answer_store, copying, tables
from bunrui.registry.answers import Answered, AnswerStore
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.ledger import DAY_US, add_stored
from bunrui.registry.models import Registry, add_version
from bunrui.registry.storage import Storage
from bunrui.services.monitoring import Monitor
from bunrui.services.serving import keeping
from bunrui.services.serving.judging import VersionJudge

CLASSES = {1: ["a", "b"], 2: ["a", "b", "c"]}


def with_versions(storage):
    with storage.change() as connection:
        for classes in CLASSES.values():
            artifact = ArtifactStore(storage.files.artifacts).save({})
            add_version(connection, "m", json.dumps({"classes": classes}), artifact)
    return AnswerStore(storage.database, VersionJudge)


def rows_in(storage):
    with storage.database.read() as connection:
        return [
            connection.scalar(select(func.count()).select_from(table))
            for table in (tables.answers, tables.outcomes, tables.answer_sums)
        ]


def assert_sums(storage, answers, outcomes):
    for version in {version for version, _ in answers}:
        judge, days = AnswerStore(storage.database, VersionJudge).sums("m", version, 0)
        own = {row_id: answer for (v, row_id), answer in answers.items() if v == version}
        assert {day.day for day in days} == {at // DAY_US for at, _ in own.values()}
        for day in days:
            rows = {i: shares for i, (at, shares) in own.items() if at // DAY_US == day.day}
            known = sorted(rows.keys() & outcomes.keys())
            shares = np.reshape([rows[i] for i in known], (-1, len(CLASSES[version])))
            targets = np.array(["abc".index(outcomes[i]) for i in known], int)
            expected = judge.card.counts(targets, shares.argmax(axis=1), shares)
            assert day.answers == len(rows)
            assert (add_stored(np.zeros_like(expected), day.counts) == expected).all()
    assert rows_in(storage)[:2] == [len(answers), len(outcomes)]


def check_answers(storage, directory, monkeypatch):
    for name in ("_TURN_ROWS", "_OUTCOMES_A_TURN", "_EXPIRED_A_TURN"):
        monkeypatch.setattr(answer_store, name, 15)
    monkeypatch.setattr(answer_store, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(copying, "_PAGE_ROWS", 7)
    store, random, now = with_versions(storage), np.random.default_rng(0), time.time_ns() // 1000
    every = [f"{start}{n}" for start in ("", "0", "é'\"\\", "顧客😀") for n in range(20)]
    answers, outcomes = {}, {}

    def keep_only(wanted):
        kept = {key: answer for key, answer in answers.items() if wanted(*key, answer[0])}
        return kept, {i: label for i, label in outcomes.items() if any(i == own for _, own in kept)}

    for version in (1, 2, 1, 2):
        ids, times = random.choice(every, 50).tolist(), now - random.integers(0, 4 * DAY_US, 50)
        shares = random.dirichlet([1] * len(CLASSES[version]), 50).astype(np.float32)
        store.keep("m", version, 0, Answered(ids, times.tolist(), shares.argmax(axis=1), shares))
        for row_id, at, own in zip(ids, times.tolist(), shares, strict=True):
            if at >= answers.get((version, row_id), [0])[0]:
                answers[version, row_id] = at, own
        told = {i: str(random.choice(list("abc"))) for i in random.choice(every, 40).tolist()}
        matched, corrected = store.record(1, {i: json.dumps(own) for i, own in told.items()})
        assert matched == told.keys() & {row_id for _, row_id in answers}
        assert corrected == sum(outcomes.get(i, told[i]) != told[i] for i in matched)
        outcomes |= {row_id: told[row_id] for row_id in matched}
        assert_sums(storage, answers, outcomes)

    assert store.forget("m", 1, every[::5]) == {i for _, i in answers} & set(every[::5])
    answers, outcomes = keep_only(lambda _, row_id, at: row_id not in every[::5])
    store.expire(2.5)
    answers, outcomes = keep_only(lambda _, row_id, at: at > now - 2.5 * DAY_US)
    assert_sums(storage, answers, outcomes)

    Registry(storage).delete_version("m", 2, force=True)
    answers, outcomes = keep_only(lambda version, row_id, at: version == 1)
    copying.back_up(storage, directory / "backup")
    with closing((backup := Storage.open(directory / "backup")).database):
        assert_sums(backup, answers, outcomes)
    store.expire(180)
    assert_sums(storage, answers, outcomes)
    Registry(storage).delete_model("m", force=True)
    store.expire(180)
    assert rows_in(storage) == [0, 0, 0]
    copying.restore(directory / "backup", storage, replace=False)
    assert outcomes
    assert_sums(storage, answers, outcomes)


@pytest.fixture
def storage(tmp_path):
    with closing((storage := Storage.open(tmp_path / "models")).database):
        yield storage


def test_on_sqlite(storage, tmp_path, monkeypatch):
    check_answers(storage, tmp_path, monkeypatch)


def test_answers_outlast_an_outage_up_to_a_bound(storage, monkeypatch):
    def away(*_):
        raise UnavailableError("Away.")

    def note(row_id):
        return keeper.note(("m", 1, 0), [row_id], 1, np.zeros(1, int), np.full((1, 2), 0.5))

    monkeypatch.setattr(keeping, "_MOST_WAITING", 20)
    keeper = keeping.Keeper(
        with_versions(storage), monitor := Monitor(dict), storage.signals.answers
    )
    with monkeypatch.context() as outage:
        outage.setattr(keeper.store, "keep", away)
        for row_id, is_held in [("a", True), ("b", True), ("c", False)]:
            assert note(row_id) == is_held
            with pytest.raises(UnavailableError):
                keeper.flush()
    keeper.flush()
    assert rows_in(storage)[0] == 2
    assert b'bunrui_lost_answers_total{model="m"} 1.0' in monitor.text()
    assert note("d")
