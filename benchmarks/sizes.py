"""`auto` on tables that are long, wide, or of many classes or levels, beside LightGBM in 30 s."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.business import Business
from benchmarks.match import match_on, members_of
from benchmarks.measure import Table
from tests.server import Server

TEST_ROWS = 20_000


def made(name, frame, labels, codes=()):
    frame = frame.assign(label=np.char.add("class ", labels.astype(str)))
    return Business(name, "label", list(codes), frame[TEST_ROWS:], frame[:TEST_ROWS])


def clusters(name, rows, columns, informative, classes, each, decimals=3):
    shape = {"n_informative": informative, "n_classes": classes, "n_clusters_per_class": each}
    numbers, labels = make_classification(
        rows + TEST_ROWS, columns, **shape, flip_y=0.03, random_state=0
    )
    return made(name, pd.DataFrame(numbers.round(decimals)).add_prefix("x"), labels)


def many_levels():
    random, rows = np.random.default_rng(0), 200_000 + TEST_ROWS
    shops, numbers = (20_000 * random.random(rows) ** 2).astype(int), random.normal(size=(rows, 5))
    odds = (
        random.normal(size=20_000)[shops]
        + numbers[:, 0] * numbers[:, 1]
        + np.sin(2 * numbers[:, 2])
    )
    frame = (
        pd.DataFrame(numbers.round(3))
        .add_prefix("x")
        .assign(shop=np.char.add("s", shops.astype(str)))
    )
    return made("20,000 levels", frame, random.logistic(size=rows) < odds - 1)


def reviews():
    """Of 200 made-up words, a few of which lean one way."""
    random, rows = np.random.default_rng(0), 20_000 + TEST_ROWS
    letters = random.choice(list("etaoinshrdlucmfw"), (30_000, 9))
    words = np.array(["".join(word[: 3 + at % 6]) for at, word in enumerate(letters)])
    chosen = (30_000 ** random.random((rows, 200))).astype(int) - 1
    leanings = random.normal(size=30_000) * (random.random(30_000) < 0.1) * (np.arange(30_000) > 30)
    frame = pd.DataFrame({"review": [" ".join(own) for own in words[chosen].tolist()]})
    return made("20,000 reviews", frame, random.logistic(size=rows) < leanings[chosen].sum(axis=1))


TABLES = [
    lambda: clusters("1,000,000 × 20", 1_000_000, 20, 12, 2, 16),
    lambda: clusters("30,000 × 2,000", 30_000, 2000, 20, 2, 4, decimals=1),
    lambda: clusters("300,000 of 300 classes", 300_000, 20, 15, 300, 1),
    many_levels,
    reviews,
]


def peak_megabytes(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def run():
    columns = "Seconds", "Peak (MB)", "Rows used", "auto", "LightGBM", "Its seconds", "Members"
    table = Table("Error on large tables", "Table", *columns)
    for make in TABLES:
        with tempfile.TemporaryDirectory() as directory, match_on(make()) as match:
            with Server(Path(directory)) as server:
                ours, version = match.ours(server)
                assert ours is not None, version
                peak = peak_megabytes(*server.training_processes())
            theirs = None if make is reviews else match.peer("lightgbm_in_time")
        name, used = match.table.name, version["params"].get("rows") or version["rows"]
        shown = (f"{theirs.error:.4f}", theirs.seconds) if theirs else ("", "")
        table.row(
            name, ours.seconds, peak, f"{used:,}", f"{ours.error:.4f}", *shown, members_of(version)
        )
        table.expect(ours.seconds <= 36 and peak < 4096, f"36 s and 4 GB on {name}")
        table.expect(ours.error <= (theirs or ours).error, f"as good as LightGBM on {name}")
    yield table
