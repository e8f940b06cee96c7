import numpy as np
import pytest

from bunrui.assessment.decline import decline
from bunrui.assessment.metrics import metrics_of
from bunrui.assessment.scorecard import Scorecard

FRAUD_COSTS = np.array([[0, 5.0], [200, 0]])


@pytest.mark.parametrize(("width", "positive"), [(2, 1), (2, 0), (5, None)])
def test_sums_give_the_metrics_of_their_rows(width, positive):
    random = np.random.default_rng(0)
    shares = random.dirichlet([0.3] * width, 3000).astype(np.float32)
    targets = (random.random((3000, 1)) > shares.cumsum(axis=1)).sum(axis=1).clip(max=width - 1)
    predicted, costs = shares.argmax(axis=1), random.random((width, width)) * (1 - np.eye(width))
    card = Scorecard(list("abcde")[:width], positive)
    counts = card.counts(targets, predicted, shares)
    counts -= card.counts(targets[:500], predicted[:500], shares[:500])
    rest = targets[500:], predicted[500:], shares[500:].astype(float)
    exact = metrics_of("outcomes", *rest, card.classes, positive, costs=costs).model_dump()
    found = card.metrics(counts, costs).model_dump()
    for name in ("confusion", "per_class"):
        assert found.pop(name) == exact.pop(name)
    for name, value in exact.items():
        ranks = name in ("roc_auc", "average_precision")
        assert found[name] == pytest.approx(value, abs=1e-3 if ranks else 1e-7), name


def test_a_class_that_the_version_lacks_is_a_mistake():
    card = Scorecard(["a", "b"], 1)
    counts = card.counts(np.array([0, 2]), np.array([0, 0]), np.array([[0.5, 0.5]] * 2))
    metrics = card.metrics(counts, None)
    assert (metrics.rows, metrics.accuracy, metrics.per_class[0].precision) == (2, 0.5, 0.5)
    assert metrics.log_loss == pytest.approx(np.log(2))


def alarms(before, after, rows, live_rows, costs=None, worth=None, trials=150):
    """The share of trials with an alarm. `before` and `after` are confusion matrices of chances."""
    random, raised = np.random.default_rng(0), 0
    for _ in range(trials):
        cells = np.repeat(np.arange(4), random.multinomial(rows, np.ravel(before)))
        given = cells // 2, cells % 2, np.full((rows, 2), 0.5), [0, 1], 1, worth, costs
        live = np.append(random.multinomial(live_rows, np.ravel(after)), [0, 0]).reshape(3, 2)
        raised += decline(metrics_of("", *given), live, costs, False) is not None
    return raised / trials


EVEN, WORSE = [[0.45, 0.05], [0.05, 0.45]], [[0.4, 0.1], [0.1, 0.4]]
FRAUD, BLIND = [[0.93, 0.05], [0.003, 0.017]], [[0.97, 0.01], [0.016, 0.004]]


@pytest.mark.parametrize(
    ("chances", "rows", "live_rows", "costs"),
    [(EVEN, 100, 10**6, None), (FRAUD, 1000, 10**6, FRAUD_COSTS), (FRAUD, 3000, 30, FRAUD_COSTS)],
)
def test_healthy_traffic_raises_no_alarm(chances, rows, live_rows, costs):
    assert alarms(chances, chances, rows, live_rows, costs) < 0.02


def test_a_fall_is_found_unless_the_promise_was_vague():
    assert alarms(EVEN, WORSE, 1000, 1000, trials=30) == 1
    assert alarms(EVEN, WORSE, 1000, 1000, worth=0.02, trials=30) == 0


@pytest.mark.parametrize("costs", [None, FRAUD_COSTS])
def test_losing_the_rare_class_is_a_fall_though_accuracy_rises(costs):
    assert alarms(FRAUD, BLIND, 3000, 5000, costs, trials=20) == 1
