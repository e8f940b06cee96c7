"""The Gaussian kernel's float32 forms, against SciPy's distances."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.svm import SVC

from bunrui.kernels import Rbf
from bunrui.kernels.gaussian import GaussianGram, usual_row
from bunrui.learners import Svm
from bunrui.predictors.duels import Duels
from tests.oracles import dual_objective

SHAPES = [(1, 1.0), (7, 1.0), (200, 0.1), (200, 1.0)]
"""Widths, and the share of cells that are not their column's usual value."""


def some_rows(size, width, filled, seed=0):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(size, width)) * (random.random((size, width)) < filled)
    return 1000 + cells / np.sqrt(width * filled)


def kernel_of(x, y):
    return np.exp(-0.5 * cdist(x, y, "sqeuclidean"))


def some_duels(vectors, classes):
    random = np.random.default_rng(1)
    owners = np.sort(random.integers(classes, size=len(vectors)))
    biases = random.normal(size=(classes, classes)) / 10
    return Duels(
        kernel=Rbf(gamma=0.5).describe(),
        origin=None,
        vectors=vectors,
        starts=np.searchsorted(owners, np.arange(classes + 1)),
        alphas=random.random((len(vectors), classes)) * (owners[:, None] != np.arange(classes)),
        biases=biases - biases.T,
        support=np.arange(len(vectors)),
    )


def plain_labels(duels, rows):
    values = kernel_of(rows, duels.vectors)
    pulls = np.stack([values[:, a:b] @ duels.alphas[a:b] for a, b in pairwise(duels.starts)], 1)
    decisions = pulls - pulls.swapaxes(1, 2) + duels.biases
    return (decisions + np.diag([np.inf] * len(duels.biases))).min(axis=2).argmax(axis=1)


@pytest.mark.parametrize(("width", "filled"), SHAPES)
@pytest.mark.parametrize("size", [1, 63, 64, 65, 300])
def test_tiles_and_products(size, width, filled):
    rows, queries = some_rows(size, width, filled), some_rows(9, width, 1.0, seed=1)
    rough, exact = Rbf(gamma=0.5).gram(rows).rough(), kernel_of(rows, rows)
    some, others, weights = np.arange(size)[::-1], np.arange(size)[::2], np.cos(np.arange(size))
    assert np.allclose(rough.against(queries), kernel_of(queries, rows), rtol=0, atol=1e-5)
    assert np.allclose(rough.block(others), exact[others][:, others], rtol=0, atol=1e-5)
    product = rough.product(some, others, weights[others])
    assert np.allclose(product, exact[some][:, others] @ weights[others], rtol=0, atol=1e-4)


def test_scaled_flags_and_counts_are_skipped():
    random = np.random.default_rng(0)
    cells = np.hstack([random.random((400, 150)) < 0.9, random.poisson(0.1, (400, 150))])
    rows = (cells - cells.mean(axis=0)) / cells.std(axis=0)
    assert np.mean(rows == usual_row(rows)) > 0.85
    assert isinstance(Rbf(gamma=0.01).gram(rows), GaussianGram)


@pytest.mark.parametrize(("width", "filled"), SHAPES)
@pytest.mark.parametrize("classes", [2, 3, 16, 17, 40])
def test_labels_are_exact_up_to_the_boundary(classes, width, filled):
    duels = some_duels(some_rows(150, width, filled), classes)
    rows = 1000 + (some_rows(300, width, filled, seed=2) - 1000) * np.arange(300)[:, None] / 50
    rows[:150] = duels.vectors
    labels = plain_labels(duels, rows)
    assert np.array_equal(duels.best(rows), labels)
    assert np.array_equal(duels.assess(rows, roughly=True)[0].argmax(axis=1), labels)
    assert (duels._rough.winners(duels._rough.pulls(rows))[0] >= 0).mean() > 0.9

    low = rows[labels == labels[0]][:20]
    high = np.resize(rows[labels != labels[0]], low.shape) if np.ptp(labels) else low
    for _ in range(21):
        middle = (low + high) / 2
        same = plain_labels(duels, middle)[:, None] == labels[0]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    close = np.vstack([low, high])
    exact = duels.scores(close).argmax(axis=1)
    assert np.array_equal(duels.best(close), exact)
    assert [duels.best(row[None])[0] for row in close] == exact.tolist()


@pytest.mark.parametrize(("width", "filled"), SHAPES)
@pytest.mark.parametrize("classes", [2, 5])
def test_rows_of_any_layout_and_size(classes, width, filled):
    duels, rows = some_duels(some_rows(70, width, filled), classes), some_rows(8, width, filled, 3)
    rows[1:5, 0] = 1e10, -1e19, 1e39, -1e150
    labels, frozen = plain_labels(duels, rows), rows.copy()
    frozen.flags.writeable = False
    for given in (rows, frozen, np.asfortranarray(rows), sparse.csr_array(rows)):
        assert np.array_equal(duels.best(given), labels)
    assert len(duels.best(rows[:0])) == 0


def test_rows_of_another_width_are_refused():
    with pytest.raises(ValueError, match="9 features, not 7"):
        some_duels(some_rows(70, 7, 1.0), 3).best(some_rows(2, 9, 1.0))


@pytest.mark.parametrize("filled", [0.1, 1.0])
@pytest.mark.parametrize("most_cached", [0, 1000])
def test_wide_rows_train_to_libsvms_objective(monkeypatch, filled, most_cached):
    monkeypatch.setattr("bunrui.kernels.gram.MOST_CACHED_ROWS", most_cached)
    rows = some_rows(700, 200, filled)
    labels = rows[:, :50].sum(axis=1) > 50_000
    ours = Svm(kernel=Rbf(gamma=0.5), C=3).fit(rows, labels)
    oracle = SVC(gamma=0.5, C=3).fit(rows - 1000, labels)
    assert ours.facts_["objective"] == pytest.approx(dual_objective(oracle), rel=1e-5)
    assert np.array_equal(ours.predict(rows), oracle.predict(rows - 1000))
    assert np.array_equal(pickle.loads(pickle.dumps(ours)).predict(rows), ours.predict(rows))
