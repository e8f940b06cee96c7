import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from bunrui.assessment.metrics import metrics_of


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_agree_with_scikit_learn(classes, positive):
    random = np.random.default_rng(0)
    shares = random.integers(1, 6, (300, classes))  # with many ties
    shares = shares / shares.sum(axis=1, keepdims=True)
    targets, predicted = (
        np.array([random.choice(classes, p=p) for p in shares]),
        shares.argmax(axis=1),
    )
    ours = metrics_of("test", targets, predicted, shares, list(range(classes)), positive)
    which = slice(None) if positive is None else positive
    truth = np.eye(classes)[targets][:, which]
    precision, recall, f1, _ = oracle.precision_recall_fscore_support(targets, predicted)
    interval = binomtest(int(sum(targets == predicted)), 300).proportion_ci(method="wilson")

    assert ours.roc_auc == pytest.approx(oracle.roc_auc_score(truth, shares[:, which]))
    assert ours.average_precision == pytest.approx(
        oracle.average_precision_score(truth, shares[:, which])
    )
    assert ours.log_loss == pytest.approx(oracle.log_loss(targets, shares))
    assert ours.f1 == pytest.approx(np.mean(f1[which]))
    assert np.allclose(
        [[c.precision, c.recall, c.f1] for c in ours.per_class], np.c_[precision, recall, f1]
    )
    assert ours.accuracy_interval == pytest.approx(tuple(interval))
    assert ours.baseline_accuracy == np.bincount(targets).max() / 300
