import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier

from bunrui.learners import Knn
from bunrui.numerics import threads


@pytest.fixture(autouse=True, params=["training", "serving"])
def process(request, monkeypatch):
    """A serving process searches without compiled code."""
    monkeypatch.setattr(threads, "_serving", request.param == "serving")


@pytest.mark.parametrize("scales", [[1, 1, 1], [1e9, 1, 1e-6], [1e-20] * 3, [1e30, 1e30, 1]])
def test_badly_scaled_rows_find_the_neighbours_that_float64_does(scales):
    random = np.random.default_rng(0)
    rows, queries = (random.standard_cauchy((n, 3)).round(1) * scales for n in (1500, 200))
    labels, distances = random.integers(4, size=1500), cdist(queries, rows)
    tied = distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-9)
    expected = tied @ np.eye(4)[labels] / tied.sum(axis=1, keepdims=True)
    assert np.allclose(Knn(k=1).fit(rows, labels).class_scores(queries), expected, atol=1e-8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_vote_shares_agree_with_scikit_learn(metric, weights):
    random = np.random.default_rng(0)
    rows, queries = random.normal(size=(3000, 6)), random.normal(size=(300, 6))
    labels = random.integers(3, size=3000)
    ours = Knn(k=7, metric=metric, weights=weights).fit(rows, labels)
    oracle = KNeighborsClassifier(7, metric=metric, weights=weights).fit(rows, labels)
    assert np.allclose(ours.class_scores(queries), oracle.predict_proba(queries), atol=1e-8)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_timestamps_keep_their_differences(layout):
    queries = 1_700_000_000 + np.arange(4.0)[:, None]
    # The row at zero keeps centring from being the whole cure.
    knn = Knn(k=1).fit(layout(np.vstack([queries[[0, 3]], [[0]]])), ["a", "b", "c"])
    assert knn.predict(layout(queries)).tolist() == ["a", "a", "b", "b"]


def test_rows_tied_with_the_kth_share_its_vote():
    knn = Knn(k=2).fit([[0.5], [1], [-1], [1]], ["a", "b", "b", "c"])
    assert knn.class_scores([[0]])[0] == pytest.approx([1 / 2, 1 / 3, 1 / 6])


def test_a_tied_vote_goes_to_the_nearer_class_and_then_to_class_order():
    for order in (slice(None), slice(None, None, -1)):
        knn = Knn(k=2).fit([[4], [6]][order], ["a", "b"][order])
        assert knn.predict([[4.9], [5], [5.1]]).tolist() == ["a", "a", "b"]
        assert Knn(k=1).fit([[4], [6]][order], ["a", "b"][order]).predict([[5]]) == ["a"]


@pytest.mark.parametrize("seed", range(5))
def test_row_order_never_matters(seed):
    random = np.random.default_rng(seed)
    rows, labels = random.integers(4, size=(200, 3)) / 10, random.integers(3, size=200)
    order = random.permutation(200)
    first, second = Knn().fit(rows, labels), Knn().fit(rows[order], labels[order])
    assert np.array_equal(first.predict(rows + 0.05), second.predict(rows + 0.05))
