import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import precision_score, recall_score

from bunrui.learners import CLASSIFIERS
from tests.training import XOR, Trained, refusal


def gaussians(size, shares, seed):
    """Rows, labels, and the true probabilities."""
    random, centres = np.random.default_rng(seed), 2 * np.eye(len(shares))
    labels = random.choice(len(shares), size, p=shares)
    rows = centres[labels] + random.normal(size=(size, len(shares)))
    return rows.tolist(), labels, softmax(rows @ centres + np.log(shares), axis=1)


def trained(algorithm, size, shares, **fields):
    rows, labels, _ = gaussians(size, shares, 0)
    return Trained(algorithm, rows=rows, labels=labels.tolist(), **fields)


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
@pytest.mark.parametrize("balanced", [False, True])
def test_probabilities_are_calibrated_and_agree_with_the_label(algorithm, balanced):
    shares = [0.6, 0.3, 0.1]
    params = {"class_weight": "balanced"} if balanced and algorithm != "nearest_prototype" else {}
    model, (rows, labels, truth) = (
        trained(algorithm, 600, shares, params=params),
        gaussians(2000, shares, 1),
    )
    answer = model.predict(rows, "probabilities", "scores", "sets")
    probabilities, weights = answer["probabilities"], model["decision_weights"]

    assert np.allclose(probabilities.sum(axis=1), 1)
    assert (weights is not None) == (balanced or algorithm == "nearest_prototype")
    assert answer["labels"] == (probabilities * (weights or 1)).argmax(axis=1).tolist()
    assert answer["labels"] == answer["scores"].argmax(axis=1).tolist()
    assert np.abs(probabilities - truth).mean() < 0.09  # with the method's own error
    assert np.allclose(probabilities.mean(axis=0), shares, atol=0.04)
    covered = np.array(
        [label in chosen for label, chosen in zip(labels, answer["sets"], strict=True)]
    )
    assert min(covered[labels == c].mean() for c in range(3)) > 0.8
    assert 0.87 < covered.mean() < 0.97


def test_validation_never_changes_a_label():
    rows = gaussians(500, [0.9, 0.1], 1)[0]
    with_it, without = (trained("svm", 300, [0.9, 0.1], validation=v) for v in ("auto", "none"))
    assert with_it.labels(rows) == without.labels(rows)
    answer = without.predict(rows, "probabilities")
    assert (answer["calibrated"], without["calibrated"], without["importance"]) == (
        False,
        False,
        None,
    )
    assert refusal(without.predict, rows, "sets").code == "not_calibrated"


@pytest.mark.parametrize(
    ("aim", "measure"), [("recall", recall_score), ("precision", precision_score)]
)
def test_a_threshold_meets_its_aim_on_new_rows(aim, measure):
    model = trained("fisher", 4000, [0.9, 0.1], threshold={aim: 0.9})
    rows, labels, _ = gaussians(20_000, [0.9, 0.1], 1)
    answer = model.predict(rows, "probabilities")
    assert measure(labels, answer["labels"]) == pytest.approx(0.9, abs=0.04)
    assert answer["labels"] == (answer["probabilities"][:, 1] >= model["threshold"]).tolist()
    assert set(model.predict(rows, threshold=0)["labels"]) == {model["positive"]} == {1}


def test_thresholds_that_make_no_sense_are_refused():
    assert "two classes" in refusal(trained, "svm", 60, [0.3, 0.3, 0.4], threshold=0.2).detail
    assert "needs validation" in refusal(Trained, "svm", **XOR, threshold="f1").detail
    assert "'maybe'" in refusal(Trained, "svm", **XOR, positive="maybe").detail


def test_none_of_these():
    model = trained("svm", 600, [0.5, 0.5])
    ordinary = model.predict(gaussians(2000, [0.5, 0.5], 1)[0], "novelty", max_novelty=0.95)
    assert ordinary["labels"].count(None) / 2000 == pytest.approx(0.05, abs=0.025)
    assert model.predict([[9, -9], [2, 0]], max_novelty=0.99)["labels"] == [None, 0]
    assert model.predict([[1, 1], [0, 2.5]], min_probability=0.9)["labels"] == [None, 1]


def test_novelty_of_structured_rows():
    rows = ["ACACACAC", "CACACACC", "ACCACACA", "GTGTGTGT", "TGTGTGGT", "GTTGTGTG"]
    model = Trained(
        "svm", rows=rows, labels=[0] * 3 + [1] * 3, params={"kernel": {"type": "spectrum", "k": 2}}
    )
    usual, strange = model.predict(["CACACACA", "AGAGCTCT"], "novelty")["novelty"]
    assert usual < 0.7 < strange


def test_next_to_no_coverage_asks_for_the_highest_probability_seen():
    model = Trained("fisher", rows=[[at] for at in range(60)], labels=[0] * 30 + [1] * 30)
    decision = model.stored.decision
    least, _ = decision.least_probabilities(1e-300)
    assert least.tolist() == [own.max() for own in decision.own_probabilities]
