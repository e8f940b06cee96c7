"""Each version's traffic, as one vector of counts an hour."""

import time
from datetime import UTC, datetime
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, insert, select, update

from bunrui.registry.database import Database
from bunrui.registry.tables import models, traffic, versions
from bunrui.schemas.drift import HOURS_KEPT

Array: TypeAlias = NDArray[np.int64]
_STORED = np.dtype("<i8")


def _this_hour() -> int:
    return int(time.time() // 3600)


def _version_id(connection: Connection, name: str, version: int) -> int | None:
    query = (
        select(versions.c.id)
        .join(models)
        .where(models.c.name == name, versions.c.number == version)
    )
    return connection.scalar(query)


class TrafficStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    def add(self, counts_by_version: dict[tuple[str, int], Array]) -> None:
        hour = _this_hour()
        with self.database.write() as connection:
            for (name, version), counts in counts_by_version.items():
                if (version_id := _version_id(connection, name, version)) is None:
                    continue
                key = {"version_id": version_id, "hour": hour}
                stored = connection.scalar(select(traffic.c.counts).filter_by(**key))
                total = (counts + (np.frombuffer(stored, _STORED) if stored else 0)).astype(_STORED)
                if stored:
                    connection.execute(
                        update(traffic).filter_by(**key).values(counts=total.tobytes())
                    )
                else:
                    connection.execute(insert(traffic).values(**key, counts=total.tobytes()))
                    connection.execute(delete(traffic).where(traffic.c.hour <= hour - HOURS_KEPT))

    def recent(self, name: str, version: int, hours: int) -> dict[datetime, Array]:
        with self.database.read() as connection:
            query = select(traffic.c.hour, traffic.c.counts).where(
                traffic.c.version_id == _version_id(connection, name, version),
                traffic.c.hour > _this_hour() - hours,
            )
            return {
                datetime.fromtimestamp(hour * 3600, UTC): np.frombuffer(counts, _STORED)
                for hour, counts in connection.execute(query.order_by(traffic.c.hour))
            }
