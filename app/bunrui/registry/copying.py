"""Copies a whole registry with its files: to a backup, from one, or onto shared storage."""

import hashlib
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import Connection, Table, delete, exists, insert, select, tuple_

from bunrui.errors import ConflictError, InputError, StorageError
from bunrui.registry import audit, bulk, orphans, tables
from bunrui.registry.database import Database, Sqlite
from bunrui.registry.files import FileStore, MissingFileError, sync_directory
from bunrui.registry.ledger import VERSION_ID
from bunrui.registry.references import referenced
from bunrui.registry.storage import REGISTRY_FILE, Files, Storage, files_at

Rows: TypeAlias = dict[Table, list[dict[str, Any]]]
# A restore must not bring back a revoked key, erase the trail, or let a number be used again.
_MERGED = (tables.api_keys, tables.audit, tables.version_counters)
_STREAMED = (tables.answers, tables.outcomes, tables.answer_sums)
_REPLACED = [
    t for t in tables.metadata.sorted_tables if t not in (tables.revision, *_MERGED, *_STREAMED)
]
_PAGE_ROWS = 20_000


@dataclass(frozen=True)
class Copied:
    models: int
    versions: int
    datasets: int
    damaged: list[str]
    """Files that were missing or had the wrong checksum, and were left out."""


def back_up(source: Storage, directory: Path) -> Copied:
    """The backup is a data directory, which appears whole or not at all."""
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise ConflictError(f"{directory} is already there; name a new directory.")
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(".partial", f"{directory.name}.", directory.parent))
        try:
            target = Storage.open(partial)
            with closing(target.database):
                copied = _copy(
                    lambda: _moment(source.database, partial), source.files, target, None
                )
            partial.replace(directory)
            sync_directory(directory.parent)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise StorageError(f"The backup cannot be written: {error.strerror}.") from error
    return copied


def restore(directory: Path, target: Storage, replace: bool, action: str = "restore") -> Copied:
    """From a data directory of any released format, which is left as it is."""
    original = directory / REGISTRY_FILE
    if not original.is_file():
        raise InputError(f"{directory} is not a backup or a data directory: it has no registry.")
    only_files = isinstance(target.database, Sqlite) and target.database.path.samefile(original)
    if not (replace or only_files):
        with target.database.read() as connection:
            _require_empty(connection)
    with tempfile.TemporaryDirectory() as scratch:
        _copy_sqlite(original, Path(scratch, REGISTRY_FILE))
        with closing(Sqlite(Path(scratch, REGISTRY_FILE))) as source:
            source.migrate()
            return _copy(source.read, files_at(directory), target, action, replace or only_files)


@contextmanager
def _moment(database: Database, room: Path) -> Iterator[Connection]:
    """A long read. SQLite's writers would wait for it, so there it reads a quick copy."""
    if not isinstance(database, Sqlite):
        with database.read() as connection:
            yield connection
        return
    with tempfile.TemporaryDirectory(dir=room) as scratch:
        _copy_sqlite(database.path, path := Path(scratch, REGISTRY_FILE))
        with closing(Sqlite(path)) as copy, copy.read() as connection:
            yield connection


def _copy_sqlite(original: Path, copy: Path) -> None:
    try:
        with (
            closing(sqlite3.connect(original)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
    except sqlite3.Error as error:
        raise StorageError(f"{original} cannot be copied to {copy}: {error}.") from error


def _copy(
    reading: Callable[[], AbstractContextManager[Connection]],
    files: Files,
    target: Storage,
    action: str | None,
    replace: bool = False,
) -> Copied:
    """Files go first, so that no row ever refers to one that has not arrived."""
    done: set[str] = set()
    failed_before: list[str] = []
    while True:
        with reading() as source:
            rows, wanted = _rows(source), referenced(source)
            failed = [
                path
                for kind, keys in wanted.items()
                for key, sha256 in keys.items()
                if (path := f"{kind}/{key}") not in done
                and not _copy_file(files.of(kind), target.files.of(kind), key, sha256)
            ]
            done |= {f"{kind}/{key}" for kind in wanted for key in wanted[kind]} - set(failed)
            # A file that was deleted under us is gone from the next snapshot; a damaged one stays.
            if set(failed) <= set(failed_before):
                _commit(source, rows, target, action, replace)
                break
        failed_before = failed
    target.signals.jobs.bump()
    orphans.mark_as_owner(target)
    return Copied(
        len(rows[tables.models]), len(rows[tables.versions]), len(rows[tables.datasets]), failed
    )


def _commit(
    source: Connection, rows: Rows, target: Storage, action: str | None, replace: bool
) -> None:
    with target.change() as connection:
        if not replace:
            _require_empty(connection)
        _put_rows(connection, rows)
        _copy_answers(source, connection, {row["id"] for row in rows[tables.versions]})
        target.database.after_copying_rows(connection)
        if action is not None:
            audit.record(connection, f"registry.{action}", "", versions=len(rows[tables.versions]))


def _copy_answers(source: Connection, target: Connection, version_ids: set[int]) -> None:
    """Without those that deleted versions have left, whose ids the target could give out again."""
    answers, outcomes, sums = _STREAMED
    for table in _STREAMED:
        target.execute(delete(table))
    for page in _pages(source, answers):
        bulk.put(target, answers, [row for row in page if row[VERSION_ID] in version_ids])
    for page in _pages(source, outcomes):
        bulk.put(target, outcomes, page)
    answered = exists().where(
        answers.c.model_id == outcomes.c.model_id, answers.c.id == outcomes.c.id
    )
    target.execute(delete(outcomes).where(~answered))
    for version_id in version_ids:
        if days := source.execute(select(sums).filter_by(version_id=version_id)).all():
            target.execute(insert(sums), [day._asdict() for day in days])


def _pages(connection: Connection, table: Table) -> Iterator[Sequence[Sequence[Any]]]:
    """For a table whose first columns are its key."""
    key = list(table.primary_key)
    query = first = select(table).order_by(*key).limit(_PAGE_ROWS)
    while page := bulk.fetch(connection, query):
        yield page
        query = first.where(tuple_(*key) > tuple(page[-1][: len(key)]))


def _copy_file(source: FileStore, target: FileStore, key: str, sha256: str | None) -> bool:
    """False if the target is left without a sound copy."""

    def sound(store: FileStore) -> bytes | None:
        with suppress(MissingFileError):
            content = store.read(key)
            if sha256 in (None, hashlib.sha256(content).hexdigest()):
                return content
        return None

    # Written even if it is there: an old orphan could be swept before its row arrives.
    if (content := sound(source) or sound(target)) is not None:
        target.write(key, content)
    return content is not None or (sha256 is None and key.endswith(".upload"))


def _rows(connection: Connection) -> Rows:
    return {
        table: [
            row._asdict() for row in connection.execute(select(table).order_by(*table.primary_key))
        ]
        for table in (*_REPLACED, *_MERGED)
    }


def _require_empty(connection: Connection) -> None:
    if any(
        connection.execute(select(t).limit(1)).first() for t in (tables.models, tables.datasets)
    ):
        raise ConflictError(
            "The registry already has models or data sets; add --replace to lose them."
        )


def _put_rows(connection: Connection, rows: Rows) -> None:
    own = _rows(connection)
    for job in rows[tables.jobs]:
        if job["status"] == "running":
            job |= {"status": "queued", "progress": 0.0, "stage": None, "lease": None}
    last: dict[str, int] = {}
    for counter in own[tables.version_counters] + rows[tables.version_counters]:
        last[counter["name"]] = max(counter["last"], last.get(counter["name"], 0))
    keys = {key["sha256"]: key for key in rows[tables.api_keys] + own[tables.api_keys]}
    trail = {
        (e["at"], e["action"], e["subject"]): e for e in rows[tables.audit] + own[tables.audit]
    }
    merged: Rows = {
        tables.version_counters: [{"name": name, "last": at} for name, at in last.items()],
        tables.api_keys: list(keys.values()),
        tables.audit: [trail[key] | {"number": at} for at, key in enumerate(sorted(trail), 1)],
    }
    for table in reversed(rows):
        connection.execute(delete(table))
    for table, values in (rows | merged).items():
        if values:
            connection.execute(insert(table), values)
