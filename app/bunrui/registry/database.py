"""Transactions on the registry, and its migrations. Writers take turns, as if alone."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from bunrui.errors import StorageError, UnavailableError, WriteError
from bunrui.registry.disk import Disk

FORMAT = "5"
"""The newest migration's revision."""


class Database(ABC):
    is_shared = False
    """Whether other hosts may write to it, unheard by this host's signals."""

    def __init__(self, engine: Engine, begin_reading: str, begin_writing: str) -> None:
        self._engine, self._reading, self._writing = engine, begin_reading, begin_writing
        self._writer = threading.Lock()  # threads queue here, and not each on a connection
        self.is_away = False
        """Whether the latest transaction found it unavailable."""

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._transaction(self._reading) as connection:
            yield connection

    @contextmanager
    def write(self, deletes: bool = False) -> Iterator[Connection]:
        """One that `deletes` works on a full disk too."""
        with self._writer, ExitStack() as room, self._transaction(self._writing) as connection:
            # Taken once we are the only writer, and kept until after the commit.
            room.enter_context(self._room(connection, deletes))
            yield connection

    def _room(self, connection: Connection, deletes: bool) -> AbstractContextManager[None]:
        return nullcontext()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                self.is_away = False
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            failure = self._failure(error)
            self.is_away = isinstance(failure, UnavailableError)
            raise failure from error

    @abstractmethod
    def _failure(self, error: DBAPIError) -> StorageError: ...

    @abstractmethod
    def now(self, connection: Connection) -> float:
        """The one clock that leases go by."""

    @abstractmethod
    def after_copying_rows(self, connection: Connection) -> None:
        """Makes new ids follow those that were copied in."""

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


class Sqlite(Database):
    def __init__(self, path: Path, disk: Disk | None = None) -> None:
        self.disk = disk
        self.path, url = path, URL.create("sqlite", database=str(path))
        engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=-1)
        event.listen(engine, "connect", _configure)
        # A transaction that reads first and asks for the write lock later can be refused outright.
        super().__init__(engine, "BEGIN", "BEGIN IMMEDIATE")

    @contextmanager
    def _room(self, connection: Connection, deletes: bool) -> Iterator[None]:
        if self.disk is not None and not deletes:
            self.disk.repay_reserve()
        with self.disk.lending_reserve() if self.disk and deletes else nullcontext() as is_lent:
            if is_lent:
                # Zeroing the freed pages would journal them all, which could outgrow the reserve.
                connection.exec_driver_sql("PRAGMA secure_delete = FAST")
                connection.detach()  # so that no later transaction inherits that
            yield

    def _failure(self, error: DBAPIError) -> StorageError:
        full = getattr(error.orig, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
        return (WriteError if full else StorageError)(f"The registry cannot be used: {error.orig}.")

    def now(self, connection: Connection) -> float:
        return time.time()

    def after_copying_rows(self, connection: Connection) -> None:
        """SQLite keeps track by itself."""


def _configure(connection: Any, _: object) -> None:
    connection.isolation_level = None  # we send BEGIN ourselves
    connection.execute("PRAGMA foreign_keys = ON")
    # Room for one turn's pages: spilling them would sync the journal, and lock out readers.
    connection.execute("PRAGMA cache_size = -49152")
    # A rollback journal: before SQLite 3.51.3, WAL can corrupt a file that has several writers.
    connection.execute("PRAGMA journal_mode = TRUNCATE")


def _stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))
