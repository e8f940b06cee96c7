"""Everything that one service stores: a database, and files of three kinds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, select, update

from bunrui.errors import StorageError
from bunrui.registry.database import Database, Sqlite
from bunrui.registry.disk import Disk
from bunrui.registry.files import Directory, FileStore
from bunrui.registry.signals import Signals
from bunrui.registry.tables import revision

REGISTRY_FILE = "registry.sqlite3"
KINDS = ("artifacts", "datasets", "inputs")


@dataclass(frozen=True)
class Files:
    artifacts: FileStore
    datasets: FileStore
    inputs: FileStore
    root: FileStore
    """Holds the others, and the mark of the registry that they belong to."""

    @classmethod
    def under(cls, store_at: Callable[[str], FileStore]) -> "Files":
        return cls(*map(store_at, KINDS), store_at(""))  # type: ignore[call-arg]

    def of(self, kind: str) -> FileStore:
        return getattr(self, kind)


@dataclass(frozen=True)
class Storage:
    database: Database
    files: Files
    signals: Signals
    disk: Disk | None = None
    """None if both the registry and the files are elsewhere."""

    @classmethod
    def open(
        cls, directory: Path, database_url: str | None = None, storage_url: str | None = None
    ) -> "Storage":
        try:
            directory.mkdir(parents=True, exist_ok=True, mode=0o700)
            signals = Signals(directory / "signals")
            for kind in () if storage_url else KINDS:
                (directory / kind).mkdir(exist_ok=True, mode=0o700)
        except OSError as error:
            raise StorageError(
                f"The data directory {directory} cannot be used: {error.strerror}."
            ) from error
        disk = None if database_url and storage_url else Disk(directory, not database_url)
        database = _database(directory, database_url, disk)
        database.migrate()
        return cls(database, files_at(directory, storage_url), signals, disk)

    def revision(self) -> int:
        """Counts the changes to what is served, and to who may call."""
        with self.database.read() as connection:
            return connection.execute(select(revision.c.number)).scalar_one()

    @contextmanager
    def change(self, deletes: bool = False) -> Iterator[Connection]:
        """A transaction that every process on this host hears of before it returns."""
        with self.database.write(deletes) as connection:
            yield connection
            connection.execute(update(revision).values(number=revision.c.number + 1))
        self.signals.models.announce()


def _database(directory: Path, url: str | None, disk: Disk | None) -> Database:
    if url is None:
        return Sqlite(directory / REGISTRY_FILE, disk)
    from bunrui.registry.postgres import Postgres

    return Postgres(url)


def files_at(directory: Path, url: str | None = None) -> Files:
    if url is None:
        return Files.under(lambda kind: Directory(directory / kind))
    from bunrui.registry.bucket import Bucket

    return Files.under(lambda kind: Bucket(f"{url.rstrip('/')}/{kind}".rstrip("/")))
