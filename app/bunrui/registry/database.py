"""Transactions on the SQLite registry, and its migrations."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from bunrui.errors import StorageError

FORMAT = "1"
"""The newest migration's revision."""


class Database:
    def __init__(self, path: Path) -> None:
        url = URL.create("sqlite", database=str(path))
        self._engine: Engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
        # SQLite's own wait for a lock is a sleep-and-retry loop; threads queue here instead.
        self._writer = threading.Lock()
        event.listen(self._engine, "connect", _configure)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # A transaction that reads first and asks for the write lock later can be refused outright.
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise StorageError(f"The registry cannot be used: {error.orig}.") from error

    def migrate(self) -> None:
        """Safe from several processes at once: the write lock lets one migrate at a time."""
        with self.read() as connection:
            if _stored_format(connection) == FORMAT:
                return
        from alembic import command  # slow to import, and needed once a release
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        location = str(Path(__file__).with_name("migrations")).replace("%", "%%")
        config.set_main_option("script_location", location)
        with self.write() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StorageError(
                    f"The registry has format {_stored_format(connection)}, and this release "
                    f"reads up to {FORMAT}; upgrade Bunrui.",
                    code="newer_format",
                ) from error

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # we send BEGIN ourselves
    connection.execute("PRAGMA foreign_keys = ON")
    # A rollback journal: before SQLite 3.51.3, WAL can corrupt a file that has several writers.
    connection.execute("PRAGMA journal_mode = TRUNCATE")


def _stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
