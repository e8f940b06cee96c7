import numpy as np
import pytest
from scipy import sparse
from scipy.interpolate import make_smoothing_spline
from sklearn.cross_decomposition import CCA
from sklearn.decomposition import PCA, KernelPCA

from bunrui.kernels import Linear, Rbf
from bunrui.learners import Cca, KernelPca, Pca, SmoothingSpline
from tests.training import Trained, refusal


@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((60, 8), np.asarray),
        ((12, 40), np.asarray),
        ((12, 40), sparse.csr_array),
        ((1100, 1050), sparse.csr_array),
    ],
)
def test_pca_agrees_with_scikit_learn(shape, layout):
    random = np.random.default_rng(0)
    rows = np.maximum(random.normal(size=shape), 0) * (1 + 20 / np.arange(1, shape[1] + 1))
    ours, oracle = Pca(components=3).fit(layout(rows[3:])), PCA(3, svd_solver="full").fit(rows[3:])
    assert np.allclose(ours.transform(layout(rows)), oracle.transform(rows))
    assert np.allclose(ours.facts_["eigenvalues"], oracle.explained_variance_)
    assert np.allclose(ours.facts_["explained_variance_ratio"], oracle.explained_variance_ratio_)


@pytest.mark.parametrize("sigma", [2, 3, 4, 5])
def test_kernel_pca_on_wine_agrees_with_scikit_learn(wine, sigma):
    rows = wine[0]
    ours = KernelPca(components=3, kernel=Rbf(gamma=sigma**-2)).fit(rows[::2])
    oracle = KernelPCA(3, kernel="rbf", gamma=sigma**-2).fit(rows[::2])
    assert np.allclose(ours.transform(rows), oracle.transform(rows), atol=1e-8)
    assert np.allclose(ours.facts_["eigenvalues"], oracle.eigenvalues_)


@pytest.mark.parametrize("landmarks", [None, 9])
def test_kernel_pca_ignores_the_order_of_the_rows(landmarks):
    # A square grid has equal eigenvalues and mirror images, so that neither can settle a sign.
    rows = np.mgrid[:4, :4].reshape(2, -1).T / 3
    orders = [rows, rows, rows[::-1], np.random.default_rng(0).permutation(rows)]
    params = {"components": 4, "landmarks": landmarks}
    first, *others = (
        Trained("kernel_pca", rows=order.tolist(), params=params).vectors([[0.1, 0.7]])
        for order in orders
    )
    assert all(np.array_equal(first, other) for other in others)


def test_components_past_the_rank_are_zero():
    rows = np.random.default_rng(0).normal(size=(10, 2))
    model = KernelPca(components=15, kernel=Linear()).fit(rows)
    assert np.allclose(np.abs(model.transform(rows)[:, :2]), np.abs(PCA().fit_transform(rows)))
    assert not model.transform(rows * 2)[:, 2:].any()
    assert model.facts_["eigenvalues"][2:] == [0] * 13


def test_landmarks_approximate_kernel_pca(wine):
    exact, rough = (KernelPca(landmarks=n).fit(wine[0]) for n in (None, 120))
    assert (exact.facts_["approximation"], rough.facts_["approximation"]) == (None, "nystrom")
    assert np.allclose(
        np.abs(exact.transform(wine[0])), np.abs(rough.transform(wine[0])), atol=0.02
    )
    ratios = [model.facts_["explained_variance_ratio"] for model in (exact, rough)]
    assert np.allclose(*ratios, rtol=0.01)


def test_cca_agrees_with_scikit_learn(wine):
    x, y = wine[0][:, :6], wine[0][:, 6:]
    ours = Cca(regularization=0).fit(x[::2], y[::2])
    oracle = CCA(tol=1e-14, max_iter=10_000).fit(x[::2], y[::2])
    for mine, theirs in zip(
        (ours.transform(x), ours.transform_paired(y)), oracle.transform(x, y), strict=True
    ):
        assert np.allclose(np.abs(np.corrcoef(mine.T, theirs.T).diagonal(2)), 1)
    u, v = oracle.transform(x[::2], y[::2])
    assert np.allclose(ours.facts_["correlations"], np.corrcoef(u.T, v.T).diagonal(2))


def test_kernel_cca_finds_a_parabola_where_cca_finds_nothing():
    random = np.random.default_rng(0)
    x, new = random.uniform(-1, 1, (2, 300, 1))
    views = {"rows": x.tolist(), "paired_rows": (x**2 + random.normal(0, 0.02, x.shape)).tolist()}
    linear, kernel = Trained("cca", **views), Trained("kernel_cca", **views)
    assert linear["fit"]["held_out_correlations"][0] < 0.2
    assert "may be chance" in linear["warnings"][0]
    assert kernel["fit"]["held_out_correlations"][0] > 0.95
    assert kernel["warnings"] == []
    u, v = kernel.vectors(new.tolist()), kernel.vectors((new**2).tolist(), view=2)
    assert np.corrcoef(u[:, 0], v[:, 0])[0, 1] > 0.95


@pytest.mark.parametrize("algorithm", ["cca", "kernel_cca"])
@pytest.mark.parametrize("seed", range(3))
def test_noise_is_not_presented_as_a_finding(algorithm, seed):
    first, second = np.random.default_rng(seed).normal(size=(2, 6, 10)).tolist()
    model = Trained(algorithm, rows=first, paired_rows=second)
    assert model["fit"]["correlations"][0] < 0.85
    assert "may be chance" in model["warnings"][0]


@pytest.fixture(scope="module")
def curve():
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(2, 8, 80))
    return x, 100 * np.sin(x) + random.normal(0, 20, 80)


@pytest.mark.parametrize("smoothing", ["auto", 1e-3, 0.5, 100])
def test_the_spline_agrees_with_scipy(curve, smoothing):
    x, y = curve
    inside = np.linspace(x[0], x[-1], 200)
    expected = make_smoothing_spline(x, y, lam=None if smoothing == "auto" else smoothing)(inside)
    model = Trained(
        "smoothing_spline", rows=x.tolist(), paired_rows=y.tolist(), params={"smoothing": smoothing}
    )
    close = 0.05 if smoothing == "auto" else 1e-4
    assert np.allclose(model.vectors(inside[:, None].tolist())[:, 0], expected, atol=close)


def test_the_spline_goes_on_in_straight_lines(curve):
    x, y = curve
    model, oracle = (
        SmoothingSpline(smoothing=0.5).fit(x[:, None], y),
        make_smoothing_spline(x, y, lam=0.5),
    )
    for end, step in [(x[0], -10), (x[-1], 10)]:
        expected = oracle(end) + step * oracle.derivative()(end)
        assert model.transform([[end + step]])[0, 0] == pytest.approx(expected, rel=1e-5)


def test_a_long_series_uses_fewer_knots():
    random = np.random.default_rng(0)
    x = 1.7e9 + random.uniform(0, 600, (6000, 1))
    model = SmoothingSpline().fit(x, np.sin(x / 50) + random.normal(0, 0.2, x.shape))
    assert model.facts_["approximation"] == "nystrom"
    assert np.abs(model.transform(x) - np.sin(x / 50)).mean() < 0.02


def test_a_file_gives_both_views():
    file = "day,cost,label\n" + "".join(f"{day},{3 * day + 1},x\n" for day in range(30))
    model = Trained("smoothing_spline", file, paired_columns=["cost"])
    assert np.allclose(model.vectors([{"day": 50}]), [[151]])
    assert "needs either" in refusal(Trained, "cca", file).detail
    gappy = file.replace(",4,", ",,")
    assert (
        "every cell" in refusal(Trained, "smoothing_spline", gappy, paired_columns=["cost"]).detail
    )
