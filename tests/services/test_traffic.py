from datetime import timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import func, select

from bunrui.assessment.drift import MOST_COLUMNS
from bunrui.data.schema import Cells
from bunrui.registry import tables, traffic as stored_traffic
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import add_version
from bunrui.registry.storage import Storage
from bunrui.services.monitoring import Monitor
from bunrui.services.serving import traffic as counting
from bunrui.services.serving.cache import Served
from bunrui.services.serving.drift import drift_of
from tests.training import Trained

MODEL = Trained(rows=[[at] for at in range(200)], labels=[0, 1] * 100, validation="none").stored
SERVED = Served("model", 1, MODEL)


@pytest.fixture
def traffic(tmp_path):
    storage = Storage.open(tmp_path)
    artifact = ArtifactStore(storage.files.artifacts).save({})
    with storage.change() as connection:
        add_version(connection, "model", "{}", artifact)
    yield counting.Traffic(stored_traffic.TrafficStore(storage.database), Monitor(dict))
    storage.database.close()


def send(traffic, values):
    cells = Cells(np.array(values, float)[:, None], np.empty((len(values), 0), np.intp))
    traffic.note(SERVED, cells, np.arange(len(values)) % 2)


@pytest.mark.parametrize("most_waiting", [100, 2000, 10**6])
def test_every_row_counts_once_whatever_its_batch(traffic, monkeypatch, most_waiting):
    monkeypatch.setattr(counting, "_MOST_WAITING_CELLS", most_waiting)
    for at in range(1000):
        send(traffic, [at % 200])
    send(traffic, [-1] * 19_000)
    drift = drift_of(SERVED, [], traffic, 24, None)
    assert (drift.rows, drift.requests, drift.columns[0].new) == (20_000, 1001, 0.95)


def test_thirteen_months_are_kept_by_the_day_and_a_week_by_the_hour(traffic, monkeypatch):
    now = 24 * 20_000 + 12
    ages = [24 * 397, 24 * 396 + 5, 24 * 396, 24 * 30 + 1, 24 * 30, 168, 167, 1, 0]
    for age in ages:
        clock = SimpleNamespace(time=lambda age=age: 3600 * (now - age))
        monkeypatch.setattr(stored_traffic, "time", clock)
        send(traffic, range(200) if age > 168 else [7] * 200)
        traffic.flush()
    week, year = drift_of(SERVED, [], traffic, 168, None), drift_of(SERVED, [], traffic, 24, 397)
    assert (week.rows, len(week.rows_by_hour), year.rows) == (600, 3, 1600)
    assert year.rows_by_hour == week.rows_by_hour
    today = year.by_day[-1].day
    assert [(today - day.day, day.rows, day.drifted_columns) for day in year.by_day] == [
        (timedelta(age), 400, MODEL.schema.names if age <= 7 else []) for age in (396, 30, 7, 0)
    ]
    with traffic.store.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(tables.traffic)) == 2 + 4


def test_columns_past_the_limit_are_listed(traffic, monkeypatch):
    monkeypatch.setitem(MOST_COLUMNS, "category", 1)
    rows = [{"town": "ab"[at % 2], "street": "cde"[at % 3]} for at in range(12)]
    model = Trained(rows=rows, labels=[0, 0, 1] * 4, validation="none").stored
    (column,) = drift_of(SERVED._replace(model=model), [], traffic, 24, None).unchecked
    assert (column.name, column.reason) == ("street", "past the first 1 category columns")
