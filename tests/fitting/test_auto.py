import numpy as np
import pytest
from sklearn.datasets import make_classification

from bunrui.fitting.search import costs
from bunrui.learners.tuning import HeldOut, staged
from tests.fitting.test_search import MOONS, given
from tests.kernels.samples import random_sequence, sample
from tests.training import XOR, Trained, refusal

PAIR = {"algorithms": ["logistic", "knn"]}


def trained_again(model, **data):
    return Trained(**data, **{name: model[name] for name in ("algorithm", "params", "scale")})


def two_signals(size, seed=0):
    """A slope over many columns, which suits a line, and a checkerboard in two, for trees."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(size, 22))
    odds = 0.45 * rows[:, 2:].sum(axis=1) + 2 * np.sign((rows[:, 0] - 0.4) * (rows[:, 1] + 0.4))
    return rows, random.logistic(size=size) < odds


def test_what_auto_reports_trains_the_same_model():
    model = Trained("auto", **MOONS, budget=2)
    again = Trained(**MOONS, **{name: model[name] for name in ("algorithm", "params", "scale")})
    assert (model["chosen_by"], model["metrics"]["accuracy"] > 0.93) == ("auto", True)
    assert np.array_equal(again.scores(MOONS["rows"]), model.scores(MOONS["rows"]))


def test_auto_keeps_to_what_the_request_fixes():
    board = Trained("auto", **MOONS, params={"algorithms": ["knn", "fisher"]}, scale="minmax")[
        "fit"
    ]["leaderboard"]
    assert {(row["algorithm"], row["scale"]) for row in board} == {
        ("knn", "minmax"),
        ("fisher", "minmax"),
    }


def test_auto_on_too_few_rows_to_compare():
    assert Trained("auto", **XOR).labels(XOR["rows"]) == XOR["labels"]


@pytest.mark.parametrize(("kernel", "kind"), [("subset_tree", "tree"), ("cyclic_pattern", "graph")])
def test_auto_recognises_structures(kernel, kind):
    assert Trained("auto", rows=sample(kernel)[1], labels=[0, 1] * 12)["input"] == kind


def test_auto_finds_a_motif():
    random = np.random.default_rng(0)
    rows = [
        random_sequence(random) + "GAUUACA" * (at % 2) + random_sequence(random) for at in range(60)
    ]
    assert Trained("auto", rows=rows, labels=[0, 1] * 30)["metrics"]["accuracy"] > 0.9


def test_auto_finds_rare_events():
    rows, labels = make_classification(
        14_000, 6, weights=[0.98], flip_y=0, class_sep=0.8, n_clusters_per_class=1, random_state=1
    )
    model = Trained(
        "auto", **given(rows[:2000], labels[:2000]), params={"algorithms": ["fisher", "knn"]}
    )
    answer, found = model.predict(rows[2000:].tolist(), "probabilities", "sets"), labels[2000:] == 1
    assert (model["metric"], model["settings"]["threshold"]) == ("log_loss", "auto")
    assert np.mean(np.array(answer["labels"])[found]) > 0.3
    assert answer["probabilities"][:, 1].mean() == pytest.approx(0.02, abs=0.007)
    assert np.mean([1 in answer["sets"][at] for at in np.flatnonzero(found)]) > 0.8


def test_unlike_methods_are_blended_unless_one_is_asked_for():
    data, (rows, truth) = given(*two_signals(700)), two_signals(3000, seed=1)
    methods = {"algorithms": ["logistic", "boosted_trees"]}
    blend = Trained("auto", **data, params=methods, validation=2)
    single = Trained("auto", **data, params=methods | {"max_members": 1}, validation=2)
    assert {member["algorithm"] for member in blend["params"]["members"]} == {
        *methods["algorithms"]
    }
    assert single["algorithm"] in methods["algorithms"]
    losses = [
        -np.log(
            model.predict(rows.tolist(), "probabilities")["probabilities"][range(3000), 1 * truth]
        ).mean()
        for model in (blend, single)
    ]
    assert losses[0] < losses[1]
    assert np.array_equal(
        trained_again(blend, **data).scores(data["rows"]), blend.scores(data["rows"])
    )


def test_on_noise_a_blend_reports_chance():
    reported = []
    for seed in range(40):
        rows = np.random.default_rng(seed).normal(size=(80, 3))
        model = Trained("auto", **given(rows, np.arange(80) % 2), params=PAIR)
        reported.append(model["metrics"]["accuracy"])
    assert np.mean(reported) < 0.525


def test_one_groups_labels_do_not_move_anothers_scores():
    path = [np.tile([0.0, slope], (20, 1)) for slope in (0.2, 0.5, 1, 2, 4, 8)]
    groups, ours = np.repeat([0, 1], 10), [1] * 6 + [0] * 4

    def our_scores(theirs):
        trials = staged(
            ((scores, 1) for scores in path), HeldOut(None, np.array(ours + theirs), groups)
        )
        return [trials[: at + 1][-1].scores[0, 1] for at in range(len(path))]

    assert our_scores([1] * 10) == our_scores([0] * 10) == [0.2, 0.5, 1, 2, 2, 2]


def test_a_table_too_large_for_the_budget_gives_a_model_of_a_sample(monkeypatch):
    monkeypatch.setattr(costs, "_A_FIT", 1e3)  # as if the machine were very slow
    data = given(*make_classification(6000, 5, flip_y=0, class_sep=2, random_state=0))
    model = Trained("auto", **data, budget=0.01)
    assert f"a sample of {model['params']['rows']:,} of the 6,000 rows" in " ".join(
        model["warnings"]
    )
    assert model["metrics"]["accuracy"] > 0.9
    assert np.array_equal(
        trained_again(model, **data).scores(data["rows"]), model.scores(data["rows"])
    )


def weak_signal(shares, size, seed):
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), size, p=shares)
    return random.normal(size=(size, 2)) + 0.45 * (labels > 0)[:, None] * [1, 0], labels


@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.884, 0.116], [0.78, 0.22], [0.88, 0.06, 0.06]])
def test_a_useful_ranking_shows_in_the_labels(shares):
    model = Trained(
        "auto", **given(*weak_signal(shares, 3000, 0)), params={"algorithms": ["fisher"]}
    )
    rows, truth = weak_signal(shares, 20_000, 1)
    named = np.array(model.predict(rows.tolist())["labels"]) > 0
    assert named.mean() > 0.1 * (1 - shares[0])
    assert np.mean(truth[named] > 0) > 1.3 * (1 - shares[0])


def test_the_threshold_has_no_cliff():
    def threshold(share):
        rows, labels = make_classification(
            20_000,
            4,
            weights=[1 - share],
            flip_y=0,
            class_sep=0.7,
            n_clusters_per_class=1,
            random_state=3,
        )
        return (
            Trained("logistic", **given(rows, labels), threshold="auto", validation=2)["threshold"]
            or 0.5
        )

    cuts = [threshold(share) for share in (0.06, 0.095, 0.105, 0.15, 0.2, 0.245, 0.255, 0.4)]
    assert cuts[0] < 0.4
    assert cuts[-1] == 0.5
    assert max(abs(cuts[2] - cuts[1]), abs(cuts[6] - cuts[5])) < 0.03


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ([], "at least 1"),
        ([{"algorithm": "pca"}], "algorithm"),
        ([{"algorithm": "svm", "weight": 0}], "weight"),
        ([{"algorithm": "svm"}, {"algorithm": "knn", "params": {"k": 0}}], "Member 2"),
        (
            [{"algorithm": "knn"}, {"algorithm": "svm", "params": {"kernel": "spectrum"}}],
            "same kind",
        ),
    ],
)
def test_a_bad_blend_is_named(members, complaint):
    assert complaint in refusal(Trained, "blend", **MOONS, params={"members": members}).detail


def test_a_named_blend_is_the_sum_of_its_members():
    members = [
        {"algorithm": "svm", "scale": "rank", "weight": 2},
        {"algorithm": "extra_trees", "params": {"trees": 5}},
    ]
    parts = [
        Trained(**MOONS, **{k: v for k, v in own.items() if k != "weight"}).scores(MOONS["rows"])
        for own in members
    ]
    blend = Trained("blend", **MOONS, params={"members": members})
    assert np.allclose(blend.scores(MOONS["rows"]), 2 * parts[0] + parts[1])
