"""What a flush could not write is written by a later one, once."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from sqlalchemy import func, select

from bunrui.bootstrap import build_services
from bunrui.data.json_table import json_table
from bunrui.errors import StorageError
from bunrui.model.stored import state_of
from bunrui.registry import tables, traffic
from bunrui.registry.aliases import Aliases
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import add_version
from bunrui.schemas.prediction import PredictRequest
from bunrui.schemas.releases import AliasRequest
from bunrui.services.serving.agreement import Scored
from bunrui.settings import Settings
from tests.training import Trained

ROWS = [[at] for at in range(10)]


@pytest.fixture
def services(tmp_path):
    services = build_services(Settings(data_dir=tmp_path, database_url=None, storage_url=None))
    storage, trained = services.storage, Trained(rows=ROWS, labels=[0] * 5 + [1] * 5)
    for _ in range(2):
        artifact = ArtifactStore(storage.files.artifacts).save(state_of(trained.fresh))
        with storage.change() as connection:
            add_version(connection, "model", json.dumps(trained.report), artifact)
    Aliases(storage).set("model", "production", AliasRequest(version=1, shadow={"version": 2}))
    yield services
    storage.database.close()


@contextmanager
def refusing(database, table):
    """The database itself refuses, as a full or locked one does."""
    with database.write() as connection:
        connection.exec_driver_sql(f"ALTER TABLE {table} RENAME TO away_{table}")
    yield
    with database.write() as connection:
        connection.exec_driver_sql(f"ALTER TABLE away_{table} RENAME TO {table}")


def answer(services, ids):
    served, table = services.models.get("model", None, 0.5), json_table(ROWS)
    cells = served.model.read(table, None, None)[0]
    chosen, request = served.model.decide(cells, None)[1], PredictRequest(model="model", rows=ROWS)
    services.predictions.traffic.note(served, cells, chosen)
    services.predictions.agreements.note(Scored(served, request, table, chosen, ids, 1))


def test_traffic_keeps_its_hours_and_a_long_outage_its_sum(services, monkeypatch):
    counting, start = services.predictions.traffic, traffic.this_hour()
    with refusing(services.storage.database, "traffic"):
        for hour in range(start, start + 30):
            monkeypatch.setattr(traffic, "time", SimpleNamespace(time=lambda at=hour: 3600 * at))
            answer(services, None)
            with pytest.raises(StorageError):
                counting.flush()
    counting.flush(), counting.flush()
    assert [of[0] for of in counting.store.since("model", 1, 0).values()] == [60] + [10] * 24


def test_a_trials_counts_and_its_answers_outlast_an_outage(services):
    database, predictions = services.storage.database, services.predictions
    with refusing(database, "answers"):
        for turn in "ab":
            answer(services, [f"{turn}{at}" for at in range(10)])
            with refusing(database, "trials"), pytest.raises(StorageError):
                predictions.agreements.flush()
            with pytest.raises(StorageError):
                predictions.keeper.flush()
    for part in (predictions.agreements, predictions.keeper) * 2:
        part.flush()
    with database.read() as connection:
        trial = connection.execute(select(tables.trials)).one()
        assert (trial.rows, trial.agreed, trial.failed) == (20, 20, 0)
        assert connection.scalar(select(func.count()).select_from(tables.answers)) == 20
