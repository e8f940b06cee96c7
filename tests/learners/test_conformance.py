"""What every classifier must do."""

import io
import pickle
import pickletools

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import estimator_checks_generator

from bunrui.errors import InputError
from bunrui.kernels import Rbf
from bunrui.learners import CLASSIFIERS, LEARNERS, Svm
from bunrui.predictors import load_predictor


@pytest.fixture(params=CLASSIFIERS)
def learner(request):
    return CLASSIFIERS[request.param]()


@pytest.fixture(scope="module")
def blobs():
    return make_blobs(120, 4, centers=3, cluster_std=1.5, random_state=1)


def _name_of(check):
    return _name_of(check.func) if hasattr(check, "func") else check.__name__


# The checks all send several columns, and a spline takes one. The classifiers' are in tests/slow.
CHECKS = [
    pytest.param(estimator, check, id=f"{name}-{_name_of(check)}")
    for name, of in LEARNERS.items()
    if name != "smoothing_spline" and name not in CLASSIFIERS
    for estimator, check in estimator_checks_generator(of())
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learn_checks_of_projections(estimator, check):
    check(estimator)


def test_learns_separate_classes(learner, blobs):
    rows, labels = blobs
    assert learner.fit(rows[:80], labels[:80]).score(rows[80:], labels[80:]) >= 0.9


def test_the_stored_form_is_plain_and_predicts_alike(learner, blobs):
    rows, labels = blobs
    for given in (rows, sparse.csr_array(rows)):
        state = learner.fit(given, labels).predictor_.state()
        texts = [text for _, text, _ in pickletools.genops(io.BytesIO(pickle.dumps(state)))]
        assert not [t for t in texts if str(t).startswith(("bunrui", "scipy", "sklearn"))]
        assert np.array_equal(load_predictor(state).scores(given), learner.class_scores(given))


def test_a_label_does_not_depend_on_the_other_rows(learner):
    # On a symmetric grid, many queries lie exactly on a boundary.
    learner.fit([[0, 0], [0, 2], [2, 0], [2, 2]], [0, 0, 1, 1])
    queries = np.mgrid[-1:3:9j, -1:3:9j].reshape(2, -1).T
    alone = [learner.predict(query[None])[0] for query in queries]
    assert learner.predict(queries).tolist() == alone


def test_sparse_rows_give_the_dense_answer(learner, blobs):
    rows, labels = np.maximum(blobs[0], 0), blobs[1]
    expected = clone(learner).fit(rows, labels).predict(rows)
    learner.fit(sparse.csr_array(rows), labels)
    assert np.mean(learner.predict(sparse.csr_array(rows)) == expected) > 0.98


def test_the_same_rows_give_the_same_model(learner, blobs):
    first, second = (clone(learner).fit(*blobs).class_scores(blobs[0]) for _ in range(2))
    assert np.array_equal(first, second)


_random = np.random.default_rng(0)
AWKWARD = {
    "more features than rows": (_random.normal(size=(6, 50)), [0, 1, 2] * 2),
    "duplicate columns": (np.tile(_random.normal(size=(20, 2)), 3), [0, 1] * 10),
    "duplicate rows with different labels": ([[1, 2], [1, 2], [3, 4], [3, 4]], [0, 1, 0, 1]),
    "constant columns": (np.ones((8, 3)), [0, 1] * 4),
    "all zeros": (np.zeros((6, 2)), [0, 1, 2] * 2),
    "one row a class": ([[0.0], [1.0]], [0, 1]),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_rows_give_a_finite_model(learner, case):
    rows, labels = AWKWARD[case]
    assert np.isfinite(learner.fit(rows, labels).class_scores(rows)).all()


@pytest.mark.parametrize("name", [n for n, c in CLASSIFIERS.items() if hasattr(c, "class_weight")])
def test_a_heavier_class_wins_more_rows(name):
    rows, labels = make_blobs(300, centers=[[0, 0], [1, 1]], random_state=0)
    even, heavy = (CLASSIFIERS[name](class_weight={1: w}).fit(rows, labels) for w in (1, 8))
    assert heavy.predict(rows).sum() > even.predict(rows).sum() + 20
    with pytest.raises(InputError, match="'cat', which is not one of the classes"):
        CLASSIFIERS[name](class_weight={"cat": 2}).fit(rows, labels)


def test_described_parameters_are_taken_back(learner):
    assert learner.from_params(learner.describe()).describe() == learner.describe()
    with pytest.raises(InputError, match=r"params\.colour: there is no such field"):
        learner.from_params({"colour": 1})


def test_setting_a_kernel_parameter_leaves_the_default_alone(blobs):
    assert Svm().set_params(kernel__gamma=2.0).kernel == Rbf(gamma=2.0)
    assert Svm().kernel == Rbf()
    search = GridSearchCV(Svm(), {"kernel__gamma": np.array([0.05, 1e3])}).fit(*blobs)
    assert search.best_params_ == {"kernel__gamma": 0.05}
