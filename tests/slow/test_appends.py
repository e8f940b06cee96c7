"""An append that reads only its own rows, against one that reads every row."""

import json
import logging
import random
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from sqlalchemy import update

from bunrui.errors import InputError, StorageError
from bunrui.registry import tables
from bunrui.registry.copying import back_up, restore
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.storage import Storage
from bunrui.schemas.datasets import AppendRequest, DatasetRequest
from bunrui.services.datasets.distinct import DistinctCount, number_hashes
from bunrui.services.datasets.reading import stored_table
from bunrui.services.datasets.storing import Datasets


def datasets_in(directory):
    storage = Storage.open(directory)
    return Datasets(DatasetStore(storage.database, storage.files.datasets))


def send(datasets, to, rows, as_file=False, **options):
    """The summary, or the refusal."""
    request = AppendRequest if to else DatasetRequest
    act = (lambda *given: datasets.append(to, *given)) if to else datasets.create
    try:
        if not as_file:
            return act(request.model_validate_json(json.dumps({"rows": rows} | options)), None)
        lines = [rows[0], *(["" if c is None else c for c in row.values()] for row in rows)]
        with datasets.store.files.draft() as draft:
            draft.file.write("".join("\t".join(map(str, line)) + "\n" for line in lines).encode())
            return act(request(**options), draft)
    except InputError as error:
        return error.code, error.detail


def row(rng, at):
    return {
        "id": at,
        "size": rng.choice([round(rng.gauss(0, 9), 2)] * 8 + [None, "refused"]),
        "rate": f"{rng.randrange(50)}%",
        "flag": rng.randrange(2),
        "day": f"2026-03-{rng.randrange(1, 29):02}",
        "vague": f"{rng.randrange(1, 13)}/{rng.randrange(1, 13)}/2026",
        "town": rng.choice(["Oslo", "oslo", "Bern", "Rome", "n/a"]),
        "note": f"a remark on case {rng.randrange(200)}",
        "later": None,
        "label": rng.choice(["cat", "cat", "Cat", "dog", None]),
    }


ODDITIES = [
    *[{"size": cell} for cell in ("heavy", "Refused", "5 kg", "$5", "€5", "1,234", -0.0, "1e999")],
    *[{"rate": cell} for cell in (0.12, 12, "900%", 12)],
    *[{"flag": cell} for cell in ("yes", 7, "yes")],
    *[{"day": cell} for cell in ("soon", "1/2/2026", "25/2/2026", "1/2/2026", "2/25/2026")],
    *[{"town": cell} for cell in ("ROME", "Kyiv", None, 5)],
    *[{"label": cell} for cell in ("DOG", "dog.", "bird", 3, ["a"])],
    *[{"vague": "25/1/2026"}, {"vague": "1/25/2026"}, {"later": "?"}, {"later": 4}, {"more": 1}],
    *[{"note": None}, {"note": ["a"]}, {"note": "plain again"}],
]


def check_against_whole_readings(directory, first, batches, **options):
    """Returns how many appends read only their own rows."""
    quick, whole = datasets_in(directory / "quick"), datasets_in(directory / "whole")
    one, other = (send(datasets, None, *first, **options).id for datasets in (quick, whole))
    own = 0
    for batch in batches:
        with whole.store.database.write() as connection:
            connection.execute(update(tables.datasets).values(tally=None))
        got, expected = send(quick, one, *batch), send(whole, other, *batch)
        if not isinstance(expected, tuple) and not isinstance(got, tuple):
            own += got.judged_rows is not None
            apart = {"id", "created_at", "judged_rows"}
            for pair in zip(got.columns, expected.columns, strict=True):
                assert vars(pair[0]) == vars(pair[1]), batch
            got, expected = got.model_dump(exclude=apart), expected.model_dump(exclude=apart)
        assert got == expected, batch
    return own


@pytest.mark.parametrize("as_file", [False, True])
def test_summaries_and_refusals_are_those_of_a_whole_reading(tmp_path, as_file):
    rng = random.Random(0)
    first = [row(rng, at) for at in range(300)], as_file
    batches = [
        ([row(rng, 300 + at) | odd], at % 3 == 0 and list not in map(type, odd.values()))
        for at, odd in enumerate(ODDITIES)
    ]
    assert check_against_whole_readings(tmp_path, first, batches) > 12


def plain_rows(start, size):
    return [{"x": at * 0.37 % 5, "label": at % 2} for at in range(start, start + size)]


def test_appends_read_a_bounded_number_of_parts_each(tmp_path):
    datasets = datasets_in(tmp_path)
    datasets.store.files.content = reads = Mock(wraps=datasets.store.files.content)
    made = send(datasets, None, plain_rows(0, 100))
    for at in range(1, 31):
        grown = send(datasets, made.id, plain_rows(100 * at, 100))
    assert [of.rows for of in grown.classes] == [1550, 1550]
    assert reads.call_count < 7 * 30  # 496 if each read them all


@pytest.mark.parametrize("kinds", [3_000, 100_000, 2**50])
def test_distinct_values_are_counted_exactly_or_closely(kinds):
    values = np.random.default_rng(0).integers(kinds, size=250_000).astype(float)
    first = np.unique(values[:200_000])
    counted = DistinctCount.of(number_hashes(first), len(first), 4096)
    for start in range(200_000, 250_000, 1000):
        counted = counted.plus(number_hashes(np.unique(values[start : start + 1000])), start)
    assert counted.count == pytest.approx(len(np.unique(values)), rel=0.02 * (kinds == 100_000))


@pytest.mark.parametrize("release", ["1", "2"])
def test_a_data_set_of_an_earlier_release_takes_appends(tmp_path, release):
    recorded = Path(__file__).parents[1] / "formats" / release
    datasets = datasets_in(shutil.copytree(recorded, tmp_path / "old"))
    (before,) = datasets.store.list(10, None).items
    grown = send(datasets, before.id, before.preview[:1])
    table = stored_table(datasets.store.files, datasets.store.manifest(before.id))
    assert grown.rows == table.size == before.rows + 1


def test_a_damaged_part_is_named_and_a_restore_mends_it(tmp_path, caplog):
    datasets, storage = datasets_in(tmp_path / "live"), Storage.open(tmp_path / "live")
    made, files = send(datasets, None, plain_rows(0, 4)), storage.files.datasets
    send(datasets, made.id, plain_rows(4, 4))
    back_up(storage, tmp_path / "sound")
    manifest = datasets.store.manifest(made.id)
    key = manifest.parts[1].key
    files.write(key, files.read(key).replace(b'"label":0', b'"label":1'))
    message = f"Part 2 of data set {made.id} is damaged"
    with pytest.raises(StorageError, match=message), caplog.at_level(logging.ERROR):
        stored_table(files, manifest)
    assert message in caplog.text
    with pytest.raises(StorageError, match=message):
        send(datasets, made.id, plain_rows(8, 1))
    assert len(files.written_at()) == 2
    assert back_up(storage, tmp_path / "later").damaged == [f"datasets/{key}"]
    restore(tmp_path / "sound", storage, replace=True)
    assert send(datasets, made.id, plain_rows(8, 1)).rows == 9


def test_a_data_set_stored_under_wider_limits_still_opens(tmp_path, monkeypatch):
    datasets, rows = datasets_in(tmp_path), plain_rows(0, 50)
    stored = send(datasets, None, rows, as_file=True)
    monkeypatch.setattr("bunrui.data.limits.MAX_LINES", 10)
    monkeypatch.setattr("bunrui.data.limits.MAX_LINE_LENGTH", 5)
    assert send(datasets, None, rows, as_file=True)[0] == "too_large"
    assert stored_table(datasets.store.files, datasets.store.manifest(stored.id)).size == 50
