"""`auto` over HTTP beside CatBoost, LightGBM and AutoGluon, on business tables."""

import os
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import psutil
from pandas import to_numeric
from sklearn.datasets import load_iris

from benchmarks import business
from benchmarks.load import load
from benchmarks.match import match_on, members_of
from benchmarks.measure import Table, timed
from tests.server import Server

SET_ASIDE = {
    "bank_marketing",
    "diabetes130",
    "dry_bean",
    "hotel_bookings",
    "online_shoppers",
    "telco_churn",
}
"""No choice in `auto` was made by its results on these."""
PEERS = {"CatBoost": "catboost", "LightGBM": "lightgbm", "AutoGluon": "autogluon"}
SEED = int(os.environ.get("SEED", 0))


def is_text(table):
    return table.train.shape[1] == 2


def serving_rates(server, match):
    """One-row requests and batch rows a second, with the server on one core."""
    process, cores = psutil.Process(server.process.pid), sorted(os.sched_getaffinity(0))
    table = match.table
    numbers = {
        c["name"]
        for c in server.get(f"/models/{table.name}/versions/1")["columns"]
        if c["type"] == "number"
    }
    row = table.test.drop(columns=table.target).iloc[0].to_dict()
    row |= {
        name: None if np.isnan(n := to_numeric(row[name], "coerce")) else float(n)
        for name in numbers
    }
    batch = table.test.sample(20_000, replace=True, random_state=0).to_csv(index=False).encode()
    times, _ = timed(lambda: server.predict(table.name, file=batch), 3, 3)
    for thread in process.threads():
        os.sched_setaffinity(thread.id, cores[:1])
    rate = load(f"{server.url}/predict", {"model": table.name, "rows": [row]}, {}, 16, seconds=1)[0]
    for thread in process.threads():
        os.sched_setaffinity(thread.id, cores)
    return rate.median, 20_000 / times.median


def summary(ratios):
    table = Table("Geometric mean of our error over the peer's", "Tables", *PEERS)
    for title, names in [
        ("All", ratios.keys()),
        ("Tuned on", ratios.keys() - SET_ASIDE),
        ("Set aside", ratios.keys() & SET_ASIDE),
        ("All but our best", ratios.keys() - {min(ratios, key=lambda name: ratios[name][0])}),
    ]:
        means = [geometric_mean(of) for of in zip(*(ratios[name] for name in names), strict=True)]
        table.row(f"{title} ({len(names)})", *(f"{mean:.3f}" for mean in means))
        table.expect(means[0] <= 0.95, f"0.95 of CatBoost's: {title}")
        table.expect(means[2] < 1, f"under AutoGluon's: {title}")
    return table


def run():
    columns = "Seconds", "auto", *PEERS, "TF-IDF", "Requests/s", "Rows/s", "Members"
    table, ratios = Table("Error on business tables", "Table", *columns), {}
    with tempfile.TemporaryDirectory() as directory, Server(Path(directory)) as server:
        rows, labels = (part.tolist() for part in load_iris(return_X_y=True))
        iris = timed(lambda: server.train("iris", "auto", rows=rows, labels=labels), 3)[0]
        for name in business.index().index:
            with match_on(business.load(name, SEED)) as match:
                ours, version = match.ours(server)
                if ours is None:
                    table.row(name, *[""] * (len(columns) - 1), f"Refused: {version}")
                    table.expect(False, f"a model of {name}")
                    continue
                rates, text = serving_rates(server, match), is_text(match.table)
                theirs = [
                    match.peer(peer).error for peer in (["tfidf"] if text else PEERS.values())
                ]
            shown = [f"{error:.4f}" for error in theirs]
            shown = [""] * len(PEERS) + shown if text else [*shown, ""]
            table.row(
                name + " †" * (name in SET_ASIDE),
                ours.seconds,
                f"{ours.error:.4f}",
                *shown,
                *rates,
                members_of(version),
            )
            table.expect(
                ours.error <= (1 if text else 1.1) * min(theirs[:2]),
                f"near the best peer on {name}",
            )
            table.expect(ours.seconds <= 36, f"within a fifth of the budget on {name}")
            table.expect(rates[0] >= 1000 and rates[1] >= 20_000, f"quick to serve on {name}")
            ratios |= {} if text else {name: [ours.error / error for error in theirs]}
    print(f"\nIris takes {iris} s.")
    table.expect(iris.median < 3, "iris in under 3 s")
    yield table
    yield summary(ratios)
