"""Scoring in pieces gives the same answers, and keeps only what was asked for."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score

from bunrui.data import sparse_table
from bunrui.data.folds import fingerprints
from bunrui.model import answers, marking, model as model_module, novelty
from bunrui.model.answers import Need, bounded_vectors
from bunrui.model.marking import Truth, metrics_by_group
from bunrui.numerics.arrays import batches
from bunrui.schemas.prediction import PredictRequest
from tests.training import Trained, refusal

CLASSES = 40


def labelled(size, seed):
    """Rounded, so that rows of different classes tie."""
    labels = np.arange(size) % CLASSES
    noise = np.random.default_rng(seed).normal(0, 0.6, (size, 2))
    return (np.column_stack([labels // 8, labels % 8]) + noise).round().tolist(), labels


@pytest.fixture(scope="module")
def model():
    rows, labels = labelled(800, 0)
    return Trained("fisher", rows=rows, labels=labels.tolist())


def cut_small(monkeypatch):
    monkeypatch.setattr(model_module, "BATCH_CELLS", 0)
    for module in (model_module, novelty):
        monkeypatch.setattr(module, "batches", lambda size, *_, **__: batches(size, 1, 64))


def test_pieces_give_the_same_answer(model, monkeypatch):
    include = "scores", "probabilities", "sets", "novelty"
    ask = partial(model.predict, labelled(200, 1)[0], *include, min_probability=0.3)
    whole = ask()
    cut_small(monkeypatch)
    pieces = ask()
    for field in ("scores", "probabilities", "novelty"):
        assert np.allclose(pieces.pop(field), whole[field])
    assert pieces == {field: whole[field] for field in pieces}
    unsure = whole["probabilities"].max(axis=1) < 0.3
    assert [label is None for label in pieces["labels"]] == unsure.tolist()
    assert 0 < unsure.sum() < 200


def test_memory_follows_the_answer(model, monkeypatch):
    cut_small(monkeypatch)
    cells = model.read(labelled(8000, 1)[0])[0]
    need = Need.of(model.stored, PredictRequest(model="m", min_probability=0.3))
    tracemalloc.start()
    need.outputs(model.stored, cells)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000 * CLASSES * 8 / 2


@pytest.mark.parametrize("include", ["scores", "probabilities", "sets"])
def test_only_a_server_refuses_a_huge_answer(model, monkeypatch, include):
    cut_small(monkeypatch)
    monkeypatch.setattr(answers, "MOST_NUMBERS", 1000)
    rows = labelled(200, 1)[0]
    need = Need.of(model.stored, PredictRequest(model="m", include=[include], coverage=0.99))
    assert len(need.outputs(model.stored, model.read(rows[:25])[0])[include]) == 25
    refused = refusal(need.outputs, model.stored, model.read(rows)[0])
    assert (refused.code, "more than 1,000 values" in refused.detail) == ("too_large", True)
    assert len(model.predict(rows, include, coverage=0.99)[include]) == 200


def test_vectors_may_be_twice_as_many_numbers_as_were_sent(monkeypatch):
    monkeypatch.setattr(answers, "MOST_NUMBERS", 100)
    rows = np.random.default_rng(0).normal(size=(60, 2)).tolist()
    narrow = Trained("pca", rows=rows, params={"components": 2})
    assert bounded_vectors(narrow.stored, narrow.read(rows)[0]).shape == (60, 2)
    wide = Trained("kernel_pca", rows=rows, params={"components": 5})
    assert "more than 240" in refusal(bounded_vectors, wide.stored, wide.read(rows)[0]).detail


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_without_keeping_the_probabilities(model, monkeypatch, weighted):
    cut_small(monkeypatch)
    monkeypatch.setattr(marking, "_MOST_PROBABILITIES", 0)
    rows, targets = labelled(600, 2)
    cells, weights = model.read(rows)[0], np.random.default_rng(0).uniform(1, 3, 600) ** weighted
    truth = Truth(None, targets, weights if weighted else None, targets >= 0)
    groups = [("all", np.arange(600)), ("some", np.arange(100, 600, 2)), ("none", np.arange(0))]
    *found, nothing = metrics_by_group(model.stored, cells, truth, groups, None)
    shares = model.stored.decide(cells)[2]
    assert nothing is None
    for metrics, (_, own) in zip(found, groups, strict=False):
        present, weight = np.unique(targets[own]), {"sample_weight": weights[own]}
        given = targets[own, None] == present, shares[own][:, present]
        assert metrics.roc_auc == pytest.approx(roc_auc_score(*given, **weight))
        assert metrics.average_precision == pytest.approx(average_precision_score(*given, **weight))
        loss = log_loss(targets[own], shares[own].clip(1e-15), labels=range(CLASSES), **weight)
        assert metrics.log_loss == pytest.approx(loss)


@pytest.mark.parametrize("scale", ["standard", "piecewise"])
def test_many_sparse_rows_stay_sparse_until_their_piece_is_scored(monkeypatch, scale):
    file = "".join(f"{at % 2} {at % 19 + 1}:{at + 1} 20:{at % 2}\n" for at in range(60))
    model = Trained("logistic", file=file, scale=scale)
    ask = partial(model.predict, None, "probabilities", "novelty", "reasons", file=file)
    dense, expected = model.read(file=file)[0], ask()
    monkeypatch.setattr(sparse_table, "BATCH_CELLS", 0)
    cells = model.read(file=file)[0]
    assert sparse.issparse(cells.numbers)
    assert np.array_equal(fingerprints(cells), fingerprints(dense))
    histograms = model.stored.histograms
    assert np.array_equal(histograms.count(cells), histograms.count(dense))
    np.testing.assert_equal(ask(), expected)
