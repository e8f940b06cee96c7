import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from bunrui.learners import Logistic


@pytest.mark.parametrize("table", ["cancer", "wine"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("params", [{"C": 0.05}, {"C": 5, "class_weight": "balanced"}])
def test_agrees_with_scikit_learn(request, table, layout, params):
    rows, labels = request.getfixturevalue(table)
    shares = np.exp(
        Logistic(**params, tolerance=1e-12).fit(layout(rows), labels).class_scores(rows)
    )
    oracle = LogisticRegression(**params, tol=1e-10, max_iter=10_000).fit(rows, labels)
    assert np.allclose(
        shares / shares.sum(axis=1, keepdims=True), oracle.predict_proba(rows), atol=1e-4
    )


def test_float32_on_a_large_table_finds_the_same_weights():
    random = np.random.default_rng(0)
    rows = random.normal(size=(30_000, 40)) * np.geomspace(0.1, 10, 40) + 50
    labels = random.logistic(size=len(rows)) < (rows - 50) @ np.geomspace(1, 0.01, 40)
    oracle = LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(rows, labels)
    ours = Logistic().fit(rows, labels).decision_function(rows)
    assert np.abs(ours - oracle.decision_function(rows)).max() < 0.02
