import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import scale

from bunrui.numerics import threads

pytest.register_assert_rewrite("tests.server")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The test processes already fill the cores."""
    threads.use_threads(1)
    with threads.one_blas_thread:
        yield


@pytest.fixture(scope="session")
def cancer():
    rows, labels = load_breast_cancer(return_X_y=True)
    return scale(rows), labels


@pytest.fixture(scope="session")
def wine():
    rows, labels = load_wine(return_X_y=True)
    return scale(rows), labels
