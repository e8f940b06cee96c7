"""Public tables as published, and a sample of each in every form."""

import io

import numpy as np
import pandas as pd
import pytest

from bunrui.data.readers import Expected, read_file
from bunrui.schemas.rows import ReadOptions
from tests.data.test_round_trip import check_every_form
from tests.public_data import public
from tests.training import Trained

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
