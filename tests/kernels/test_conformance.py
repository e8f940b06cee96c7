"""What every kernel must do."""

import numpy as np
import pytest

from bunrui.kernels import KERNELS, parse_kernel, structured
from bunrui.kernels.graphs import weisfeiler_lehman
from bunrui.kernels.items import Items
from bunrui.schemas.kernels import GramRequest
from bunrui.services.serving.gram import gram_matrix
from tests.kernels.samples import sample
from tests.training import Trained, refusal

VARIANTS = [(name, {}) for name in KERNELS] + [
    (name, {"normalize": False}) for name, kernel in KERNELS.items() if hasattr(kernel, "normalize")
]


@pytest.mark.parametrize(("name", "more"), VARIANTS)
def test_is_symmetric_and_semidefinite(name, more):
    description, rows = sample(name)
    kernel = parse_kernel(description | more)
    gram = kernel(rows, rows)
    size = np.abs(gram).max()
    assert np.allclose(gram, gram.T, rtol=0, atol=1e-9 * size)
    assert np.linalg.eigvalsh(gram)[0] > -1e-9 * size
    assert np.linalg.matrix_rank(gram) > 2
    assert np.allclose(kernel(rows[5:8], rows), gram[5:8], rtol=0, atol=1e-9 * size)

    shown = gram_matrix(GramRequest(kernel=description | more, rows=rows))
    distances = gram.diagonal()[:, None] - 2 * gram + gram.diagonal()
    assert np.allclose(shown["gram"], gram, rtol=0, atol=1e-9 * size)
    if name != "precomputed":
        assert np.allclose(shown["distances"], distances, rtol=0, atol=1e-8 * size)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("algorithm", ["svm", "knn", "kernel_fisher", "kernel_pca", "kernel_cca"])
def test_works_with_every_kernel_method(name, algorithm):
    """The stored model on the kernel answers as one on its precomputed matrix does."""
    kernel, rows = sample(name)
    gram = parse_kernel(kernel)(rows, rows).tolist()
    second = np.random.default_rng(1).normal(size=(24, 2))
    fields = {
        "kernel_pca": {},
        "kernel_cca": {"paired_rows": second.tolist()},
    }.get(algorithm, {"labels": (second[:, 0] > 0).tolist()})
    params = {
        "svm": {"tolerance": 1e-8},
        "kernel_cca": {"paired_kernel": "rbf"},
    }.get(algorithm, {})

    def outputs(kernel, rows):
        model = Trained(
            algorithm, rows=rows, params={"kernel": kernel, **params}, scale="none", **fields
        )
        return model.scores(rows) if "labels" in fields else np.abs(model.vectors(rows))

    assert np.allclose(outputs(kernel, rows), outputs("precomputed", gram), atol=1e-5)


def test_folds_share_one_parse_and_one_matrix(monkeypatch):
    parsed, tiles = [], []
    parse, whole = weisfeiler_lehman.parse_graph, structured.ItemKernel.comparer
    monkeypatch.setattr(weisfeiler_lehman, "parse_graph", lambda g: parsed.append(g) or parse(g))
    monkeypatch.setattr(structured.ItemKernel, "comparer", lambda *a: tiles.append(a) or whole(*a))
    kernel, rows = sample("weisfeiler_lehman", 40)
    model = Trained("svm", rows=rows, labels=[0, 1] * 20, params={"kernel": kernel})
    assert (model["metrics"]["method"], len(parsed), len(tiles)) == ("5-fold", 40, 1)


def test_a_matrix_too_large_to_keep_is_computed_in_tiles(monkeypatch):
    description, rows = sample("subset_tree")
    expected = parse_kernel(description)(rows, rows)
    monkeypatch.setattr(structured, "_KEPT_CELLS", 0)
    kernel, items = parse_kernel(description).fitted(Items(rows))
    assert np.allclose(kernel.gram(items[3:]).block(np.arange(21)), expected[3:, 3:])
    assert items.pool.matrices == {}


def test_folds_of_a_precomputed_matrix_use_their_own_columns():
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 3))
    labels = [None, *(rows[1:, 0] > 0).tolist()]
    model = Trained(
        "svm", rows=(rows @ rows.T).tolist(), labels=labels, params={"kernel": "precomputed"}
    )
    assert model["metrics"]["accuracy"] > 0.9
    assert model.labels((np.array([[3, 0, 0], [-3, 0, 0]]) @ rows.T).tolist()) == [True, False]


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [([[1, 2], [2, 1]], "semidefinite"), ([[1, 0], [1, 1]], "symmetric"), ([[1], [1]], "square")],
)
def test_a_matrix_that_is_no_kernel_is_refused(matrix, cause):
    fields = {"rows": matrix, "labels": [0, 1], "params": {"kernel": "precomputed"}}
    assert cause in refusal(Trained, "svm", **fields).detail


@pytest.mark.parametrize("name", ["linear", "polynomial", "rbf", "laplacian", "fourier", "sum"])
def test_timestamps_keep_their_differences_under_a_kernel(name):
    kernel = sample(name)[0]
    queries = [[1_700_000_000 + at] for at in range(4)]
    fields = {"rows": queries[::3], "labels": ["a", "b"], "scale": "none"}
    model = Trained("knn", params={"k": 1, "kernel": kernel}, **fields)
    assert model.labels(queries) == ["a", "a", "b", "b"]


CLIQUE = {"nodes": [0] * 14, "edges": [[a, b] for a in range(14) for b in range(a)]}


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("spectrum", "", "has no sequence"),
        ("spectrum", 5, "not a string"),
        ("local_alignment", "A" * 2001, "at most 2,000"),
        ("rna", "ACGZ", "'Z'"),
        ("rna", "A" * 601, "at most 600"),
        ("rna", {"sequence": "ACGU", "structure": ")..("}, "do not balance"),
        ("profile", {"sequence": "AC", "profile": [[1, 0], [0, 1]]}, "each letter of ACGU"),
        ("subset_tree", "(S (A a)", "never closes"),
        ("subset_tree", "(S a))", "too many"),
        ("subset_tree", "(S a)(S a)", "more text"),
        ("subset_tree", "(S " * 3000 + ")" * 3000, "at most 2,000"),
        ("diffusion", "stranger", "'stranger'"),
        ("weisfeiler_lehman", {"nodes": ["C"], "edges": [[0, 1]]}, "[0, 1]"),
        ("weisfeiler_lehman", {"nodes": [], "edges": []}, "one or more nodes"),
        ("weisfeiler_lehman", "CCO", "not a graph"),
        ("cyclic_pattern", CLIQUE, "too many cycles"),
        ("marginalized_graph", {"nodes": [0] * 1001}, "at most 1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_item_is_named(name, bad, cause):
    kernel, rows = sample(name)
    fields = {"labels": [0, 1] * 12, "params": {"kernel": kernel}}
    model, spoilt = Trained("svm", rows=rows, **fields), [*rows[:6], bad, *rows[7:]]
    for error in (refusal(Trained, "svm", rows=spoilt, **fields), refusal(model.labels, spoilt)):
        assert error.detail.startswith("Row 7 ")
        assert cause in error.detail
