"""Public data as matrices, read by other libraries so that every contestant gets the same."""

import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import scale

from tests.public_data import public


def standardised(name, label_column):
    table = pd.read_csv(public(f"tables/{name}"), header=None)
    labels = table.pop(table.columns[label_column])
    return scale(table.to_numpy(float)).copy(order="C"), pd.factorize(labels, sort=True)[0]


def magic():
    return standardised("magic.csv", -1)


def a9a():
    rows, labels = load_svmlight_file(public("libsvm/a9a"))
    return rows.toarray(), labels
