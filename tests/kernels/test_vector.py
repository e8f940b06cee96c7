import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise

from bunrui.errors import InputError
from bunrui.kernels import Laplacian, Linear, Polynomial, Rbf
from bunrui.kernels.combined import Product, Sum
from bunrui.kernels.fourier import Fourier
from bunrui.learners import Svm

OMEGA = [[1, 0, 2, 0, -1], [0.5, 0.5, 0, 3, 0]]
ORACLES = [
    (Laplacian(gamma=0.3), lambda x, y: pairwise.laplacian_kernel(x, y, 0.3)),
    (
        Fourier(frequencies=OMEGA),
        lambda x, y: np.exp(1j * (x[:, None] - y) @ np.transpose(OMEGA)).real.mean(axis=2),
    ),
    (Sum(kernels=[Linear(), Rbf(gamma=1)]), lambda x, y: x @ y.T + pairwise.rbf_kernel(x, y, 1)),
    (
        Product(kernels=[Linear(), Rbf(gamma=1)]),
        lambda x, y: x @ y.T * pairwise.rbf_kernel(x, y, 1),
    ),
    (Linear(), pairwise.linear_kernel),
    (Rbf(gamma=0.3), lambda x, y: pairwise.rbf_kernel(x, y, 0.3)),
    (Polynomial(gamma=0.3, coef0=2), lambda x, y: pairwise.polynomial_kernel(x, y, 3, 0.3, 2)),
]


@pytest.mark.parametrize(("kernel", "oracle"), ORACLES)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_every_view_of_the_gram_matrix_agrees_with_scikit_learn(kernel, oracle, layout):
    random = np.random.default_rng(0)
    rows, queries, weights = (random.normal(size=size) for size in [(40, 5), (9, 5), 10])
    gram, expected = kernel.gram(layout(rows)), oracle(rows, rows)
    some, others = np.arange(0, 40, 3), np.arange(1, 40, 4)
    assert np.allclose(gram.against(layout(queries)), oracle(queries, rows))
    assert np.allclose(gram.block(some), expected[np.ix_(some, some)])
    product = expected[np.ix_(some, others)] @ weights
    assert np.allclose(gram.product(some, others, weights), product)


def test_the_quadratic_kernel_is_an_inner_product_of_squares():
    assert Polynomial(degree=2, gamma=1)([[1, 2]], [[3, 4]]).tolist() == [[121]]


def test_rbf_keeps_small_differences_between_large_values():
    rows = [[0.0], [1_700_000_000], [1_700_000_001]]
    assert Rbf(gamma=1)(rows, rows)[1, 2] == pytest.approx(np.exp(-1), rel=1e-12)


def test_overflow_is_refused():
    with pytest.raises(InputError, match="overflow"):
        Svm(kernel=Polynomial(degree=20, gamma=1)).fit([[1e30], [-1e30]], [0, 1])


def test_drawn_frequencies_approach_rbf():
    rows = np.random.default_rng(0).normal(size=(10, 3))
    drawn = Fourier(frequencies=10_000, gamma=0.2)(rows, rows)
    assert np.allclose(drawn, pairwise.rbf_kernel(rows, gamma=0.2), atol=0.03)
