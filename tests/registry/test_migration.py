"""A registry of format 2 goes on serving what it served."""

from pathlib import Path

from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from sqlalchemy import select

from bunrui.registry import tables
from bunrui.registry.database import Sqlite
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.lookups import routes_of

FORMAT_2 = [
    "INSERT INTO models VALUES (1, 'bare', 0), (2, 'aliased', 0)",
    """INSERT INTO versions VALUES (1, 1, 1, '', '', 0, ''), (2, 1, 2, '', '', 0, ''),
        (3, 2, 1, '', '', 0, ''), (4, 2, 2, '', '', 0, ''), (5, 2, 3, '', '', 0, '')""",
    "INSERT INTO aliases VALUES (1, 'staging', 1), (2, 'production', 4)",
    "INSERT INTO alias_moves VALUES (1, 2, 'production', 'set', 2, NULL, false, 30, '')",
    """INSERT INTO jobs (number, id, name, status, progress, created_at, version_id) VALUES
        (1, 'a', 'aliased', 'running', 0, 40, NULL), (2, 'b', 'aliased', 'succeeded', 1, 41, 4),
        (3, 'c', 'aliased', 'queued', 0, 20, NULL), (4, 'd', 'aliased', 'queued', 0, 42, NULL)""",
    """INSERT INTO datasets VALUES (1, 'set', NULL, 0, '{"options": {"target": "y"}, "parts": [
        {"key": "b", "sha256": "1", "is_file": true, "options": {"decimal": ","}},
        {"key": "a", "sha256": "2", "is_file": false, "options": {}}]}', '{}')""",
]


def check_migration(database):
    config = Config()
    config.set_main_option("script_location", str(Path(tables.__file__).with_name("migrations")))
    with database.write() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "2")
        for statement in FORMAT_2:
            connection.exec_driver_sql(statement)
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        routes = routes_of(connection)
        overtaken = select(tables.jobs.c.id).where(tables.jobs.c.overtaken_by.is_not(None))
        assert set(connection.scalars(overtaken)) == {"a", "c"}
    manifest = DatasetStore(database, None).manifest("set")
    assert manifest.options == {"target": "y"}
    assert [tuple(vars(part).values()) for part in manifest.parts] == [
        ("b", "1", True, {"decimal": ","}),
        ("a", "2", False, {}),
    ]
    assert (routes["bare"].serving, routes["aliased"].serving) == (2, 2)
    assert routes["aliased"].eligible == [1, 2]


def test_on_sqlite(tmp_path):
    check_migration(Sqlite(tmp_path / "registry"))
