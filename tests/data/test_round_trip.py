"""A table saved again in any form gives the clean file's predictions."""

import gzip
import io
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


TABLES = {
    "adult.data": (-1, 32_561),
    "adult.test": (-1, 16_281),
    "breast-cancer-wisconsin.csv": (-1, 699),
    "breast-cancer.csv": (-1, 286),
    "iris-kaggle.csv": ("Species", 150),
    "jma-weather.csv": ("最多風向(16方位)", 365),
    "letter.csv": (0, 20_000),
    "magic.csv": (-1, 19_020),
    "mnist5k.csv.gz": (-1, 5000),
    "penguins.csv": ("species", 344),
    "penguins_raw.csv": ("Species", 344),
    "raisin.xlsx": ("Class", 900),
    "spambase.csv": (-1, 4601),
    "vowel.test.csv": ("y", 462),
    "vowel.train.csv": ("y", 528),
    "winequality-red.csv": ("quality", 1599),
    "../arff/credit-g.arff": (None, 1000),
    "../arff/iris.arff": (None, 150),
    "../arff/soybean.arff": ("class", 683),
    "../arff/vote.arff": ("Class", 435),
    "../arff/weather.nominal.arff": (None, 14),
}


@pytest.mark.parametrize("name", TABLES)
def test_public_tables(name):
    content, (target, rows) = public(f"tables/{name}").read_bytes(), TABLES[name]
    model = Trained(file=content, target=target)
    assert model["rows"] == len(model.labels(file=content)) == rows

    table = read_file(content, ReadOptions(), Expected([target] * isinstance(target, str)))
    some = slice(None, None, 1 + table.size * table.width // 2000)
    names = [f"{'c' * (table.header is None)}{name}" for name in table.names]
    cells = pd.DataFrame({name: table.cells(at)[some] for at, name in enumerate(names)})
    frame = pd.read_csv(io.StringIO(cells.to_csv(index=False)), na_values="?")
    label = names[table.names.index(model["target"])]
    frame[label] = np.where(frame[label] == frame[label][0], "first", "other")
    check_every_form(frame, label)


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
