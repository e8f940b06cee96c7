"""SVM training and prediction beside LIBSVM, as scikit-learn ships it, and Intel's oneDAL."""

import statistics

import numpy as np
from sklearn.datasets import make_classification, make_moons
from sklearn.svm import SVC

from benchmarks import datasets
from benchmarks.measure import Table, in_new_process, timed
from benchmarks.peer_algorithms import ask
from bunrui.fitting.warm_up import load_compiled_code
from bunrui.learners import Svm
from tests.oracles import dual_objective
from tests.public_data import public
from tests.training import Trained


def usual_problems():
    rows, labels = letter = datasets.standardised("letter.csv", 0)
    b_or_r = np.isin(labels, [1, 17])
    yield "letter, B against R", rows[b_or_r], labels[b_or_r], 1
    yield "spambase", *datasets.standardised("spambase.csv", -1), 1
    yield "MAGIC, C 1", *datasets.magic(), 1
    yield "MAGIC, C 32", *datasets.magic(), 32
    yield "MNIST 5k, odd against even, C 10", *datasets.odd_digits(), 10
    yield "a9a", *datasets.a9a(), 1
    yield "letter, 26 classes", *letter, 1


def hard_problems():
    """With the ratio that each should reach."""
    yield (
        "10,000 noisy rows of 10, C 100",
        *make_classification(10_000, 10, flip_y=0.1, random_state=0),
        100,
        1.5,
    )
    yield "5,000 noisy rows of 2, C 1,000", *make_moons(5000, noise=0.35, random_state=0), 1000, 1
    many = make_classification(5000, 20, n_informative=15, n_classes=50, random_state=0)
    yield "50 classes", *many, 1, 1.5
    yield "200 rows", *make_classification(200, 20, random_state=0), 1, 1
    yield "4,000 sparse rows of 50,000", *datasets.sparse_documents(4000), 1, 1


def beside_both():
    fits = Table(
        "SVM training (seconds)",
        "Data",
        "Bunrui",
        "LIBSVM",
        "oneDAL",
        "× LIBSVM",
        "× oneDAL",
        "Same labels",
        "Objectives differ by",
    )
    ratios, predictions = [], []
    for name, rows, labels, cost in usual_problems():
        queries = np.resize(
            rows[np.random.default_rng(0).permutation(len(rows))], (3000, rows.shape[1])
        )
        ours, model = timed(lambda c=cost, r=rows, y=labels: Svm(C=c).fit(r, y), seconds=5)
        predicting, predicted = timed(lambda m=model, q=queries: m.predict(q))
        peers = [
            ask("svm", peer, rows=rows, labels=labels, queries=queries, cost=cost)
            for peer in ("LIBSVM", "oneDAL")
        ]
        ratios.append([peer["fit"].median / ours.median for peer in peers])
        gaps = [abs(model.facts_["objective"] / of - 1) for of in peers[0].get("objective", ())]
        decided = model.class_scores(queries).max(axis=1) > 0  # elsewhere LIBSVM's vote is tied
        same = np.mean((predicted == peers[0]["labels"])[decided])
        fits.row(
            name,
            ours,
            *(peer["fit"] for peer in peers),
            *ratios[-1],
            f"{same:.1%}",
            "".join(f"{gap:.0e}" for gap in gaps),
        )
        fits.expect(all(gap < 1e-3 for gap in gaps), f"the same objective on {name}")
        fits.expect(same > 0.995, f"LIBSVM's labels on {name}")
        fits.expect(ratios[-1][0] >= 5 or name not in ("MAGIC, C 1", "a9a"), f"5 × on {name}")
        predictions.append((name, predicting, *(peer["predict"] for peer in peers)))
    means = [statistics.geometric_mean(of) for of in zip(*ratios, strict=True)]
    fits.row("Geometric mean", "", "", "", *means, "", "")
    fits.expect(means[0] >= 15, "15 × LIBSVM")
    fits.expect(means[1] >= 5, "5 × oneDAL")
    yield fits

    table = Table(
        "SVM prediction of 3,000 rows (seconds)",
        "Data",
        "Bunrui",
        "LIBSVM",
        "oneDAL",
        "× LIBSVM",
        "× oneDAL",
    )
    for name, ours, libsvm, onedal in predictions:
        table.row(
            name, ours, libsvm, onedal, libsvm.median / ours.median, onedal.median / ours.median
        )
        table.expect(libsvm.median >= 20 * ours.median, f"20 × LIBSVM on {name}")
        table.expect(onedal.median >= 2 * ours.median, f"2 × oneDAL on {name}")
    yield table


def where_batching_is_weak():
    table = Table(
        "SVM training where batching is weak (seconds)",
        "Data",
        "Bunrui",
        "LIBSVM",
        "Ratio",
        "Objectives differ by",
    )
    for name, rows, labels, cost, wanted in hard_problems():
        repeats = 25 if len(labels) < 1000 else 5
        ours, model = timed(lambda c=cost, r=rows, y=labels: Svm(C=c).fit(r, y), repeats, 5)
        theirs, oracle = timed(
            lambda c=cost, r=rows, y=labels: SVC(C=c, cache_size=2000).fit(r, y), repeats, 5
        )
        difference = (
            abs(model.facts_["objective"] / dual_objective(oracle) - 1)
            if labels.max() == 1
            else None
        )
        table.row(
            name,
            ours,
            theirs,
            theirs.median / ours.median,
            "" if difference is None else f"{difference:.0e}",
        )
        table.expect(theirs.median >= wanted * ours.median, f"{wanted} × on {name}")
        table.expect((difference or 0) < 1e-3, f"the same objective on {name}")
    return table


def train_a9a_as_the_service_does():
    return Trained("svm", public("libsvm/a9a").read_bytes(), scale="none")["metrics"]["accuracy"]


def run():
    load_compiled_code()
    yield from beside_both()
    yield where_batching_is_weak()
    table = Table("From file to validated model", "Data", "Accuracy", "Peak memory (MB)")
    accuracy, megabytes = in_new_process(train_a9a_as_the_service_does)
    table.row("a9a", f"{accuracy:.1%}", megabytes)
    table.expect(megabytes < 1000, "a9a under 1 GB")
    yield table
