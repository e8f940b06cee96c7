"""Deletes old jobs and audit entries, in short transactions."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, delete, select

from bunrui.registry.audit import record
from bunrui.registry.database import Database
from bunrui.registry.references import UNFINISHED
from bunrui.registry.tables import audit, jobs

ROWS_A_TURN, _PAUSE_SECONDS = 2_000, 0.04
_PRUNING = "audit.prune"


@dataclass(frozen=True)
class Retention:
    """None keeps for good."""

    database: Database
    jobs_days: float | None
    audit_days: float | None

    def prune(self, seconds: float = math.inf) -> None:
        """Works for about `seconds` at each, so that neither's backlog holds up the other."""
        if self.jobs_days is not None:
            self._in_turns(_due_jobs, _delete_jobs, self.jobs_days, seconds)
        if self.audit_days is not None:
            self._in_turns(_due_entries, _delete_entries, self.audit_days, seconds)

    def _in_turns(
        self,
        due: Callable[[Connection, float], list[int]],
        remove: Callable[[Connection, list[int], float], None],
        days: float,
        seconds: float,
    ) -> None:
        # By whole hours, or a steady trail would gain an entry for each that it loses.
        before = (time.time() - 86_400 * days) // 3600 * 3600
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with self.database.read() as connection:
                if not due(connection, before):
                    return
            with self.database.write() as connection:
                if numbers := due(connection, before):  # another host may have been first
                    remove(connection, numbers, before)
            time.sleep(_PAUSE_SECONDS)


def _due_jobs(connection: Connection, before: float) -> list[int]:
    ended = jobs.c.finished_at < before, jobs.c.status.not_in(UNFINISHED)
    query = select(jobs.c.number).where(*ended).order_by(jobs.c.finished_at)
    return list(connection.scalars(query.limit(ROWS_A_TURN)))


def _delete_jobs(connection: Connection, numbers: list[int], before: float) -> None:
    connection.execute(delete(jobs).where(jobs.c.number.in_(numbers)))


def _due_entries(connection: Connection, before: float) -> list[int]:
    """Records of pruning only go with others, or each would be replaced by a new one for ever."""
    old = select(audit.c.number).where(audit.c.at < before).order_by(audit.c.at)
    if connection.scalar(old.where(audit.c.action != _PRUNING).limit(1)) is None:
        return []
    return list(connection.scalars(old.limit(ROWS_A_TURN)))


def _delete_entries(connection: Connection, numbers: list[int], before: float) -> None:
    connection.execute(delete(audit).where(audit.c.number.in_(numbers)))
    limit = datetime.fromtimestamp(before, UTC).isoformat()
    record(connection, _PRUNING, "", entries=len(numbers), before=limit)
