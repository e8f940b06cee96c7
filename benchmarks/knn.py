"""Exact 5-NN for 4,000 queries, from the rows to the labels."""

import numpy as np

from benchmarks.measure import Table, timed
from benchmarks.peer_algorithms import ask
from bunrui.fitting.warm_up import load_compiled_code
from bunrui.learners import Knn

PEERS = ["scikit-learn", "oneDAL", "FAISS"]


def run():
    load_compiled_code()
    table = Table(
        "k-NN (seconds)", "Rows × features", "Bunrui", *PEERS, "× the best", "Same labels"
    )
    random = np.random.default_rng(0)
    for size, width in [(16_000, 16), (48_000, 128), (9600, 784)]:
        rows, queries = random.normal(size=(size, width)), random.normal(size=(4000, width))
        labels = (rows[:, 0] > 0).astype(int)
        ours, predicted = timed(lambda r=rows, y=labels, q=queries: Knn().fit(r, y).predict(q))
        peers = [ask("knn", peer, rows=rows, labels=labels, queries=queries) for peer in PEERS]
        ratio = min(peer["predict"].median for peer in peers) / ours.median
        same = min(np.mean(predicted == peer["labels"]) for peer in peers)
        table.row(
            f"{size:,} × {width}", ours, *(peer["predict"] for peer in peers), ratio, f"{same:.2%}"
        )
        table.expect(ratio >= 1.5, f"1.5 × the best at {size:,} × {width}")
        table.expect(same > 0.999, "the same labels")
    yield table
