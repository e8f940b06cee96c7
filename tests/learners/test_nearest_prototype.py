import numpy as np
import pytest
from sklearn.neighbors import NearestCentroid

from bunrui.errors import InputError
from bunrui.learners import NearestPrototype


def test_agrees_with_scikit_learn(wine):
    queries = np.random.default_rng(0).normal(size=(500, 13))
    expected = NearestCentroid().fit(*wine).predict(queries)
    assert np.array_equal(NearestPrototype().fit(*wine).predict(queries), expected)


def test_given_prototypes_set_the_scores():
    model = NearestPrototype(prototypes={"a": [1, 2], "b": [3, 0]}).fit(
        [[9, 9], [8, 8]], ["a", "b"]
    )
    assert model.class_scores([[1, 1]]).tolist() == [[3 - 2.5, 3 - 4.5]]
    with pytest.raises(InputError, match="'a' has 1 value, but the rows have 2 features"):
        NearestPrototype(prototypes={"a": [1]}).fit([[9, 9], [8, 8]], ["a", "b"])


def test_timestamps_keep_their_differences():
    queries = 1_700_000_000 + np.arange(4.0)[:, None]
    model = NearestPrototype().fit(queries[[0, 3]], ["a", "b"])
    assert model.predict(queries).tolist() == ["a", "a", "b", "b"]
