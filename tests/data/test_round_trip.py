"""A table saved again in any form gives the clean file's predictions."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from bunrui.data.readers import Expected, csv_file, csv_records, read_file
from bunrui.schemas.rows import ReadOptions
from tests.data.forms import FORMS
from tests.public_data import public
from tests.training import Trained, refusal

PHRASES = [
    "it broke, twice",
    'said "fine" and left',
    "とても良い商品でした",
    "two\nlines here",
    "1+1 is two",
]


def random_frame(seed):
    random = np.random.default_rng(seed)
    size = int(random.integers(25, 60))
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(random.integers(400, size=size), "D")
    columns = {
        "prix café": random.normal(2000, 900, size).round(2),
        "count": random.integers(-5, 50, size),
        "gappy": np.where(random.random(size) < 0.2, np.nan, random.normal(size=size).round(2)),
        "町": random.choice(["東京", "Köln", "a;b", "O'Neil", None], size),
        "flag": random.random(size) < 0.5,
        "day": days.strftime("%Y-%m-%d"),
        "remark": [" ".join(random.choice(PHRASES, 2)) for _ in range(size)],
    }
    order = random.permutation(list(columns))
    return pd.DataFrame({str(name): columns[name] for name in order}).assign(
        label=random.choice(["yes", "no", "多分"], size)
    )


def check_every_form(frame, target, **fields):
    clean = frame.to_csv(index=False)
    model = Trained(file=clean, target=target, validation="none", **fields)
    expected = model.scores(file=clean)
    for form, save in FORMS.items():
        file = save(frame)
        assert np.allclose(model.scores(file=file), expected), form
        retrained = Trained(file=file, target=target, validation="none", **fields)
        assert np.allclose(retrained.scores(file=clean), expected), form
    return model


@pytest.mark.parametrize("seed", range(6))
def test_random_tables(seed):
    types = check_every_form(random_frame(seed), "label").types
    assert [types[name] for name in ("gappy", "flag", "day", "remark")] == [
        *("number", "category", "date", "text")
    ]


@pytest.mark.parametrize(
    "name",
    "comma_in_quotes empty empty_crlf escaped_quotes json newlines newlines_crlf "  # noqa: SIM905
    "quotes_and_newlines simple simple_crlf utf8".split(),
)
def test_csv_spectrum(name):
    table = read_file(public(f"csv-spectrum/csvs/{name}.csv"), ReadOptions(), Expected())
    rows = zip(*map(table.cells, range(table.width)), strict=True)
    expected = json.loads(public(f"csv-spectrum/json/{name}.json").read_text())
    assert [dict(zip(table.names, row, strict=True)) for row in rows] == expected


@pytest.mark.parametrize("chunk", [37, 200, 1000])
def test_a_file_read_in_chunks_is_the_same_table(monkeypatch, chunk):
    file = random_frame(0).to_csv(index=False)
    model = Trained(file=file, types={"count": "category"})
    expected = model.scores(file=file)
    monkeypatch.setattr(csv_records, "_PIECE", chunk)
    monkeypatch.setattr(csv_file, "_BYTES_KEPT_AS_TEXT", 0)
    assert np.array_equal(model.scores(file=file), expected)
    assert (
        refusal(model.scores, file=file + "1,2\n" + file.partition("\n")[2]).code == "wrong_width"
    )


@pytest.mark.parametrize(
    ("encoding", "names"), [("cp932", ["東京都", "大阪府"]), ("cp1252", ["Zürich", "Orléans"])]
)
def test_an_encoding_is_found_however_late_it_shows(encoding, names):
    file = "size,label\n" + "1.25,plain\n" * 250_000 + "".join(f"2,{name}\n" for name in names * 20)
    for content in (file.encode(encoding), gzip.compress(file.encode(encoding), 1)):
        assert Trained(file=content, validation="none")["classes"] == sorted(["plain", *names])
