import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bunrui.data.folds import ALWAYS_TRAINING, fingerprints, forward_folds, make_folds
from tests.public_data import public
from tests.training import XOR, Trained


def test_metrics_agree_with_scikit_learn_on_the_same_folds():
    random = np.random.default_rng(0)
    rows, labels = random.standard_cauchy((90, 4)), random.integers(3, size=90)
    model = Trained(rows=rows.tolist(), labels=labels.tolist())
    folds = make_folds(fingerprints(model.read(rows.tolist())[0]), labels, "auto", 0)
    oracle = make_pipeline(StandardScaler(), NearestCentroid())
    predicted = cross_val_predict(oracle, rows, labels, cv=PredefinedSplit(folds.of_row))
    metrics = model["metrics"]
    assert metrics["method"] == "5-fold"
    assert metrics["confusion"] == confusion_matrix(labels, predicted).tolist()
    assert metrics["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(labels, predicted))


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_copies_together_and_every_class_in_training(seed):
    random = np.random.default_rng(seed)
    hashes, targets = random.integers(150, size=120), random.geometric(0.5, 120)
    targets = np.unique(targets, return_inverse=True)[1]
    folds = make_folds(hashes, targets, "auto", seed)
    assert all(len(set(folds.of_row[hashes == value])) == 1 for value in hashes)
    assert all(set(targets[folds.of_row != fold]) == set(targets) for fold in range(folds.count))
    assert (folds.of_row[np.isin(targets, folds.unsplit)] == ALWAYS_TRAINING).all()


def test_repeated_rows_do_not_flatter_the_score():
    file = public("tables/winequality-red.csv").read_bytes()
    model = Trained("knn", file, target="quality", params={"k": 25, "weights": "distance"})
    assert model["metrics"]["accuracy"] == pytest.approx(0.57, abs=0.02)


def test_a_large_table_has_a_holdout_and_then_a_refit():
    rows, labels = [[at / 7] for at in range(6000)], [at // 3000 for at in range(6000)]
    model = Trained(rows=rows, labels=labels, scale="none")
    assert (model["metrics"]["method"], model["metrics"]["rows"]) == ("holdout", 1200)
    assert model["fit"]["prototypes"]["0"] == pytest.approx([2999 / 2 / 7])


def test_a_class_too_small_to_split_is_named():
    model = Trained(rows=[[at / 3] for at in range(21)], labels=["a", "b"] * 10 + ["rare"])
    assert model["metrics"]["rows"] == 20
    assert "'rare'" in model["warnings"][-1]


def test_too_few_rows_still_train():
    model = Trained("svm", **XOR)
    assert model["metrics"] is None
    assert "too few rows" in model["warnings"][0]
    assert Trained("svm", **XOR, validation="none")["warnings"] == []


def test_a_groups_rows_stay_in_one_fold():
    random = np.random.default_rng(0)
    centres = random.normal(size=(60, 3))
    rows = [[at % 60, *(centres[at % 60] + random.normal(0, 0.01, 3)), at % 2] for at in range(300)]
    fields = {"rows": rows, "columns": ["patient", "a", "b", "c", "label"], "params": {"k": 1}}
    grouped = Trained("knn", **fields, groups="patient")
    assert Trained("knn", **fields, ignore=["patient"], split="random")["metrics"]["accuracy"] == 1
    assert (grouped["metrics"]["method"], list(grouped.types)) == (
        "grouped 5-fold",
        ["a", "b", "c"],
    )
    assert grouped["metrics"]["accuracy"] < 0.65
    assert "no better than the baseline" in grouped["warnings"][0]


def test_validation_forward_in_time_never_sees_the_future():
    random = np.random.default_rng(0)
    moments, targets = random.integers(100, size=300), random.integers(2, size=300)
    splits = forward_folds(moments, targets, "auto").splits()
    assert len(splits) == 5
    assert all(moments[train].max() < moments[test].min() for train, test in splits)

    days = random.permutation(600)
    rows = [
        [str(np.datetime64("2024-01-01") + day), day / 2, day // 25 % 2] for day in days.tolist()
    ]
    fields = {"rows": rows, "columns": ["day", "wear", "label"]}
    assert Trained("knn", **fields, ignore=["day"], split="random")["metrics"]["accuracy"] > 0.9
    assert Trained("knn", **fields, order_by="day")["metrics"]["accuracy"] < 0.6


def test_importance_finds_the_columns_that_matter():
    random = np.random.default_rng(0)
    rows = [
        {"noise": random.normal(), "size": random.normal(), "kind": "ab"[at % 2]}
        for at in range(300)
    ]
    labels = [(row["size"] > 0) == (row["kind"] == "a") for row in rows]
    found = {
        e["column"]: e["importance"] for e in Trained("svm", rows=rows, labels=labels)["importance"]
    }
    assert found == pytest.approx({"size": 0.47, "kind": 0.47, "noise": 0}, abs=0.08)
