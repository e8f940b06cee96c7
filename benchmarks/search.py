"""A 5 × 5 grid with 5 folds on spambase, beside GridSearchCV."""

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

from benchmarks import classic
from benchmarks.measure import Table, timed
from bunrui.fitting.warm_up import load_compiled_code

COSTS, GAMMAS = [0.1, 1, 10, 100, 1000], [1e-4, 1e-3, 1e-2, 0.1, 1]


def run():
    load_compiled_code()
    everything = classic.Part(*classic.load("tables/spambase.csv"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)

    def ours(part):
        return part.trained("svm", search={"C": COSTS, "kernel.gamma": GAMMAS})

    def theirs(part):
        grid = GridSearchCV(SVC(), {"C": COSTS, "gamma": GAMMAS}, cv=folds, n_jobs=-1)
        return classic.peer(grid).fit(*part)

    train, test = classic.split(*everything, seed=0)
    accuracies = (
        np.mean(ours(train).labels(file=test.csv()) == test.labels),
        theirs(train).score(*test),
    )
    (our_times, model), (their_times, oracle) = (
        timed(lambda: ours(everything), 3),
        timed(lambda: theirs(everything), 1),
    )
    table = Table(
        "Grid search on spambase",
        "",
        "Seconds",
        "C",
        "gamma",
        "Accuracy of the choice on 70%, on the rest",
    )
    params, best = model["params"], oracle[-1].best_params_
    table.row(
        "Bunrui, with nested metrics",
        our_times,
        params["C"],
        params["kernel"]["gamma"],
        f"{accuracies[0]:.1%}",
    )
    table.row("GridSearchCV", their_times, best["C"], best["gamma"], f"{accuracies[1]:.1%}")
    table.expect(their_times.median >= 10 * our_times.median, "10 × GridSearchCV")
    table.expect(accuracies[0] >= accuracies[1] - 0.005, "as accurate a choice")
    yield table
