"""Kept answers and their outcomes. A version has one answer for an id, and a model one outcome."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, Table, delete, exists, func, select

from bunrui.registry import audit, bulk
from bunrui.registry.database import Database
from bunrui.registry.ledger import (
    AT_US,
    DAY_US,
    ID,
    VERSION_ID,
    Answer,
    Array,
    Judge,
    Ledger,
    packed_rows,
)
from bunrui.registry.tables import answer_sums, answers, models, outcomes, versions

# Long work is many short transactions, with pauses in which the other writers get their turn.
_TURN_ROWS, _TURN_PROBABILITIES, _PAUSE_SECONDS = 10_000, 500_000, 0.04
_OUTCOMES_A_TURN, _EXPIRED_A_TURN = 25_000, 2_000
_MOST_JUDGES = 1000
OwnJudge = TypeVar("OwnJudge", bound=Judge)


class Answered(NamedTuple):
    """One version's answers, a column at a time."""

    ids: list[str]
    at_us: list[int]
    labels: Array
    """Positions among the version's classes."""
    probabilities: Array


class DaySum(NamedTuple):
    day: int
    rival: int
    answers: int
    counts: bytes


def _turns(size: int, classes: int, most: int) -> Iterator[slice]:
    step = min(most, _TURN_PROBABILITIES // classes)
    for start in range(0, size, step):
        if start:
            time.sleep(_PAUSE_SECONDS)
        yield slice(start, start + step)


def _of_ids(connection: Connection, table: Table, model_id: int, ids: Sequence[str]) -> list[Any]:
    return [table.c.model_id == model_id, bulk.among(connection, table.c.id, ids)]


def _answers_for(connection: Connection, model_id: int, ids: Sequence[str]) -> list[Answer]:
    """Of the versions that remain."""
    alive = set(connection.scalars(select(versions.c.id).where(versions.c.model_id == model_id)))
    query = select(answers).where(*_of_ids(connection, answers, model_id, ids))
    return [row for row in bulk.fetch(connection, query) if row[VERSION_ID] in alive]


def _outcomes_for(connection: Connection, model_id: int, ids: Sequence[str]) -> dict[str, str]:
    query = select(outcomes.c.id, outcomes.c.label)
    rows = bulk.fetch(connection, query.where(*_of_ids(connection, outcomes, model_id, ids)))
    return {row[0]: row[1] for row in rows}


class AnswerStore(Generic[OwnJudge]):
    def __init__(self, database: Database, judge_for: Callable[[str], OwnJudge]) -> None:
        """`judge_for` takes a version's report."""
        self.database, self._judge_for = database, judge_for
        self._judges: dict[str, OwnJudge] = {}

    def _judge(self, connection: Connection, version_id: int) -> OwnJudge:
        """Remembered by its artifact, as a restore can give the id to another version."""
        own = versions.c.id == version_id
        artifact = connection.execute(select(versions.c.artifact).where(own)).scalar_one()
        if (judge := self._judges.get(artifact)) is None:
            if len(self._judges) >= _MOST_JUDGES:
                self._judges.clear()
            report = connection.execute(select(versions.c.report).where(own)).scalar_one()
            judge = self._judges[artifact] = self._judge_for(report)
        return judge

    def judges(self, model_id: int) -> dict[int, OwnJudge]:
        """By version number, newest first."""
        query = select(versions.c.number, versions.c.id).where(versions.c.model_id == model_id)
        with self.database.read() as connection:
            found = connection.execute(query.order_by(versions.c.number.desc())).all()
            return {number: self._judge(connection, version_id) for number, version_id in found}

    def _widest(self, model_id: int) -> int:
        return max([2, *(len(judge.classes) for judge in self.judges(model_id).values())])

    @contextmanager
    def _turn(self, model_id: int) -> Iterator[tuple[Connection, Ledger]]:
        judges: dict[int, Judge] = {}

        def judge_of(version_id: int) -> Judge:
            if version_id not in judges:
                judges[version_id] = self._judge(connection, version_id)
            return judges[version_id]

        with self.database.write() as connection:
            yield connection, (ledger := Ledger(model_id, judge_of))
            ledger.settle(connection)

    def keep(self, name: str, version: int, rival: int, given: Answered) -> None:
        """The latest answer for an id stands, in whatever order the workers write."""
        query = select(versions.c.model_id, versions.c.id).join(models)
        with self.database.read() as connection:
            found = connection.execute(
                query.where(models.c.name == name, versions.c.number == version)
            ).first()
        if found is None:
            return
        model_id, version_id = found
        # In the order of their keys, so that a turn touches few pages.
        order = sorted(range(len(given.ids)), key=given.ids.__getitem__)
        for turn in _turns(len(order), given.probabilities.shape[1], _TURN_ROWS):
            rows, new = order[turn], dict[str, Answer]()
            shares = packed_rows(given.probabilities[rows])
            for row, label, own in zip(rows, given.labels[rows].tolist(), shares, strict=True):
                row_id, at_us = given.ids[row], given.at_us[row]
                if row_id not in new or new[row_id][AT_US] <= at_us:
                    new[row_id] = model_id, row_id, version_id, at_us, rival, label, own
            self._replace(model_id, version_id, new)

    def _replace(self, model_id: int, version_id: int, new: dict[str, Answer]) -> None:
        with self._turn(model_id) as (connection, ledger):
            if not connection.scalar(select(exists().where(versions.c.id == version_id))):
                return
            earlier, replaced = _answers_for(connection, model_id, list(new)), []
            for old in earlier:
                if old[VERSION_ID] == version_id:
                    if old[AT_US] > new[old[ID]][AT_US]:
                        del new[old[ID]]
                    else:
                        replaced.append(old)
            known = _outcomes_for(connection, model_id, list(new))
            bulk.put(connection, answers, list(new.values()))
            ledger.enter(-1, replaced, known)
            ledger.enter(1, new.values(), known)

    def record(self, model_id: int, told: Mapping[str, str]) -> tuple[set[str], int]:
        """The ids that have an answer, and how many of those had another outcome before."""
        ids, matched, corrected = sorted(told), set[str](), 0
        for turn in _turns(len(ids), self._widest(model_id), _OUTCOMES_A_TURN):
            with self._turn(model_id) as (connection, ledger):
                found = _answers_for(connection, model_id, ids[turn])
                matched.update(own := list(dict.fromkeys(row[ID] for row in found)))
                known = _outcomes_for(connection, model_id, own)
                news = {row_id: told[row_id] for row_id in own if known.get(row_id) != told[row_id]}
                corrected += len(news.keys() & known.keys())
                bulk.put(connection, outcomes, [(model_id, *pair) for pair in news.items()])
                changed = [row for row in found if row[ID] in news]
                ledger.enter(-1, changed, known)
                ledger.enter(1, changed, news)
        return matched, corrected

    def forget(self, name: str, model_id: int, ids: Sequence[str]) -> set[str]:
        """Deletes every version's answer for the ids, and their outcomes. Returns those it had."""
        ids, deleted = sorted(ids), set[str]()
        for turn in _turns(len(ids), self._widest(model_id), _TURN_ROWS):
            with self._turn(model_id) as (connection, ledger):
                found = _answers_for(connection, model_id, ids[turn])
                ledger.enter(-1, found, _outcomes_for(connection, model_id, ids[turn]))
                for table in (answers, outcomes):
                    own = _of_ids(connection, table, model_id, ids[turn])
                    connection.execute(delete(table).where(*own))
                if had := {row[ID] for row in found}:
                    audit.record(connection, "answers.delete", name, ids=len(had))
                deleted |= had
        return deleted

    def expire(self, days: float, seconds: float = math.inf) -> None:
        """Works for about `seconds` at deleting older answers, and those of deleted versions."""
        deadline, before_us = time.monotonic() + seconds, int((time.time() - 86_400 * days) * 1e6)
        own = answer_sums.c.model_id, answer_sums.c.version_id
        gone = answer_sums.c.version_id.not_in(select(versions.c.id))
        due = select(*own, gone).where(gone | (answer_sums.c.day <= before_us // DAY_US)).distinct()
        with self.database.read() as connection:
            waiting = [
                (model_id, version_id, None if is_gone else before_us)
                for model_id, version_id, is_gone in connection.execute(due).all()
                if is_gone or (_oldest(connection, version_id) or 0) < before_us
            ]
        for model_id, version_id, limit in waiting:
            while self._expire_some(model_id, version_id, limit):
                if time.monotonic() > deadline:
                    return
                time.sleep(_PAUSE_SECONDS)

    def _expire_some(self, model_id: int, version_id: int, before_us: int | None) -> bool:
        """Whether there may be more. A deleted version has no `before_us`."""
        own = answers.c.version_id == version_id
        with self._turn(model_id) as (connection, ledger):
            alive = connection.scalar(select(exists().where(versions.c.id == version_id)))
            query = select(answers).where(own).order_by(answers.c.at_us).limit(_EXPIRED_A_TURN)
            if alive:
                query = query.where(answers.c.at_us < (before_us or 0))
            found = bulk.fetch(connection, query)
            ids, more = [row[ID] for row in found], len(found) == _EXPIRED_A_TURN
            if alive:
                ledger.enter(-1, found, _outcomes_for(connection, model_id, ids))
            elif not more:
                connection.execute(delete(answer_sums).filter_by(version_id=version_id))
            # The sum keeps the planner from the index by version, which would read all its rows.
            its = answers.c.version_id + 0 == version_id
            connection.execute(
                delete(answers).where(*_of_ids(connection, answers, model_id, ids), its)
            )
            answered = exists().where(answers.c.model_id == model_id, answers.c.id == outcomes.c.id)
            connection.execute(
                delete(outcomes).where(*_of_ids(connection, outcomes, model_id, ids), ~answered)
            )
        return more

    def answered_versions(self) -> list[tuple[str, int]]:
        query = select(models.c.name, versions.c.number).join_from(versions, models)
        has_sums = exists().where(answer_sums.c.version_id == versions.c.id)
        with self.database.read() as connection:
            return [(name, number) for name, number in connection.execute(query.where(has_sums))]

    def sums(self, name: str, version: int, first_day: int) -> tuple[OwnJudge, list[DaySum]] | None:
        """Oldest first. None if the version has been deleted."""
        own = select(versions.c.id).join(models)
        with self.database.read() as connection:
            version_id = connection.scalar(
                own.where(models.c.name == name, versions.c.number == version)
            )
            if version_id is None:
                return None
            query = select(*(answer_sums.c[column] for column in DaySum._fields)).where(
                answer_sums.c.version_id == version_id, answer_sums.c.day >= first_day
            )
            rows = connection.execute(query.order_by(answer_sums.c.day))
            return self._judge(connection, version_id), [DaySum(*row) for row in rows]


def _oldest(connection: Connection, version_id: int) -> int | None:
    return connection.scalar(select(func.min(answers.c.at_us)).filter_by(version_id=version_id))
