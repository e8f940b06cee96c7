import numpy as np
import pytest
from sklearn.datasets import make_classification, make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from bunrui.data.folds import fingerprints, forward_folds, make_folds
from bunrui.data.json_table import json_table
from bunrui.data.selection import select
from bunrui.fitting.executor import Executor
from bunrui.fitting.experiment import Experiment
from bunrui.fitting.search.candidates import grid
from bunrui.fitting.search.leaderboard import Leaderboard
from bunrui.fitting.search.trial_runner import TrialOrder
from bunrui.fitting.search.trials import make_trials
from bunrui.schemas.training import TableOptions, TrainRequest
from tests.training import Trained, refusal


def given(rows, labels):
    return {"rows": rows.tolist(), "labels": labels.tolist()}


MOONS = given(*make_moons(200, noise=0.2, random_state=0))


def worst_duels(svc, rows):
    duels = np.full((len(rows), 3, 3), np.inf)
    upper = np.triu_indices(3, 1)
    duels[:, *upper], duels[:, *upper[::-1]] = (
        svc.decision_function(rows),
        -svc.decision_function(rows),
    )
    return duels.min(axis=2)


@pytest.mark.parametrize("algorithm", ["svm", "knn"])
def test_shared_work_gives_the_scores_of_separate_fits(algorithm):
    rows, labels = make_classification(600, 6, n_informative=4, n_classes=3, random_state=0)
    data = select(json_table(rows.tolist()), TableOptions(labels=labels.tolist()), "vector")
    folds = make_folds(fingerprints(data.cells), data.targets, "auto", 0)
    experiment = Experiment(data, folds, True, "accuracy", None, 0, Executor())
    trials = make_trials(folds, True, data.targets, np.arange(600))
    board = Leaderboard(experiment, trials, stops_early=False)
    search = {"C": [10, 0.1, 1], "kernel.gamma": [0.2]} if algorithm == "svm" else {"k": [9, 1, 4]}
    family = grid(TrainRequest(name="a", algorithm=algorithm, search=search, scale="none"))
    split = board.trials.splits[0]
    train, test = (board.trials.rows[part] for part in split)
    run = board.runner.run(TrialOrder(family, [split]), lambda _: None)
    for candidate, (scores, *_) in zip(family, run[0], strict=True):
        if algorithm == "svm":
            oracle = SVC(C=candidate.params["C"], gamma=0.2, decision_function_shape="ovo")
            expected = worst_duels(oracle.fit(rows[train], labels[train]), rows[test])
        else:
            oracle = KNeighborsClassifier(candidate.params["k"]).fit(rows[train], labels[train])
            expected = oracle.predict_proba(rows[test])
        assert np.allclose(scores, expected, atol=0.05 if algorithm == "svm" else 1e-8)


@pytest.mark.parametrize("validation", ["auto", 2, 3, 4, 10])
@pytest.mark.parametrize("size", [100, 1500, 6000])
@pytest.mark.parametrize("forward", [False, True])
@pytest.mark.parametrize("most", [None, 2])
def test_no_outer_fold_has_a_say_in_its_own_choice(validation, size, forward, most):
    rows, targets = np.arange(size), np.arange(size) % 2
    folds = (
        forward_folds(rows, targets, validation)
        if forward
        else make_folds(rows, targets, validation, 0)
    )
    trials = make_trials(folds, True, targets, rows[::3], most)
    for (_, outer_test), view in zip(folds.splits(), trials.views, strict=False):
        assert view or forward
        for at, counted in view.items():
            used = np.append(trials.splits[at].train, trials.splits[at].test[counted])
            assert not np.isin(trials.rows[used], outer_test).any()


def test_the_best_of_a_grid_is_chosen_and_reported():
    model = Trained("svm", **MOONS, search={"C": [0.001, 10], "kernel.gamma": [1e-3, 1, 1e4]})
    board = model["fit"]["leaderboard"]
    assert (model["params"]["C"], model["params"]["kernel"]["gamma"]) == (10, 1)
    assert (len(board), board[0]["status"], board[-1]["status"]) == (6, "chosen", "dropped")
    assert model["metrics"]["method"] == "nested 5-fold"
    assert model["metrics"]["accuracy"] > 0.93


@pytest.mark.parametrize(
    "metric", ["balanced_accuracy", "f1", "roc_auc", "average_precision", "log_loss"]
)
def test_any_metric_chooses(metric):
    model = Trained("knn", **MOONS, search={"k": [119, 9], "scale": ["rank"]}, metric=metric)
    assert (model["params"]["k"], model["scale"], model["metric"]) == (9, "rank", metric)


def test_a_candidate_that_fails_does_not_end_the_search():
    board = Trained("adaline", **MOONS, search={"learning_rate": [9, 1e-3]})["fit"]["leaderboard"]
    assert [row["status"] for row in board] == ["chosen", "failed"]
    assert refusal(Trained, "adaline", **MOONS, search={"learning_rate": [9]}).code == "diverged"


def test_the_bound_chooses_with_no_folds():
    costs, fields = [0.01, 1, 1000], {**MOONS, "validation": "none"}
    bounds = [Trained("svm", **fields, params={"C": cost})["fit"]["risk_bound"] for cost in costs]
    assert Trained("svm", **fields, search={"C": costs}, search_by="bound")["fit"][
        "risk_bound"
    ] == min(bounds)
    assert (
        Trained("svm", **MOONS, search={"C": costs}, search_by="bound")["metrics"]["accuracy"] > 0.8
    )


def test_on_noise_the_score_is_chance_though_the_leaderboard_is_not():
    reported, best = [], []
    for seed in range(25):
        rows = np.random.default_rng(seed).normal(size=(60, 4))
        search = {"k": [1, 3, 7], "metric": ["euclidean", "cosine", "chebyshev"]}
        model = Trained("knn", **given(rows, np.arange(60) % 2), search=search)
        reported.append(model["metrics"]["accuracy"])
        best.append(model["fit"]["leaderboard"][0]["score"])
    assert np.mean(reported) < 0.525 < np.mean(best)
