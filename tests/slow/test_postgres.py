"""PostgreSQL as teams run it: behind a pooler, with stricter defaults, and on several hosts."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import text

from bunrui.errors import InputError, UnavailableError
from bunrui.registry.postgres import Postgres
from bunrui.registry.storage import Storage
from tests.cluster import parts
from tests.registry.test_migration import check_migration
from tests.registry.test_retention import check_the_trail_records_its_pruning
from tests.server import free_port


class Host:
    def __init__(self, directory):
        self.directory = directory
        self.part, settings = parts.postgres(directory)
        self.url = settings["BUNRUI_DATABASE_URL"]
        self.port = conninfo_to_dict(self.url)["port"]

    def run(self, *statements):
        options = "-c default_transaction_read_only=off"
        with psycopg.connect(self.url, autocommit=True, options=options) as connection:
            for statement in statements:
                connection.execute(statement)


@pytest.fixture(scope="module")
def host():
    with parts.scratch() as directory, parts.running((host := Host(directory)).part):
        yield host


@pytest.fixture(scope="module")
def pooled(host):
    pooler, url = parts.pooler(host.directory, host.url)
    with parts.running(pooler):
        yield url


def ask(database, question):
    with database.write() as connection:
        return connection.scalar(text(question))


def test_a_registry_of_format_2_goes_on_serving_what_it_served(pooled):
    with closing(Postgres(pooled)) as database:
        check_migration(database)
        check_the_trail_records_its_pruning(database)


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
@pytest.mark.parametrize("is_pooled", [False, True])
def test_replicas_migrate_and_write_in_turn(host, pooled, is_pooled, level, tmp_path):
    name = f"{level.replace(' ', '_')}_{is_pooled:d}"
    host.run(
        f"CREATE DATABASE {name}",
        f"ALTER DATABASE {name} SET default_transaction_isolation = '{level}'",
    )
    url = f"{(pooled if is_pooled else host.url).rpartition('/')[0]}/{name}"

    def replica(number):
        storage, seen = Storage.open(tmp_path / str(number), url), []
        with closing(storage.database):
            for _ in range(10):
                with storage.change() as connection:
                    seen.append(connection.scalar(text("SELECT number FROM revision")))
                assert storage.revision() > seen[-1]
        return seen

    with ThreadPoolExecutor() as pool:
        seen = sorted(number for own in pool.map(replica, range(4)) for number in own)
    assert seen == list(range(seen[0], seen[0] + 40))


def test_urls_mean_what_they_mean_to_libpq(host):
    password = "p@ss/w:rd%?, é+"
    host.run(f"CREATE USER \"a@b\" PASSWORD '{password}'", 'CREATE DATABASE "my db"')
    user, port = f"a%40b:{quote(password, safe='')}", host.port
    socket = quote(str(host.directory / "postgres"), safe="")
    for url in (
        f"postgres://{user}@127.0.0.1:{port}/my%20db?sslmode=disable",
        f"postgresql+psycopg://{user}@127.0.0.1:{port}/my%20db",
        f"postgresql://{user}@{socket}:{port}/my%20db",
        f"postgresql://{user}@/my%20db?host={socket}&port={port}",
        f"postgresql://{user}@127.0.0.1:{free_port()},127.0.0.1:{port}/my%20db",
        f"postgresql://{user}@127.0.0.1:{port}/my%20db?target_session_attrs=primary",
    ):
        with closing(Postgres(url)) as database:
            assert ask(database, "SELECT current_user || current_database()") == "a@bmy db"


@pytest.mark.parametrize(
    ("demand", "cause"), [("sslmode=require", "SSL"), ("target_session_attrs=standby", "standby")]
)
def test_a_demand_that_the_host_cannot_meet_is_logged(host, demand, cause, caplog):
    with closing(Postgres(f"{host.url}?{demand}")) as database, pytest.raises(UnavailableError):
        ask(database, "SELECT 1")
    assert cause in caplog.text
    assert conninfo_to_dict(host.url)["password"] not in caplog.text


@pytest.mark.parametrize("password", ["se@cret", "se/cret", "12/cret", "se%cret", "%ffcret"])
def test_a_password_that_needs_escapes_is_refused_unquoted(password):
    with pytest.raises(InputError, match="%40") as raised:
        Postgres(f"postgresql://user:{password}@127.0.0.1/name")
    assert "cret" not in str(raised.value)


def test_writes_follow_the_host_that_takes_them(host):
    with parts.scratch() as directory, parts.running((first := Host(directory)).part):
        for each in (first, host):
            each.run("CREATE USER mover PASSWORD 'same'", "CREATE DATABASE moving OWNER mover")
        url = f"postgresql://mover:same@127.0.0.1:{first.port},127.0.0.1:{host.port}/moving"
        with closing(Postgres(url)) as database:
            assert ask(database, "SHOW port") == first.port
            first.run("ALTER DATABASE moving SET default_transaction_read_only = on")
            ask(database, "SELECT set_config('default_transaction_read_only', 'on', false)")
            with pytest.raises(UnavailableError), database.write() as connection:
                connection.execute(text("CREATE TABLE refused ()"))
            assert ask(database, "SHOW port") == host.port

        first.run("ALTER DATABASE moving RESET ALL")
        with closing(Postgres(url)) as database:
            assert ask(database, "SHOW port") == first.port
            first.part.kill()
            assert ask(database, "SHOW port") == host.port
