"""Requests of one turn are read as one table, and each must get just what it would get alone."""

import asyncio
import json

import numpy as np
import pytest

from bunrui.bootstrap import build_services
from bunrui.data.merged_rows import merged
from bunrui.errors import InputError
from bunrui.model.stored import state_of
from bunrui.registry.artifacts import ArtifactStore
from bunrui.registry.models import add_version
from bunrui.schemas.prediction import PredictRequest
from bunrui.services.serving import prediction
from bunrui.settings import Settings
from tests.training import Trained

USUAL = {"amount": 3.5, "plan": "a", "day": "2026-01-05"}
HARMLESS = [{"amount": 40}, {"amount": None}, {"plan": "new"}, {"plan": None}, {"day": None}]
TELLING = [{"amount": "1,234"}, {"amount": "1,5"}, {"day": "01/02/2026"}, {"day": "13/02/2026"}]
REFUSED = [{"amount": "many"}, {"plan": [1]}, {"day": "2026-13-45"}]


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    records = [
        {"amount": at / 3, "plan": "abc"[at % 3], "day": f"2026-01-{at % 28 + 1:02}"}
        for at in range(90)
    ]
    vectors = [[at / 3, at % 7] for at in range(90)]
    services = build_services(Settings(data_dir=tmp_path_factory.mktemp("models")))
    for name, rows in [("records", records), ("vectors", vectors)]:
        model = Trained("logistic", rows=rows, labels=[at // 30 for at in range(90)]).fresh
        artifact = ArtifactStore(services.storage.files.artifacts).save(state_of(model))
        with services.storage.change() as connection:
            add_version(connection, name, "{}", artifact)
        services.models.get(name, 1)
    yield services
    services.storage.database.close()


def answers(services, bodies):
    async def one(body):
        request = PredictRequest.model_validate_json(json.dumps(body | {"version": 1}))
        try:
            answer = await services.predictions.predict(request, None, False)
        except InputError as error:
            return error.detail
        return {
            name: value.round(9).tolist() if isinstance(value, np.ndarray) else value
            for name, value in answer.items()
        }

    async def in_one_turn():
        return await asyncio.gather(*map(one, bodies))

    return asyncio.run(in_one_turn())


def alone(services, bodies):
    return [answers(services, [body])[0] for body in bodies]


@pytest.mark.parametrize("others", [[], TELLING[:2], TELLING[2:], REFUSED])
def test_a_record_is_not_read_by_the_cells_of_other_callers(services, others):
    bodies = [
        {"model": "records", "rows": [USUAL | cells], **options}
        for cells in [{}, *HARMLESS, *others]
        for options in [{}, {"include": ["probabilities", "sets"]}, {"min_probability": 0.9}]
    ]
    assert answers(services, bodies) == alone(services, bodies)


def test_vectors_keep_their_own_rows_warnings_and_errors(services):
    parts = [[[1, 2]], [[29, 0], [15, 3]], [[None, 1]], [[2, 2], [9, None]], [[1]], [[1, 2], [3]]]
    bodies = [{"model": "vectors", "rows": rows, "include": ["scores"]} for rows in 2 * parts]
    assert answers(services, bodies) == alone(services, bodies)


def test_merged_requests_are_counted_one_by_one(services, monkeypatch):
    tables = []
    monkeypatch.setattr(prediction, "merged", lambda *of: tables.append(merged(*of)) or tables[-1])
    services.predictions.traffic.take()
    answers(services, [{"model": "records", "rows": [USUAL | cells]} for cells in HARMLESS])
    answers(services, [{"model": "vectors", "rows": [[1, 2], [3, 4]]}] * 3)
    counts = services.predictions.traffic.take()
    assert [table.size for table in tables] == [5, 6]
    assert [counts[name, 1][:2].tolist() for name in ("records", "vectors")] == [[5, 5], [6, 3]]


@pytest.mark.parametrize("odd_ids", [["x"], ["id0"], ["x", "y"], [""]])
def test_each_caller_has_its_own_ids_kept(services, monkeypatch, odd_ids):
    def kept_by(ask):
        kept = set()

        def note(key, ids, at_us, labels, shares, pending):
            kept.update(zip(ids, labels.tolist(), map(tuple, shares.round(9)), strict=True))
            return True

        monkeypatch.setattr(services.predictions.keeper, "note", note)
        return ask(services, bodies), kept

    bodies = [{"model": "vectors", "rows": [[7 * at, 1]], "ids": [f"id{at}"]} for at in range(5)]
    bodies.insert(2, {"model": "vectors", "rows": [[20, 2]], "ids": odd_ids})
    bodies.append({"model": "vectors", "rows": [[3, 3], [28, 0]], "ids": [1, 2]})
    bodies.append({"model": "vectors", "rows": [[3, 3]]})
    together, kept = kept_by(answers)
    assert (together, kept) == kept_by(alone) and len(kept) >= 7
