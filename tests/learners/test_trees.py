import numpy as np
import pytest
import xgboost
from sklearn.datasets import make_classification
from sklearn.tree import ExtraTreeClassifier

from bunrui.learners import BoostedTrees, ExtraTrees
from bunrui.learners.task import Task


def gappy(classes, seed=0):
    rows, labels = make_classification(600, 6, n_informative=4, n_classes=classes, random_state=0)
    random = np.random.default_rng(seed)
    rows = (rows + seed * random.normal(size=rows.shape)).round(1)  # many lie exactly on a cut
    rows[random.random(rows.shape) < 0.05 + 0.2 * (labels == 1)[:, None]] = np.nan
    return rows, labels


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_arrays_score_as_xgboost_does(classes):
    (rows, labels), new = gappy(classes), gappy(classes, 1)[0]
    ours = BoostedTrees(rounds=25, learning_rate=0.3, column_share=1).fit(rows, labels)
    priors = np.log(np.bincount(labels))
    start = priors[1] - priors[0] if classes == 2 else priors

    def margins(of):
        return np.tile(start, (len(of), 1))

    same = {"min_child_weight": 0.2, "reg_lambda": 2, "max_delta_step": 5, "n_jobs": 1}
    oracle = xgboost.XGBClassifier(n_estimators=25, **same).fit(
        rows, labels, base_margin=margins(rows)
    )
    shares = np.exp(ours.class_scores(new))
    expected = oracle.predict_proba(new, base_margin=margins(new))
    assert np.allclose(shares / shares.sum(axis=1, keepdims=True), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_an_extra_tree_has_scikit_learns_leaves(classes):
    (rows, labels), new = gappy(classes), gappy(classes, 1)[0]
    ours = ExtraTrees(trees=1, leaf_rows=8, smoothing=1e-9).fit(rows, labels)
    seed = np.random.default_rng(0).integers(2**31, size=1)[0]
    oracle = ExtraTreeClassifier(min_samples_leaf=8, max_features=0.4, random_state=seed).fit(
        rows, labels
    )
    shares = np.exp(ours.class_scores(new))
    assert np.allclose(
        shares / shares.sum(axis=1, keepdims=True), oracle.predict_proba(new), atol=2e-3
    )


@pytest.mark.parametrize("learner", [BoostedTrees(rounds=20, pairs=3), ExtraTrees(trees=10)])
@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_to_the_margin_less_a_constant(learner, classes):
    rows, labels = gappy(classes)
    trees, second_less_first = (
        learner.fit(rows, labels).predictor_,
        np.diff(np.eye(classes)[:2], axis=0),
    )
    sums = trees.terms(rows[:30], second_less_first.repeat(30, axis=0)).sum(axis=1)
    scores = trees.scores(rows[:30])
    assert np.ptp(scores[:, 1] - scores[:, 0] - sums) < 1e-9 < np.ptp(sums)


def test_a_ratio_is_found_among_the_pairs():
    rows = np.exp(np.random.default_rng(0).normal(0, 2, size=(2000, 8)))
    labels = np.abs(np.log(rows[:, 2] / rows[:, 5])) < 0.6
    plain, paired = (
        BoostedTrees(rounds=40, pairs=pairs)
        .fit(rows[:1000], labels[:1000])
        .score(rows[1000:], labels[1000:])
        for pairs in (0, 2)
    )
    assert plain < 0.92 < 0.98 < paired


def test_the_best_of_many_features_are_kept():
    rows = np.random.default_rng(0).normal(size=(500, 400))
    learner = BoostedTrees(rounds=10, features=2).fit(
        rows, (rows[:, 7] > 0) & (np.abs(rows[:, 311]) < 1)
    )
    assert set(learner.predictor_.recipes[:, 0]) == {7, 311}


@pytest.mark.parametrize("method", [BoostedTrees, ExtraTrees])
def test_timestamps_keep_their_differences(method):
    rows, labels = 1_700_000_000 + np.arange(40.0)[:, None], np.arange(40) >= 17
    assert method().fit(rows, labels).score(rows, labels) == 1


def test_a_fit_that_is_cut_short_says_how_to_repeat_it():
    rows, labels = gappy(2)
    late = BoostedTrees().learn(Task(rows, labels, [0, 1], deadline=0))
    again = BoostedTrees(**late.resolved).fit(rows, labels)
    assert late.resolved == {"rounds": 1}
    assert np.array_equal(late.predictor.scores(rows), again.class_scores(rows))


@pytest.mark.parametrize(
    "name", ["learning_rate", "row_share", "column_share", "leaf_weight", "l2"]
)
def test_a_parameter_too_small_for_float32_still_trains(wine, name):
    rows, labels = wine
    model = BoostedTrees(rounds=2, **{name: 5e-324}).fit(rows, labels)
    assert np.isfinite(model.decision_function(rows)).all()


@pytest.mark.parametrize("depth", [1, 3, 7, 16])
def test_many_rows_score_as_each_does_alone(depth):
    """A lone row sweeps only the shallowest trees, and a batch all but the deepest."""
    random = np.random.default_rng(depth)
    rows, labels = random.normal(size=(2000, 5)), random.integers(3, size=2000)
    rows[::9, 2] = np.nan
    model = BoostedTrees(rounds=2, depth=depth, leaf_weight=0).fit(rows, labels)
    alone = [model.decision_function(row[None])[0] for row in rows[:150]]
    np.testing.assert_array_equal(model.decision_function(rows[:150]), alone)
