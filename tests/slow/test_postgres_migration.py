import tempfile
from contextlib import closing
from pathlib import Path

from bunrui.registry.postgres import Postgres
from tests.cluster.parts import postgres
from tests.registry.test_migration import check_migration
from tests.registry.test_retention import check_the_trail_records_its_pruning


def test_a_registry_of_format_2_goes_on_serving_what_it_served():
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o711)  # PostgreSQL may run as another user
        server, settings = postgres(Path(directory))
        try:
            server.start()
            with closing(Postgres(settings["BUNRUI_DATABASE_URL"])) as database:
                check_migration(database)
                check_the_trail_records_its_pruning(database)
        finally:
            server.stop()
