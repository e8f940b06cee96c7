"""Reported scores beside those on truly new rows, and how often `if_better` is right."""

import time
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measure import Table
from bunrui.fitting import from_request
from bunrui.fitting.warm_up import load_compiled_code
from tests.fitting import tables
from tests.fitting.tables import csv
from tests.public_data import public
from tests.releasing import challenge
from tests.training import Trained

SEEDS = range(1000, 1100)


def _business(name):
    return pd.read_csv(public(f"business/{name}.csv.gz"), dtype=str, keep_default_na=False)


def cases():
    """(name, target, training rows, new rows)."""
    for name, (make, _) in tables.DEPENDENT.items():
        yield name, "label", *make(np.random.default_rng(SEEDS[0]), 3000)
    frame = _business("electricity")
    yield "electricity", "class", frame[: len(frame) * 4 // 5], frame[len(frame) * 4 // 5 :]
    frame = _business("hotel_bookings")
    parts = (frame[f"arrival_date_{part}"] for part in ("year", "month", "day_of_month"))
    arrival = pd.to_datetime(next(parts).str.cat(list(parts), " "))
    late = arrival > arrival.quantile(0.8)
    yield "hotel_bookings", "is_canceled", frame[~late], frame[late]
    frame = _business("diabetes130")
    new = frame.patient_nbr.isin(
        frame.patient_nbr.drop_duplicates().sample(frac=0.2, random_state=0)
    )
    yield "diabetes130", "readmitted", frame[~new], frame[new]


def _timed_check(*arguments, **fields):
    """The model, and the share of its training that went to looking for dependence."""
    spent, original = [], from_request.found_relation

    def timed(*given):
        started = time.perf_counter()
        relation = original(*given)
        spent.append(time.perf_counter() - started)
        return relation

    with patch.object(from_request, "found_relation", timed):
        started = time.perf_counter()
        model = Trained(*arguments, **fields)
    return model, spent[0] / (time.perf_counter() - started - spent[0])


def scores():
    columns = (
        "Split",
        "Reported",
        "Interval",
        "On new rows",
        "With `split` `random`",
        "The check adds",
    )
    table = Table("`auto`'s reported accuracy", "Table", *columns)
    for name, target, train, new in cases():
        model, added = _timed_check("auto", csv(train), target=target)
        shuffled = Trained("auto", csv(train), target=target, split="random", budget=10)
        labels = np.array(model.labels(file=csv(new))).astype(str)
        metrics, true = model["metrics"], np.mean(labels == new[target].to_numpy())
        (low, high), reported = metrics["accuracy_interval"], metrics["accuracy"]
        figures = f"{reported:.1%}", f"{low:.1%} to {high:.1%}", f"{true:.1%}"
        random = f"{shuffled['metrics']['accuracy']:.1%}"
        table.row(name, metrics["split"]["kind"], *figures, random, f"{added:.1%}")
        table.expect(low <= true <= high or abs(true - reported) <= 0.03, f"{name} comes true")
        table.expect(added <= 0.1, f"the check on {name} adds at most a tenth")
    return table


def independent():
    columns = "Tables", "Not split at random", "The check adds: median", "In all"
    table = Table("Independent rows", "Algorithm", *columns)
    for algorithm, seeds in [("fisher", SEEDS), ("svm", SEEDS), ("auto", SEEDS[:8])]:
        frames = (tables.independent(np.random.default_rng(seed)) for seed in seeds)
        models, added = zip(*(_timed_check(algorithm, csv(frame)) for frame in frames), strict=True)
        others = sum(model["metrics"]["split"]["kind"] != "random" for model in models)
        table.row(algorithm, len(seeds), others, f"{np.median(added):.1%}", f"{np.mean(added):.1%}")
        table.expect(others <= 5, f"at most 5 for {algorithm}")
        table.expect(np.mean(added) <= 0.1, f"the check adds at most a tenth to {algorithm}")
    return table


def _contests(random):
    """(kind, the old rows, the new table, a worse and a better model as algorithm and fields)."""
    linear, curved, nearest = ("fisher", {}), ("svm", {}), ("knn", {"params": {"k": 1}})
    frame = tables.plain(random, 1600)
    yield "new rows", frame[:800], frame, linear, curved
    yield "the same rows", frame, frame, linear, curved
    yield "nearly equal", frame[:800], frame[800:], ("svm", {"params": {"C": 0.1}}), None
    rare = tables.plain(random, 3000, positives=0.08)
    yield (
        "a threshold",
        rare[:1000],
        rare,
        ("svm", {"threshold": 0.97}),
        ("svm", {"threshold": "f1"}),
    )
    frame = tables.customers(random, 4800)[0]
    yield "customers", frame[frame.index < 1200], frame, nearest, linear
    for memory in (0.8, 0.97):
        frame = tables.series(random, 4800, memory=memory)[0].sort_index()
        yield f"dated, with neighbours correlated by {memory}", frame[:1200], frame, nearest, linear


def releases():
    table = Table("`if_better` in 100 trials", "Rows", "Worse promoted", "Better promoted")
    outcomes = {}
    for seed in SEEDS:
        for kind, old, new, worse, better in _contests(np.random.default_rng(seed)):
            good = better or (worse[0], {})
            pairs = [(good, worse), (worse, better)][: 1 + bool(better)]
            outcomes.setdefault(kind, []).append(
                [
                    challenge(Trained(a, csv(old), **first), b, csv(new), **second).promoted
                    for (a, first), (b, second) in pairs
                ]
            )
    for kind, promoted in outcomes.items():
        worse, *better = np.sum(promoted, axis=0).tolist()
        table.row(kind, worse, *better or ["–"])
        table.expect(worse <= 5 and min(better, default=100) >= 90, kind)
    return table


def targets():
    columns = "Rows", "Said to hold", "Held on new rows", "Mean on new rows", "Inside the interval"
    table = Table("Thresholds, in 100 trials with 15% positives", "Target", *columns)
    for aim, size in [("precision", 500), ("precision", 3000), ("recall", 1000)]:
        found = []
        for seed in SEEDS:
            frame = tables.plain(np.random.default_rng(seed), size + 10_000, positives=0.15)
            model = Trained("svm", csv(frame[:size]), threshold={aim: 0.7})
            flagged = np.array(model.labels(file=csv(frame[size:]))) == "yes"
            truth, expected = (
                frame.label[size:].to_numpy() == "yes",
                model["metrics"]["at_threshold"],
            )
            true = (flagged & truth).sum() / max(
                (flagged if aim == "precision" else truth).sum(), 1
            )
            low, high = expected[f"{aim}_interval"]
            found.append([expected["target_met"], true, low <= true <= high])
        met, true, inside = np.transpose(found)
        held = int((true[met > 0] >= 0.7).sum())
        table.row(f"{aim} 0.7", size, int(met.sum()), held, true.mean(), int(inside.sum()))
        table.expect(met.sum() - held <= 5, f"{aim} on {size} rows")
    return table


def run():
    load_compiled_code()
    yield from (scores(), independent(), releases(), targets())
