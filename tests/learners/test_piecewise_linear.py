import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons

from bunrui.learners import PiecewiseLinear


def test_a_row_gets_the_class_of_its_nearest_prototype():
    rows, labels = make_moons(400, noise=0.15, random_state=0)
    model = PiecewiseLinear(prototypes_per_class=4).fit(rows[:200] + 50, labels[:200])
    nearest = [cdist(rows + 50, own).min(axis=1) for own in model.facts_["prototypes"].values()]
    assert np.array_equal(model.predict(rows + 50), np.argmin(nearest, axis=0))
    assert model.score(rows[200:] + 50, labels[200:]) > 0.95


def test_refining_beats_k_means_alone(cancer):
    rows, labels = cancer
    centres = [KMeans(2, random_state=0).fit(rows[labels == c]).cluster_centers_ for c in (0, 1)]
    alone = np.mean(np.argmin([cdist(rows, c).min(axis=1) for c in centres], axis=0) == labels)
    assert (
        PiecewiseLinear(prototypes_per_class=2).fit(rows, labels).score(rows, labels) > alone + 0.02
    )
