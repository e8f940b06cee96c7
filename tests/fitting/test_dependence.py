"""With default settings, rows that depend on each other are validated apart, and no others are."""

import numpy as np
import pandas as pd
import pytest

from bunrui.data.folds import forward_folds, make_folds
from tests.fitting import tables
from tests.fitting.tables import csv
from tests.training import Trained

NEAREST = {"algorithm": "knn", "params": {"k": 1}}


def random(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("name", tables.DEPENDENT)
def test_each_kind_of_dependence_is_found(name):
    make, kind = tables.DEPENDENT[name]
    split = Trained(file=csv(make(random(7), 1000)[0]))["metrics"]["split"]
    assert split["kind"] == kind
    assert f"{split['shuffled_accuracy']:.1%} of shuffled" in split["reason"]
    assert split["shuffled_accuracy"] > split["split_accuracy"] + 0.05


@pytest.mark.parametrize("make", [tables.series, tables.customers, tables.numbered_entities])
def test_the_reported_score_comes_true(make):
    errors = []
    for seed in range(6):
        train, new = make(random(seed), 900)
        model = Trained(**NEAREST, file=csv(train))
        true = np.mean(model.labels(file=csv(new)) == new.label.to_numpy())
        errors.append(model["metrics"]["accuracy"] - true)
    assert abs(np.mean(errors)) < 0.06  # shuffled, it is over 0.2


def test_a_random_split_can_be_asked_for():
    file = csv(tables.customers(random(), 600)[0])
    found, shuffled = Trained(**NEAREST, file=file), Trained(**NEAREST, file=file, split="random")
    assert (found["metrics"]["method"], shuffled["metrics"]["method"]) == (
        "grouped 5-fold",
        "5-fold",
    )
    assert shuffled["metrics"]["accuracy"] > 0.95 > 0.8 > found["metrics"]["accuracy"]
    assert ("customer" in found.types, "customer" in shuffled.types) == (False, True)
    assert "customer" in Trained(**NEAREST, file=file, types={"customer": "category"}).types


def test_ignored_columns_are_evidence_too():
    customers, series = tables.customers(random(), 600, "who")[0], tables.series(random(), 900)[0]
    assert Trained(file=csv(customers), ignore=["who"])["metrics"]["split"]["groups"] == "who"
    assert Trained(file=csv(series), ignore=["when"])["metrics"]["split"]["order_by"] == ["when"]


def test_a_date_may_be_in_three_columns():
    frame = tables.series(random(), 900)[0]
    when = pd.to_datetime(frame.pop("when")).dt
    frame = frame.assign(sale_year=when.year, sale_month=when.month_name(), sale_day=when.day)
    assert Trained(file=csv(frame))["metrics"]["split"]["order_by"] == [
        *("sale_year", "sale_month", "sale_day")
    ]


def test_independent_rows_are_shuffled():
    frames = (tables.independent(random(seed)) for seed in range(12))
    kinds = [Trained(file=csv(frame))["metrics"]["split"]["kind"] for frame in frames]
    assert kinds.count("random") >= 11


@pytest.mark.parametrize("parts", [1, 4])
def test_a_file_sorted_by_class_is_shuffled(parts):
    frame = tables.plain(random(), 800).assign(part=np.arange(800) % parts)
    frame = frame.sort_values(["part", "label"]).drop(columns="part")
    assert Trained(file=csv(frame))["metrics"]["method"] == "5-fold"


def test_a_category_that_decides_the_label_is_no_entity():
    shops = random().integers(100, size=1000)
    frame = tables.plain(random(), 1000).assign(shop=[f"s{at}" for at in shops], label=shops % 2)
    assert Trained("logistic", csv(frame))["metrics"]["accuracy"] > 0.95


@pytest.mark.parametrize("lasting", [0, 0.5, 1])
@pytest.mark.parametrize("size", [600, 6000])
def test_groups_and_order_work_together(lasting, size):
    moments, targets = np.arange(size), random().integers(2, size=size)
    groups = np.where(
        random(1).random(size) < lasting, random(2).integers(80, size=size), 80 + moments // 7
    )
    splits = forward_folds(moments, targets, "auto", groups).splits()
    assert sum(len(test) for _, test in splits) > size / 100
    for train, test in splits:
        assert moments[train].max() < moments[test].min()
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("algorithm", ["svm", "auto"])
def test_both_can_be_named(algorithm):
    frame = tables.customers(random(), 300)[0].assign(step=range(300))
    model = Trained(algorithm, csv(frame), groups="customer", order_by="step", budget=1)
    assert model["metrics"]["method"].endswith("grouped forward 5-fold")
    assert model["metrics"]["split"]["kind"] == "groups and time"


def test_a_repeated_row_does_not_merge_its_groups():
    hashes, groups = np.arange(100), 1 + np.arange(100, dtype=np.uint64) // 10
    hashes[::10] = 0
    assert len(set(make_folds(hashes, np.arange(100) % 2, "auto", 0, groups).groups)) == 10


def test_the_order_of_candidates_does_not_change_a_forward_score():
    file = csv(tables.plain(random(), 400).assign(step=range(400)))
    first, second = (
        Trained("svm", file, order_by="step", search={"kernel.gamma": gammas})["metrics"]
        for gammas in ([1e4, 0.2], [0.2, 1e4])
    )
    best = Trained("svm", file, order_by="step", params={"kernel": {"type": "rbf", "gamma": 0.2}})
    assert first == second
    assert first["accuracy"] == best["metrics"]["accuracy"]


@pytest.mark.parametrize("field", ["groups", "order_by"])
def test_cca_holds_out_groups_and_later_rows(field):
    who = np.arange(300) // 25
    views = random().normal(size=(12, 20))[who] + random(1).normal(0, 0.05, (300, 20))
    fields = {"rows": np.c_[views, who].tolist(), "paired_columns": list(range(10, 20))}
    shuffled, apart = (
        Trained("cca", **fields, **more)["fit"]["held_out_correlations"][0]
        for more in ({"ignore": [20]}, {field: 20})
    )
    assert shuffled > 0.95 > 0.7 > apart


@pytest.mark.parametrize("by", ["value", "number", "blank"])
@pytest.mark.parametrize(("agrees", "flagged"), [(0.85, True), (0.7, False)])
def test_a_column_that_nearly_gives_the_label_away(by, agrees, flagged):
    draws = random(3)
    features = draws.normal(size=(1000, 4))
    truth = features.sum(axis=1) + draws.normal(0, 2.7, 1000) > 0  # the others reach 70%
    told = truth == (draws.random(1000) < agrees)
    column = {
        "value": np.where(told, "sent", "held"),
        "number": told + draws.random(1000),
        "blank": np.where(told, draws.integers(1, 300, 1000), np.nan),
    }
    frame = pd.DataFrame(features).add_prefix("m").assign(boat=column[by], label=truth)
    warnings = " ".join(Trained(file=csv(frame))["warnings"])
    assert ("'boat' nearly gives the label away" in warnings) == flagged


def test_a_precision_target_holds_on_new_rows_or_is_said_not_to():
    held = []
    for seed in range(30):
        frame = tables.plain(random(seed), 5000, positives=0.15)
        model = Trained("fisher", csv(frame[:1000]), threshold={"precision": 0.5})
        flagged = np.array(model.labels(file=csv(frame[1000:]))) == "yes"
        expected = model["metrics"]["at_threshold"]
        assert expected["target_met"] != any("No threshold" in text for text in model["warnings"])
        held += [np.mean(frame.label[1000:][flagged] == "yes") >= 0.5] * expected["target_met"]
    assert len(held) >= 20 and np.mean(held) >= 0.9
    hopeless = Trained("fisher", csv(frame[:1000]), threshold={"precision": 0.99})
    assert "precision of 0.99" in hopeless["warnings"][-1]
