import numpy as np
import pytest
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression

from bunrui.assessment.metrics import metrics_of
from bunrui.assessment.thresholds import threshold_table
from bunrui.learners import CLASSIFIERS
from tests.fitting import tables
from tests.fitting.tables import csv
from tests.releasing import challenge
from tests.training import Trained, refusal

COSTS = {"yes": {"no": 200}, "no": {"yes": 5}}
QUICK = {"boosted_trees": {"rounds": 5}, "extra_trees": {"trees": 5}, "mlp": {"epochs": 3}}


def random(seed=0):
    return np.random.default_rng(seed)


def test_the_cost_on_new_rows_is_near_the_best_in_hindsight():
    frame = tables.fraud(random(), 45_000)
    model, new = Trained("logistic", csv(frame[:5000]), costs=COSTS), frame[5000:]
    assert (model["metric"], model["threshold"]) == ("cost", pytest.approx(5 / 205))
    _, labels, shares = model.stored.decide(model.read(file=csv(new))[0])
    fraud = new.label.to_numpy() == "yes"

    def cost(flagged):
        return np.mean(200 * (fraud & ~flagged) + 5 * (~fraud & flagged))

    assert cost(labels == 1) <= 1.05 * min(
        cost(shares[:, 1] >= cut) for cut in np.geomspace(1e-3, 1, 200)
    )
    (_, alarms), (misses, _) = (metrics := model["metrics"])["confusion"]
    assert metrics["cost"] == pytest.approx((200 * misses + 5 * alarms) / 5000)
    assert metrics["baseline_cost"] == pytest.approx(200 * np.mean(frame.label[:5000] == "yes"))


@pytest.mark.parametrize("algorithm", ["svm", "auto"])
def test_the_label_is_the_cheapest_of_any_number(algorithm):
    rows = random().normal(size=(300, 2))
    labels = np.digitize(rows[:, 0] + random(1).normal(0, 0.7, 300), [-0.5, 0.5])
    costs = {"2": {"0": 30, "1": 8}, "0": {"2": 0.5}}
    model = Trained(algorithm, rows=rows.tolist(), labels=labels.tolist(), costs=costs, budget=1)
    answer = model.predict(rows.tolist(), "probabilities")
    expected = answer["probabilities"] @ [[0, 1, 0.5], [1, 0, 1], [30, 8, 0]]
    assert (
        answer["labels"]
        == expected.argmin(axis=1).tolist()
        != answer["probabilities"].argmax(1).tolist()
    )
    assert model["metrics"]["cost"] <= 1.1 * model["metrics"]["baseline_cost"]


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        ({"yes": {"maybe": 2}}, "'maybe'"),
        ({"perhaps": {}}, "'perhaps'"),
        ({"yes": {"yes": 2}}, "what it is"),
        ({"yes": {"no": 0}, "no": {"yes": 0}}, "free"),
    ],
)
def test_bad_costs(costs, cause):
    assert cause in refusal(Trained, file=csv(tables.plain(random(), 50)), costs=costs).detail


def test_if_better_goes_by_cost():
    frame = tables.fraud(random(), 4000)
    result = challenge(Trained("logistic", csv(frame[:2000])), "logistic", csv(frame), costs=COSTS)
    assert (result.promoted, result.comparison.metric) == (True, "cost")
    production = Trained("logistic", csv(frame[:2000]), costs=COSTS)
    assert challenge(production, "logistic", csv(frame)).comparison.difference > 0


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_a_weight_of_two_is_the_row_twice(algorithm):
    frame, weights = tables.plain(random(), 60), random(1).integers(4, size=60)
    fields = {"validation": "none", "params": QUICK.get(algorithm, {})}
    weighted = Trained(algorithm, csv(frame.assign(n=weights)), weights="n", **fields)
    repeated = Trained(algorithm, csv(frame.loc[frame.index.repeat(weights)]), **fields)
    assert np.allclose(weighted.scores(file=csv(frame)), repeated.scores(file=csv(frame)))


def test_fractions_are_weights_too_or_are_refused():
    frame, weights = tables.plain(random(), 200), random(1).exponential(size=200).round(3) + 0.001
    file, fields = csv(frame.assign(n=weights)), {"weights": "n", "scale": "none"}
    model = Trained("logistic", file, params={"tolerance": 1e-10}, **fields)
    rows = frame.drop(columns="label")
    expected = LogisticRegression(tol=1e-9).fit(rows, frame.label, weights).decision_function(rows)
    assert np.allclose(np.diff(model.scores(file=file))[:, 0], expected, atol=0.01)
    assert "whole" in refusal(Trained, "knn", file, **fields).detail
    assert "weights" in refusal(Trained, "pca", file, **fields).detail


@pytest.mark.parametrize("algorithm", ["svm", "auto"])
def test_calibration_and_metrics_honour_weights(algorithm):
    frames = (tables.plain(random(seed), 400) for seed in range(2))
    old, new = (frame.assign(n=np.where(frame.label == "no", 9.5, 0.5)) for frame in frames)
    model = Trained(algorithm, csv(old), weights="n", budget=1)
    shares = model.stored.decide(model.read(file=csv(new))[0])[2][:, 1]
    assert np.average(shares, weights=new.n) == pytest.approx(0.05, abs=0.02)
    assert model["metrics"]["baseline_accuracy"] == pytest.approx(0.95)


@pytest.mark.parametrize("cell", [-1, None, "heavy"])
def test_a_bad_weight_is_named(cell):
    file = csv(tables.plain(random(), 20).assign(n=[1] * 6 + [cell] + [1] * 13))
    assert "Row 7 (line 8), column 'n'" in refusal(Trained, file=file, weights="n").detail


def test_weighted_metrics_agree_with_scikit_learn():
    targets, predicted = random().integers(2, size=(2, 200))
    shares, own = random(1).dirichlet([1, 1], 200).round(1).clip(0.1, 0.9), random(2).random(200)
    ours = metrics_of("test", targets, predicted, shares, [0, 1], 1, weights=own)
    for name, given in [
        ("accuracy", predicted),
        ("f1", predicted),
        ("roc_auc", shares[:, 1]),
        ("average_precision", shares[:, 1]),
    ]:
        expected = getattr(oracle, f"{name}_score")(targets, given, sample_weight=own)
        assert getattr(ours, name) == pytest.approx(expected)
    assert ours.log_loss == pytest.approx(oracle.log_loss(targets, shares, sample_weight=own))


def test_the_table_of_thresholds():
    shares = random().random(500)
    found = random(1).random(500) < shares
    table = threshold_table(shares, found, np.ones(500), 0.123, 5, 200)
    assert 0.123 in [row.threshold for row in table.rows]
    for row in table.rows[:-1]:
        flagged = shares >= row.threshold
        cost = np.mean(5 * (flagged & ~found) + 200 * (~flagged & found))
        scores = oracle.precision_score(found, flagged), oracle.recall_score(found, flagged)
        assert (row.precision, row.recall, row.share, row.cost) == pytest.approx(
            (*scores, flagged.mean(), cost)
        )
    caught = found[np.argsort(-shares)].reshape(10, -1).sum(axis=1) / found.sum()
    assert np.allclose(
        [[g.recall, g.lift] for g in table.gains], np.c_[caught.cumsum(), 10 * caught]
    )


def test_a_share_of_the_rows_is_flagged():
    frame = tables.fraud(random(), 12_000)
    model = Trained("logistic", csv(frame[:4000]), threshold={"share": 0.05}, costs=COSTS)
    assert np.mean(np.array(model.labels(file=csv(frame[4000:]))) == "yes") == pytest.approx(
        0.05, abs=0.01
    )
    assert model["metrics"]["cost"] < model["metrics"]["baseline_cost"]
