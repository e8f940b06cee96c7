"""Real tables, split once into training rows and test rows that no tuning sees."""

import io
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bunrui.data.readers import Expected, read_file
from bunrui.schemas.rows import ReadOptions
from tests.public_data import public
from tests.training import Trained

BUNDLED = ["iris", "wine", "breast_cancer", "digits"]
FILES = {
    "tables/penguins.csv": 0,
    "tables/breast-cancer.csv": -1,
    "tables/breast-cancer-wisconsin.csv": -1,
    "tables/raisin.xlsx": -1,
    "tables/winequality-red.csv": -1,
    "arff/credit-g.arff": -1,
    "arff/vote.arff": -1,
    "arff/soybean.arff": -1,
    "tables/spambase.csv": -1,
    "tables/magic.csv": -1,
    "tables/letter.csv": 0,
    "tables/adult.data": -1,
    "tables/mnist5k.csv.gz": -1,
}
NAMES = [*BUNDLED, *FILES]


def load(name):
    """The features as a frame, and the labels as text."""
    if name in BUNDLED:
        rows, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        return pd.DataFrame(rows).add_prefix("c"), np.char.add("class ", labels.astype(str))
    table = read_file(public(name), ReadOptions(), Expected())
    cells = pd.DataFrame({f"c{at}": table.cells(at) for at in range(table.width)})
    labels = np.char.add("class ", cells.pop(cells.columns[FILES[name]]).to_numpy(str))
    return pd.read_csv(io.StringIO(cells.to_csv(index=False)), na_values="?"), labels


class Part(NamedTuple):
    frame: pd.DataFrame
    labels: np.ndarray

    def csv(self):
        return self.frame.copy().assign(label=self.labels).to_csv(index=False)

    def trained(self, algorithm, **fields):
        return Trained(algorithm, self.csv(), header=True, **fields)


def split(frame, labels, seed, most=None):
    """70% to train on, up to `most` rows, and up to 5,000 of the rest. Repeated rows count once."""
    most = most or (3000 if frame.shape[1] < 500 else 1200)  # so that the grid search ends soon
    once = ~frame.duplicated().to_numpy()
    frame, labels = frame[once], labels[once]
    size = min(int(0.7 * len(labels)), most)
    sizes = {"train_size": size, "test_size": min(len(labels) - size, 5000)}
    parts = train_test_split(frame, labels, **sizes, stratify=labels, random_state=seed)
    return Part(*parts[::2]), Part(*parts[1::2])


def peer(estimator):
    """With the preprocessing that a practitioner would give it."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    return make_pipeline(columns, estimator)


def short(name):
    return name.rpartition("/")[2].partition(".")[0]
