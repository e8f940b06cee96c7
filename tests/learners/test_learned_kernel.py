import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.kernel_ridge import KernelRidge

from bunrui.learners import LearnedKernel


def test_with_no_rounds_it_is_kernel_ridge_regression(wine):
    (rows, labels), new = (part[::2] for part in wine), wine[0][1::2]
    ours = LearnedKernel(rounds=0, regularization=0.3).fit(rows, labels)
    reach, hot = 2 * np.sqrt(2 * rows.var(axis=0).sum()), np.eye(3)[labels]
    oracle = KernelRidge(0.3, kernel="precomputed").fit(
        np.exp(-cdist(rows, rows) / reach), hot - hot.mean(0)
    )
    expected = oracle.predict(np.exp(-cdist(new, rows) / reach)) + hot.mean(0)
    clear = expected > 0.3  # nearer to 0, estimates are bent to stay above it
    assert np.allclose(np.exp(ours.class_scores(new))[clear] / 2, expected[clear], atol=3e-3)


@pytest.mark.parametrize("metric", ["full", "diagonal"])
def test_the_metric_finds_the_few_columns_that_matter(metric):
    rows = np.random.default_rng(0).normal(size=(1200, 20))
    labels = rows[:, 0] * rows[:, 1] > 0
    plain, learnt = (
        LearnedKernel(rounds=rounds, metric=metric)
        .fit(rows[:600], labels[:600])
        .score(rows[600:], labels[600:])
        for rounds in (0, 3)
    )
    assert plain + 0.1 < learnt > 0.9
