import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from bunrui.learners import Knn
from bunrui.numerics.distances import manhattan_distances
from bunrui.numerics.neighbours import EuclideanSearch

AWKWARD = {
    "plain": lambda random, n: random.normal(size=(n, 7)),
    "one column": lambda random, n: np.sort(random.random((n, 1)), axis=0),
    "a grid of ties": lambda random, n: random.integers(3, size=(n, 3)) / 10,
    "all alike": lambda random, n: np.full((n, 2), 0.1),
    "heavy tails": lambda random, n: random.standard_cauchy((n, 4)) ** 3,
    "tight clusters": lambda random, n: (
        random.normal(size=(n, 5)) + 3000 * random.integers(2, size=(n, 5))
    ),
    "a thin shell": lambda random, n: normalize(random.normal(size=(n, 33))),
    "huge": lambda random, n: random.normal(size=(n, 2)) * 1e120,
    "tiny": lambda random, n: random.normal(size=(n, 2)) * 1e-120,
    "too wide to round": lambda random, n: random.normal(size=(n // 20, 4100)) + 1e9,
}


@pytest.mark.parametrize("k", [1, 70])
@pytest.mark.parametrize("kind", AWKWARD)
def test_the_search_finds_just_the_rows_that_measuring_every_pair_does(kind, k):
    random = np.random.default_rng(0)
    rows, others = AWKWARD[kind](random, 2001), AWKWARD[kind](random, 61)
    queries = np.vstack([others, rows[:3], others[:2] * 1e4, others[:1] * 1e25, others[:1] * 0])
    rows.flags.writeable = False
    distances, found = cdist(queries, rows), np.zeros((len(queries), len(rows)), int)
    for part, neighbours in EuclideanSearch(rows).search(queries, k):
        np.add.at(found[part], (neighbours.query, neighbours.row), 1)
    assert np.array_equal(found, distances <= np.sort(distances)[:, [k - 1]] * (1 + 1e-9))


def test_queries_with_many_ties_come_in_shorter_runs_and_miss_none():
    random = np.random.default_rng(0)
    rows = np.vstack([np.zeros((8000, 2)), random.normal(5, 1, (1000, 2))])
    queries = np.vstack([random.normal(5, 1, (600, 2)), random.normal(0, 0.1, (500, 2))])
    distances, found = cdist(queries, rows), np.zeros((len(queries), len(rows)), int)
    for part, neighbours in EuclideanSearch(rows).search(queries, 3):
        assert len(neighbours.row) <= 1 << 21
        found[part][neighbours.query, neighbours.row] += 1
    assert np.array_equal(found, distances <= np.sort(distances)[:, [2]] * (1 + 1e-9))


@pytest.mark.parametrize("width", [1, 4, 7])
def test_manhattan_distances_agree_with_scipy(width):
    rows = np.random.default_rng(0).normal(size=(width, 1100)).T
    for queries in (rows[:1], rows[::50]):
        assert np.allclose(manhattan_distances(queries, rows), cdist(queries, rows, "cityblock"))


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
