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


def has_no_tie(rows, queries):
    """The peers give a tied last place to one row, and their float32 makes near ties real ones."""
    distances = NearestNeighbors(n_neighbors=6).fit(rows).kneighbors(queries)[0] ** 2
    return distances[:, 5] - distances[:, 4] > 1e-6 * (queries**2).sum(axis=1)


def run():
    load_compiled_code()
    table = Table(
        "k-NN (seconds)", "Data", "Rows × features", "Bunrui", *PEERS, "× the best", "Same labels"
    )
    for name, rows, labels, queries in problems():
        shape = "{:,} × {}".format(*rows.shape)
        ours, predicted = timed(lambda r=rows, y=labels, q=queries: Knn().fit(r, y).predict(q))
        peers = [ask("knn", peer, rows=rows, labels=labels, queries=queries) for peer in PEERS]
        ratio = min(peer["predict"].median for peer in peers) / ours.median
        clear = has_no_tie(rows, queries)
        same = min(np.mean((predicted == peer["labels"])[clear]) for peer in peers)
        table.row(name, shape, ours, *(peer["predict"] for peer in peers), ratio, f"{same:.2%}")
        table.expect(ratio >= 1.5, f"1.5 × the best on {name}, {shape}")
        table.expect(same > 0.999, f"the same labels on {name}")
    yield table
