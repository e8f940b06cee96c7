import numpy as np
import pytest
from scipy import sparse

from bunrui.errors import InputError
from bunrui.learners import Adaline


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_reaches_least_squares(wine, layout):
    rows, labels = wine
    signs = np.where(labels[:, None] == np.arange(3), 1, -1)
    expected, errors, *_ = np.linalg.lstsq(np.insert(rows, 0, 1, axis=1), signs)
    facts = Adaline().fit(layout(rows), labels).facts_
    assert facts["converged"]
    assert np.allclose(facts["weights"], expected.T, atol=1e-7)
    assert facts["history"][-1]["loss"] == pytest.approx(errors.sum() / 2)


def test_says_so_when_it_has_not():
    facts = Adaline().fit([[1_700_000_000], [1_700_000_003]], [0, 1]).facts_
    assert not facts["converged"]
    assert np.isfinite(facts["weights"]).all()


@pytest.mark.parametrize("rate", [0.0025, 1, 1e300])
def test_a_rate_that_diverges_is_named(wine, rate):
    with pytest.raises(InputError, match=r"diverged at learning_rate .* under 0\.00239"):
        Adaline(learning_rate=rate).fit(*wine)
