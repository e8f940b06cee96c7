"""`auto` beside scikit-learn's usual choices, on test rows that no tuning saw."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks import classic
from benchmarks.measure import Table, timed
from bunrui.fitting.warm_up import load_compiled_code

SMALL = 2000
GRID = {"C": [0.1, 1, 10, 100, 1000], "gamma": [1e-4, 1e-3, 1e-2, 0.1, 1]}
PEERS = {
    "SVC": SVC,
    "Grid search": lambda: GridSearchCV(SVC(), GRID, n_jobs=-1),
    "Forest": lambda: RandomForestClassifier(random_state=0, n_jobs=-1),
    "Boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}


def splits(name):
    frame, labels = classic.load(name)
    return [classic.split(frame, labels, seed) for seed in range(3 if len(labels) <= SMALL else 1)]


def our_result(train, test, budget):
    times, model = timed(lambda: train.trained("auto", budget=budget), 1)
    accuracy = np.mean(model.labels(file=test.csv()) == test.labels)
    return accuracy, model["metrics"]["accuracy"], times[0]


def run():
    load_compiled_code()
    table = Table("Test accuracy (%)", "Table", "Budget", "Seconds", "Reported", "auto", *PEERS)
    results = {2: [], 30: []}
    for name in classic.NAMES:
        parts = splits(name)
        budget = 2 if len(parts) > 1 else 30
        ours, reported, seconds = np.transpose([our_result(*pair, budget) for pair in parts])
        theirs = [
            np.mean([classic.peer(make()).fit(*train).score(*test) for train, test in parts])
            for make in PEERS.values()
        ]
        results[budget].append([reported.mean(), ours.mean(), *theirs])
        percents = (f"{100 * value:.1f}" for value in results[budget][-1])
        table.row(classic.short(name), budget, float(seconds.max()), *percents)
        table.expect(seconds.max() <= 1.2 * budget, f"within the budget on {name}")
    for title, rows in [
        ("Mean, small tables", results[2]),
        ("Mean, all", results[2] + results[30]),
    ]:
        means = np.mean(rows, axis=0)
        table.row(title, "", "", *(f"{100 * value:.2f}" for value in means))
        table.expect(means[1] > means[2:].max(), f"above every peer: {title}")
    yield table
