import numpy as np
import pytest

from bunrui.assessment.drift import NEW, Histograms
from bunrui.data.schema import Cells
from tests.training import Trained

NUMBER = Trained(rows=[[0], [1]], labels=[0, 1], validation="none").fresh.schema
WORDS = ["my", "card", "has", "not", "arrived", "yet", "please", "help", "top", "up", "failed"]


def drifts(training, later):
    first, second = (Cells(v[:, None], np.empty((len(v), 0), np.intp)) for v in (training, later))
    histograms = Histograms.of(NUMBER, first, np.ones(2))
    return histograms.shifts(histograms.count(second))[1][0]


def with_mass(value, share, seed):
    random = np.random.default_rng(seed)
    return np.where(random.random(2000) < share, value, random.uniform(0, 10, 2000))


@pytest.mark.parametrize("share", [0.95, 0.3])
@pytest.mark.parametrize(("usual", "moved"), [(5, 1), (5, 4.99), (5, 5.01), (0, 0.1), (10, 9.9)])
def test_a_value_that_many_rows_share_is_seen_to_move(usual, moved, share):
    training = with_mass(usual, share, 0)
    assert drifts(training, with_mass(moved, share, 1))
    assert not drifts(training, with_mass(usual, share, 1))


def test_a_constant_column_drifts_to_either_side_but_not_in_single_precision():
    constant = np.full(100, 0.1)
    later = constant - 0.01, constant + 0.01, constant.astype(np.float32)
    assert [drifts(constant, values) for values in later] == [True, True, False]


def test_a_long_table_is_not_sampled_in_step_with_its_cycle():
    hours = np.arange(15_000.0) % 2
    assert not drifts(hours, hours)


def column_drifts(model, values):
    histograms = model.stored.histograms
    counts = histograms.count(model.read([[value] for value in values])[0])
    return histograms.shifts(counts)[1].any(), counts[0, NEW] / len(values)


def test_new_levels_are_drift_only_beyond_those_to_be_expected():
    shops = [f"s{at}" for at in np.random.default_rng(0).zipf(1.2, 2000)]
    model = Trained(rows=[[shop] for shop in shops[:1000]], labels=[0, 1] * 500, validation="none")
    drifted, new = column_drifts(model, shops[1000:])
    assert not drifted
    assert new > 0.2
    assert not column_drifts(model, shops[:1000])[0]
    assert column_drifts(model, [shop + "x" * (at % 2) for at, shop in enumerate(shops)])[0]


def texts(seed, words=WORDS, length=6):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, length)) for _ in range(300)]


def gibberish(seed):
    letters = np.random.default_rng(seed).choice([*"abcdefghijklmnopqrstuvwxyz"], (500, 5))
    return texts(seed, ["".join(word) for word in letters])


@pytest.fixture(scope="module")
def reader():
    rows = texts(0)
    labels = ["card" in text for text in rows]
    return Trained(rows=[[text] for text in rows], labels=labels, validation="none")


def test_text_drifts_by_its_spelling_its_words_or_its_length(reader):
    assert not column_drifts(reader, texts(1))[0]
    assert not column_drifts(reader, texts(0))[0]
    assert column_drifts(reader, gibberish(1)) == (True, 1)
    assert column_drifts(reader, texts(1, WORDS[6:]))[0]
    assert column_drifts(reader, texts(1, length=8))[0]


def test_gibberish_is_novel_and_new_texts_are_not(reader):
    ordinary, strange = (
        reader.predict([[text] for text in rows], "novelty")["novelty"]
        for rows in (texts(1), gibberish(1))
    )
    assert strange.min() > 0.99
    assert np.mean(ordinary > 0.95) < 0.1
    assert 0.35 < np.median(ordinary) < 0.65
