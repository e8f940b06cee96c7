"""Public data as matrices, read by other libraries so that every contestant gets the same."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import normalize, scale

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


def odd_digits():
    table = pd.read_csv(public("tables/mnist5k.csv.gz"), header=None).to_numpy()
    return np.ascontiguousarray(table[:, :-1] / 255), table[:, -1] % 2


def sparse_documents(size):
    """Made-up texts of 100 words from 50,000, with Zipf's frequencies, as rows of length 1."""
    random = np.random.default_rng(0)
    labels = random.integers(2, size=size)
    words = (50_000 ** random.random((size, 100))).astype(np.int32) - 1
    words[:, :5] = 200 + 40 * labels[:, None] + random.integers(60, size=(size, 5))
    counts = sparse.csr_matrix(
        (np.ones(words.size), words.ravel(), np.arange(size + 1) * 100), (size, 50_000)
    )
    counts.sum_duplicates()
    return normalize(counts.sqrt()), labels
