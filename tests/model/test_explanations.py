from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest

from bunrui.assessment.decision import Decision
from bunrui.learners import CLASSIFIERS
from bunrui.numerics.calibration import Calibration
from bunrui.numerics.shapley import design
from tests.interchange.samples import mixed, numbers, records, trained
from tests.training import Trained, refusal

_random = np.random.default_rng(0)
ROWS = [
    {"noise": _random.normal(), "幅": _random.normal(at % 2 * 4), "town": "xyz"[at % 3]}
    for at in range(90)
]
LABELS = [None, *("ab"[at % 2] for at in range(1, 90))]
QUERY = {"noise": 0.5, "幅": 4.5, "town": "y"}


def explanation(algorithm, **fields):
    model = Trained(algorithm, rows=ROWS, labels=LABELS, validation="none", **fields)
    return model, model.predict([QUERY], "explanations")["explanations"][0]


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
def test_the_deciding_column_comes_first(algorithm):
    model, found = explanation(algorithm)
    first = found["contributions"][0]
    assert (found["against"], first["column"], first["value"] > 0) == ("a", "幅", True)
    assert found["margin"] == pytest.approx(np.diff(model.scores([QUERY])).item())
    assert (first["cell"], found["rest"]) == (4.5, pytest.approx(found["baseline"], abs=1e-6))


@pytest.mark.parametrize(
    "algorithm", ["fisher", "perceptron", "linear_svm", "adaline", "nearest_prototype"]
)
def test_a_linear_methods_contributions_are_exact(algorithm):
    model, found = explanation(algorithm)
    mean = np.mean([row["幅"] for row in ROWS[1:]])
    without = np.diff(model.scores([QUERY | {"幅": mean}])).item()
    assert found["exact"]
    assert found["contributions"][0]["value"] == pytest.approx(found["margin"] - without)


def test_neighbours_are_rows_of_the_users_table():
    _, found = explanation("knn", scale="none", ignore=["town"], params={"k": 3})
    distances = [np.hypot(row["noise"] - 0.5, row["幅"] - 4.5) for row in ROWS]
    nearest = np.argsort(distances)[:3]
    assert [(n["row"], n["label"]) for n in found["neighbours"]] == [
        (at, LABELS[at]) for at in nearest
    ]
    assert [n["distance"] for n in found["neighbours"]] == pytest.approx(np.sort(distances)[:3])


def test_support_vectors_pull_towards_their_own_class():
    vectors = explanation("svm")[1]["support_vectors"]
    assert len(vectors) == 5
    assert all(LABELS[v["row"]] == v["label"] == "ab"[v["value"] > 0] for v in vectors)


NEW = records(mixed(size=60, seed=1)[0])
MEMBERS = [
    {"algorithm": "boosted_trees", "params": {"rounds": 10, "pairs": 2}},
    {"algorithm": "piecewise_linear", "weight": 0.5},
    {"algorithm": "knn", "scale": "rank"},
]


@cache
def fitted(algorithm, classes):
    params = {"members": MEMBERS} if algorithm == "blend" else {}
    return trained(algorithm, *mixed(classes), params=params, validation="none")


def changed(model, **parts):
    other = object.__new__(Trained)
    other.fresh = replace(model.fresh, **parts)
    return other


def values(explanation):
    return {part["column"]: part["value"] for part in explanation["contributions"]}


def check_sums(explanations):
    for found in explanations:
        total = found["baseline"] + sum(values(found).values())
        assert found["margin"] > 0
        assert found["margin"] == pytest.approx(total, abs=1e-5)


COSTS = np.array([[0, 1, 1], [9, 0, 0], [30, 2, 0]], float)
RULES = {
    "a version's threshold": (2, {"positive": 1, "threshold": 0.1}, None),
    "a request's threshold": (2, {"positive": 0, "threshold": 0.1}, 0.9),
    "a threshold on level probabilities": (2, {"positive": 1}, 0.45),
    "weights": (3, {"weights": np.array([1.0, 8, 3]), "by_weights": True}, None),
    "costs": (3, {"costs": COSTS}, None),
}


@pytest.mark.parametrize("algorithm", ["logistic", "svm", "blend"])
@pytest.mark.parametrize("rule", RULES)
def test_the_label_that_was_given_is_explained(algorithm, rule):
    classes, fields, threshold = RULES[rule]
    calibration = Calibration(slope=0.9, biases=np.linspace(0.8, -0.8, classes))
    decision = Decision(calibration=calibration, **fields)
    model = changed(fitted(algorithm, classes), decision=decision)
    answer = model.predict(NEW, "explanations", "scores", "probabilities", threshold=threshold)
    check_sums(answer["explanations"])
    if not decision.overrides_scores:
        return
    assert answer["labels"] != answer["scores"].argmax(axis=1).tolist()
    cut = threshold or decision.threshold or 0.5
    worths = decision.weights if classes > 2 else np.roll([1 - cut, cut], decision.positive)
    costs = COSTS if rule == "costs" else -np.diag(worths)
    rows = zip(answer["labels"], answer["probabilities"], answer["explanations"], strict=True)
    for label, shares, found in rows:
        assert found["against"] == np.argsort(shares @ costs)[1]
        saved = shares * (costs[:, found["against"]] - costs[:, label])
        if risked := -saved[saved < 0].sum():
            ratio = saved[saved > 0].sum() / risked
            assert 0.9 * found["margin"] == pytest.approx(np.log(ratio), abs=1e-5)


@pytest.mark.parametrize("threshold", [0, 1])
def test_a_threshold_that_no_row_can_pass_leaves_finite_figures(threshold):
    check_sums(fitted("svm", 2).predict(NEW, "explanations", threshold=threshold)["explanations"])


def test_few_columns_get_their_shapley_values():
    rows, targets = numbers()
    model, row = trained("svm", rows, targets, validation="none"), rows[0]
    answer = model.predict([row.tolist()], "explanations")
    (label,), (found,), expected = answer["labels"], answer["explanations"], np.zeros(4)
    for turns in map(np.array, permutations(range(4))):
        scores = model.scores(np.where(turns < np.c_[:5], row, rows.mean(axis=0)).tolist())
        expected += np.diff(scores[:, label] - scores[:, found["against"]])[turns] / 24
    assert [values(found)[f"x{at}"] for at in range(4)] == pytest.approx(expected, abs=1e-7)


def test_sampled_orders_are_exact_for_pairs():
    present, weights = design(12, 2)
    worths = 5 + 3 * present[:, 0] + 4 * present[:, 1] * present[:, 7]
    assert len(present) < 50
    assert worths @ weights == pytest.approx([3, 2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0])


@pytest.mark.parametrize("algorithm", ["svm", "linear_svm", "extra_trees"])
def test_a_wide_sparse_table(algorithm):
    random = np.random.default_rng(0)
    others = (np.sort(random.choice(np.arange(2, 1500), 6, replace=False)) for _ in range(40))
    lines = [
        f"{at % 2} 1:{at % 2 * 5} " + " ".join(f"{column}:0.5" for column in own)
        for at, own in enumerate(others)
    ]
    model = Trained(algorithm, file="\n".join(lines), validation="none", scale="none")
    answer = model.predict(None, "explanations", file="\n".join(lines[:2]))
    firsts = [found["contributions"][0] for found in answer["explanations"]]
    assert [(first["column"], first["cell"]) for first in firsts] == [("x1", 0), ("x1", 5)]
    for found in answer["explanations"]:
        assert found["rest"] == pytest.approx(found["baseline"], abs=0.1 * found["margin"])


def test_neither_other_rows_nor_the_sample_matter():
    model = fitted("blend", 3)
    together = model.predict(NEW, "explanations")["explanations"][7]
    (alone,) = changed(model, sample=None).predict(NEW[7:8], "explanations")["explanations"]
    assert values(alone) == pytest.approx(values(together))


def test_reasons_are_the_largest_contributions_for_the_label():
    answer = fitted("blend", 3).predict(
        NEW, "explanations", "reasons", max_reasons=4, min_probability=0.5
    )
    rows = zip(answer["labels"], answer["reasons"], answer["explanations"], strict=True)
    assert None in answer["labels"]
    for label, reasons, found in rows:
        in_favour = [part for part in found["contributions"] if part["value"] > 0]
        assert reasons == ([] if label is None else in_favour[:4])


def test_reasons_go_on_where_explanations_stop():
    model = fitted("logistic", 2)
    assert "at most 1,000 rows" in refusal(model.predict, NEW * 40, "explanations").detail
    reasons = model.predict(NEW * 40, "reasons")["reasons"]
    assert reasons[-1][0] == reasons[59][0] | {"value": pytest.approx(reasons[59][0]["value"])}
    dna = Trained("svm", rows=["ACGT", "GGGG"], labels=[0, 1], params={"kernel": "spectrum"})
    assert "sequence rows" in refusal(dna.predict, ["ACGT"], "reasons").detail


@pytest.mark.parametrize("algorithm", ["logistic", "boosted_trees", "svm"])
def test_a_text_shows_the_words_that_weigh_most(algorithm):
    random, filler = np.random.default_rng(0), ["please", "my", "the", "today", "help", "order"]
    telling = ["refund", "パスワード", "parcel"]
    rows = [
        {"n": at % 7, "text": " ".join(random.permutation([*filler[at % 4 :], telling[at % 3]]))}
        for at in range(120)
    ]
    model = Trained(algorithm, rows=rows, labels=[0, 1, 2] * 40, validation="none")
    texts = ["Please, my REFUND today!", "help: パスワードを order", None]
    answer = model.predict([{"n": 1, "text": text} for text in texts], "explanations")
    parts = [
        next(part for part in found["contributions"] if part["column"] == "text")
        for found in answer["explanations"]
    ]
    assert [part["cell"] for part in parts] == texts
    assert [word["word"] for part in parts for word in part["words"][:1]] == telling[:2]
    assert all(part["words"][0]["value"] > 0 for part in parts[:2])


def test_equal_contributions_come_in_the_order_of_their_columns():
    first = np.random.default_rng(1).normal(size=200)
    rows = first[:, None] * [1, 3, 0.7, 11, 0.13]  # the same column, once scaled
    model = Trained("nearest_prototype", rows=rows.tolist(), labels=(first > 0).tolist())
    for found in model.predict(rows[:50].tolist(), "explanations")["explanations"]:
        assert [one["column"] for one in found["contributions"]] == [f"x{at}" for at in range(5)]
