import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bunrui.errors import StorageError
from bunrui.model.stored import FORMAT, load_model
from bunrui.registry import artifacts, tables
from bunrui.registry.database import Sqlite
from bunrui.registry.files import Directory


def test_the_migrations_make_the_declared_tables(tmp_path):
    database = Sqlite(tmp_path / "registry")
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []


def test_a_registry_from_a_later_release_is_refused(tmp_path):
    Sqlite(tmp_path / "registry").migrate()
    with closing(sqlite3.connect(tmp_path / "registry")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StorageError, match=r"format 999.*upgrade Bunrui"):
        Sqlite(tmp_path / "registry").migrate()


def test_an_artifact_from_a_later_release_is_refused(tmp_path):
    store = artifacts.ArtifactStore(Directory(tmp_path))
    with pytest.raises(StorageError, match="upgrade Bunrui"):
        load_model(store.load(store.save({"format": FORMAT + 1})))


def test_a_write_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(StorageError, match="No space"), Directory(tmp_path).draft() as draft:
        draft.file.write(b"half")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == []
