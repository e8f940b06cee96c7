"""A model of two members, built by hand, against the two on their own."""

from dataclasses import replace

import numpy as np
import pytest

from bunrui.assessment.decision import Decision
from bunrui.model.stored import load_model, state_of
from bunrui.plots import picture
from bunrui.schemas.pictures import PlotStyle
from tests.interchange.samples import exported, imported, mixed, records, trained
from tests.interchange.test_onnx import check

TRAINING, NEW = mixed(), mixed(size=40, seed=1)[0]
ROWS = records(NEW)


def joined(first, second):
    both = trained("fisher", *TRAINING)
    members = replace(first.members[0], weight=0.25), replace(second.members[0], weight=2.0)
    both.fresh = replace(both.fresh, members=members, decision=Decision())
    return both


@pytest.fixture(scope="module")
def models():
    linear, svm = trained("fisher", *TRAINING), trained("svm", *TRAINING, scale="rank")
    return linear, svm, joined(linear.fresh, svm.fresh)


def test_its_scores_are_the_weighted_sum(models):
    linear, svm, both = models
    expected = 0.25 * linear.scores(ROWS) + 2 * svm.scores(ROWS)
    answer = both.predict(ROWS, "scores", "probabilities", "novelty")
    assert np.allclose(answer["scores"], expected)
    assert answer["labels"] == both.predict(ROWS)["labels"] == expected.argmax(axis=1).tolist()
    assert answer["labels"] == answer["probabilities"].argmax(axis=1).tolist()


def test_linear_members_explain_exactly(models):
    both = joined(models[0].fresh, trained("adaline", *TRAINING, scale="minmax").fresh)
    row = ROWS[1]
    (found,) = both.predict([row], "explanations")["explanations"]
    label = both.labels([row])[0]
    at_the_mean = both.scores([row | {"c": TRAINING[0]["c"].mean()}])[0]
    lost = found["margin"] - (at_the_mean[label] - at_the_mean[found["against"]])
    assert found["exact"]
    assert {c["column"]: c["value"] for c in found["contributions"]}["c"] == pytest.approx(lost)


def test_each_member_adds_what_it_can_tell(models):
    (found,) = models[2].predict(ROWS[:1], "explanations")["explanations"]
    assert (found["exact"], len(found["support_vectors"])) == (False, 5)


def test_it_exports_and_imports(models):
    both = models[2]
    cells = both.read(ROWS)[0]
    np.testing.assert_equal(
        imported(exported(both, "bundle")).decide(cells), both.fresh.decide(cells)
    )
    check(both, NEW)
    assert b"<svg" in picture(both.stored, both.summary, "boundary", PlotStyle())


def test_a_shared_encoder_is_stored_once(models):
    model = models[0].fresh
    state = state_of(replace(model, members=model.members * 2))
    assert (len(state["encoders"]), len(load_model(state).encoders)) == (1, 1)
