"""What the encoder keeps of gaps, of many levels and of spelling."""

import numpy as np
import pandas as pd
import pytest

from bunrui.data.level_statistics import LevelStatistics
from bunrui.learners import CLASSIFIERS
from tests.data.test_column_kinds import table
from tests.interchange.samples import exported, imported, labels, records, trained
from tests.interchange.test_onnx import check
from tests.training import Trained


@pytest.mark.parametrize("algorithm", CLASSIFIERS)
@pytest.mark.parametrize("cells", [lambda at: at % 3 / 2, lambda at: "abc"[at % 3]])
def test_a_gap_is_information_for_every_method(algorithm, cells):
    rows = [[None if at % 4 == 0 else cells(at)] for at in range(120)]
    model = Trained(algorithm, rows=rows, labels=[row == [None] for row in rows], validation="none")
    assert model.labels(rows[:4]) == [True, False, False, False]


def test_statistics_are_the_smoothed_odds_and_no_row_sees_its_own_label():
    codes, targets = (
        np.repeat(np.arange(20), 30)[:, None],
        np.random.default_rng(0).integers(2, size=600),
    )
    fitted, own = LevelStatistics.fit(codes, [20], 5, False, targets)
    share = (targets[:30].sum() + 4 * targets.mean()) / 34
    odds = np.log(share / (1 - share)) - np.log(targets.mean() / (1 - targets.mean()))
    assert fitted.of(np.array([[0], [-2]])).ravel() == pytest.approx(
        [odds, np.log(31) / 3, 0, 0], abs=1e-6
    )
    swapped = targets.copy()
    far = np.flatnonzero(targets != targets[0])[-1]  # a swap, so that the classes' shares stay
    swapped[[0, far]] = targets[[far, 0]]
    assert np.array_equal(LevelStatistics.fit(codes, [20], 5, False, swapped)[1][0], own[0])


def towns(size, seed):
    random = np.random.default_rng(seed)
    town, street = random.integers(400, size=size), random.integers(40, size=size)
    frame = pd.DataFrame({"town": town, "street": street}).astype(str).radd("t")
    return frame.assign(size=random.normal(size=size)), town * 7919 % 11 < 5


@pytest.mark.parametrize("algorithm", ["fisher", "logistic", "boosted_trees"])
def test_a_category_of_hundreds_of_levels_keeps_its_signal(algorithm):
    model, (new, truth) = trained(algorithm, *towns(4000, 0), validation="none"), towns(120, 1)
    assert np.mean(model.labels(records(new)) == truth) > 0.95
    new.loc[0, "town"], new.loc[1, "town"] = "unseen", None
    check(model, new)
    assert labels(imported(exported(model, "bundle")), new) == model.labels(records(new))
    found = model.predict(records(new)[2:3], "explanations")["explanations"][0]
    assert found["contributions"][0]["column"] == "town"


def test_levels_that_mean_nothing_validate_as_chance():
    frame, targets = towns(3000, 0)[0], np.random.default_rng(1).integers(2, size=3000)
    model = trained("boosted_trees", frame, targets, search={"rounds": [10, 30]}, validation=2)
    assert max(model["metrics"]["accuracy"], model["fit"]["leaderboard"][0]["score"]) < 0.54


def test_characters_carry_a_misspelt_word():
    texts = [f"{('wonderful', 'dreadful')[at % 2]} stay number {at}" for at in range(60)]
    assert Trained("logistic", table(*texts)).labels([["wonderfull"], ["dreadfull"]]) == ["a", "b"]


def test_short_varied_phrases_are_text_and_names_of_places_are_not():
    phrases = [f"colour{at % 17} thing{at % 23}" for at in range(390)]
    places = [f"north{at % 150} town{at % 150}" for at in range(390)]
    assert [Trained(file=table(*cells)).types["value"] for cells in (phrases, places)] == [
        "text",
        "category",
    ]
