import numpy as np
import pandas as pd
import pytest

import bunrui
from bunrui.learners import Auto
from tests.interchange.samples import mixed, numbers, records
from tests.training import refusal

QUICK = {"budget": 2, "algorithms": ["fisher"], "max_members": 1}


def test_a_mixed_frame_becomes_a_model_that_loads(tmp_path):
    frame, targets = mixed(size=90)
    frame["ward"] = pd.Categorical([11, 12, 13] * 30)
    frame["day"] = pd.to_datetime("2026-01-01") + pd.to_timedelta(np.arange(90) * 7 % 40, "D")
    frame.index = targets * 1000  # it would give the labels away
    labels = pd.Series(np.array(["7", "8", "9"])[targets], frame.index)
    auto = Auto(**QUICK).fit(frame, labels)
    types = {column.name: column.type for column in auto.report_.columns}
    assert [*types] == [*frame] and (types["ward"], types["day"]) == ("category", "date")
    assert auto.classes_.tolist() == ["7", "8", "9"] and auto.score(frame, labels) > 0.6
    shares = auto.predict_proba(frame)
    assert np.array_equal(auto.classes_[shares.argmax(axis=1)], auto.predict(frame))
    auto.save(path := tmp_path / "auto.zip")
    assert np.array_equal(
        bunrui.load(path).predict(frame, include=["probabilities"]).probabilities, shares
    )


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame.copy, records])
def test_weights_and_costs_move_the_labels(form):
    rows, targets = numbers(2, 80)
    rows = form(pd.DataFrame(rows, columns=[*"abcd"]))
    even = Auto(**QUICK).fit(rows, targets).predict(rows).sum()
    weighted = Auto(**QUICK).fit(rows, targets, sample_weight=1 + 7 * targets)
    assert len(weighted.report_.columns) == 4 and weighted.predict(rows).sum() > even + 10
    assert Auto(**QUICK, costs={1: {0: 9}}).fit(rows, targets).predict(rows).sum() > even + 10


def test_a_bad_parameter_is_named():
    assert "Invalid budget" in refusal(Auto(budget=-1).fit, *numbers(2, 20)).detail
