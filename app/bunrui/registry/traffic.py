"""Each version's traffic, as one vector of counts an hour, and after a week as one a day."""

import time
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select, update

from bunrui.registry.database import Database
from bunrui.registry.tables import models, traffic, versions
from bunrui.schemas.drift import DAYS_KEPT, HOURS_KEPT

Array: TypeAlias = NDArray[np.int64]
_STORED = np.dtype("<i8")


def this_hour() -> int:
    return int(time.time() // 3600)


def _version_id(connection: Connection, name: str, version: int) -> int | None:
    query = (
        select(versions.c.id)
        .join(models)
        .where(models.c.name == name, versions.c.number == version)
    )
    return connection.scalar(query)


def _add(connection: Connection, version_id: int, hour: int, counts: Array) -> None:
    key = {"version_id": version_id, "hour": hour}
    stored = connection.scalar(select(traffic.c.counts).filter_by(**key))
    total = (counts + (np.frombuffer(stored, _STORED) if stored else 0)).astype(_STORED).tobytes()
    if stored:
        connection.execute(update(traffic).filter_by(**key).values(counts=total))
    else:
        connection.execute(insert(traffic).values(**key, counts=total))


def _tidy(connection: Connection, now: int) -> None:
    """A day that no query by the hour can reach is merged into its first hour."""
    connection.execute(delete(traffic).where(traffic.c.hour < 24 * (now // 24 - DAYS_KEPT + 1)))
    old = traffic.c.hour < 24 * ((now - HOURS_KEPT + 1) // 24), traffic.c.hour % 24 != 0
    days: dict[tuple[int, int], Array] = {}
    query = select(traffic.c.version_id, traffic.c.hour, traffic.c.counts).where(*old)
    for version_id, hour, counts in connection.execute(query):
        key = version_id, hour - hour % 24
        days[key] = np.frombuffer(counts, _STORED) + days.get(key, 0)
    connection.execute(delete(traffic).where(*old))
    for key, total in days.items():
        _add(connection, *key, total)


class TrafficStore:
    def __init__(self, database: Database) -> None:
        self.database, self._tidied_at = database, 0

    def add(self, counted: dict[tuple[str, int, int], Array]) -> None:
        """By model, version and hour."""
        now = this_hour()
        with self.database.write() as connection:
            for (name, version, hour), counts in counted.items():
                if (version_id := _version_id(connection, name, version)) is not None:
                    _add(connection, version_id, hour, counts)
            if now != self._tidied_at:
                _tidy(connection, now)
        self._tidied_at = now

    def since(self, name: str, version: int, first_hour: int) -> dict[datetime, Array]:
        with self.database.read() as connection:
            query = select(traffic.c.hour, traffic.c.counts).where(
                traffic.c.version_id == _version_id(connection, name, version),
                traffic.c.hour >= first_hour,
            )
            return {
                datetime.fromtimestamp(hour * 3600, UTC): np.frombuffer(counts, _STORED)
                for hour, counts in connection.execute(query.order_by(traffic.c.hour))
            }
