"""Exact 5-NN for up to 4,000 queries, from the rows to the labels."""

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from benchmarks import datasets
from benchmarks.measure import Table, timed
from benchmarks.peer_algorithms import ask
from bunrui.fitting.warm_up import load_compiled_code
from bunrui.learners import Knn
from tests.public_data import public

PEERS = ["oneDAL", "FAISS"]


def measurements(name):
    """A business table's number columns, standardised, and whether a row is of the first class."""
    target = pd.read_csv(public("business/index.tsv"), sep="\t", index_col="name").target[name]
    table = pd.read_csv(public(f"business/{name}.csv.gz"))
    labels, numbers = pd.factorize(table.pop(target))[0], table.select_dtypes("number")
    return scale(numbers.fillna(numbers.median()).to_numpy(float)), labels == 0


def problems():
    """Labels have two values, so that no vote is tied."""
    random = np.random.default_rng(0)
    for size, width in [(100_000, 3), (16_000, 16), (48_000, 128), (9600, 784)]:
        rows = random.normal(size=(size + 4000, width))
        yield "normal", rows[4000:], (rows[4000:, 0] > 0).astype(int), rows[:4000]
    tables = {"letter": datasets.standardised("letter.csv", 0), "mnist5k": datasets.odd_digits()}
    for name in ("electricity", "credit_card_default", "give_me_some_credit", "dry_bean"):
        tables[name] = measurements(name)
    for name, (rows, labels) in tables.items():
        asked, kept = np.split(random.permutation(len(rows)), [min(4000, len(rows) // 5)])
        yield name, rows[kept], labels[kept] % 2, rows[asked]


def exact_votes(rows, labels, queries):
    """By scikit-learn in float64, and where no tie is near: it gives a tied place to one row."""
    distances, nearest = NearestNeighbors(n_neighbors=6).fit(rows).kneighbors(queries)
    is_clear = distances[:, 5] ** 2 - distances[:, 4] ** 2 > 1e-6 * (queries**2).sum(axis=1)
    return labels[nearest[:, :5]].sum(axis=1) > 2, is_clear


def run():
    load_compiled_code()
    exactness = "Exact labels", "The worse peer's"
    table = Table(
        "k-NN (seconds)", "Data", "Rows × features", "Bunrui", *PEERS, "× the best", *exactness
    )
    for name, rows, labels, queries in problems():
        shape = "{:,} × {}".format(*rows.shape)
        ours, predicted = timed(lambda r=rows, y=labels, q=queries: Knn().fit(r, y).predict(q))
        peers = [ask("knn", peer, rows=rows, labels=labels, queries=queries) for peer in PEERS]
        ratio = min(peer["predict"].median for peer in peers) / ours.median
        exact, is_clear = exact_votes(rows, labels, queries)
        same = np.mean((predicted == exact)[is_clear])
        theirs = min(np.mean((peer["labels"] == exact)[is_clear]) for peer in peers)
        times = (peer["predict"] for peer in peers)
        table.row(name, shape, ours, *times, ratio, f"{same:.2%}", f"{theirs:.2%}")
        table.expect(ratio >= 1.5, f"1.5 × the best on {name}, {shape}")
        table.expect(same == 1, f"the exact labels on {name}")
    yield table
