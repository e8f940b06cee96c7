"""Cells as people write them, each with the value that they mean."""

import io
import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from bunrui.learners import CLASSIFIERS
from tests.training import Trained, refusal

nan = np.nan


def table(cells, name="value", labels="ab", **others):
    frame = pd.DataFrame({name: pd.Series(cells, dtype=object), **others})
    return frame.assign(label=np.resize(list(labels), len(cells))).to_csv(index=False)


def trained(cells, name="value", **fields):
    return Trained(file=table(cells, name), header=True, validation="none", **fields)


def read(model, *cells):
    return model.read([[cell] for cell in cells])[0].numbers[:, 0]


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def same(found, expected):
    return np.allclose(found, expected, rtol=1e-12, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["12.5%", "3 %", "-0.5%"], [0.125, 0.03, -0.005], "%"),
        (["1 week", "36 weeks", "4 Weeks", "9 weeks"], [1, 36, 4, 9], "weeks"),
        (["3 m/s", "4.5m/s", "7"], [3, 4.5, 7], "m/s"),
        (["80 m²", "120 m2", "65 m²"], [80, 120, 65], "m²"),
        (["３０人", "4人"], [30, 4], "人"),
        (["-3.5 °C", "21°C"], [-3.5, 21], "°C"),
        (["SEK 1 200,50", "SEK 30"], [1200.5, 30], "SEK"),
        (["R$ 1.234,50", "-R$ 2,00"], [1234.5, -2], "R$"),
        (["12,30 Kč", "7,00 Kč"], [12.3, 7], "Kč"),
        (["₹12,34,567", "₹999"], [1234567, 999], "₹"),
        ([" $ 1,250.00 ", " $ -   ", " $ (7.50)", "($2.00)"], [1250, 0, -7.5, -2], "$"),
        (["$1.2M", "$300K", "$950"], [1.2e6, 3e5, 950], "$"),
        (["120万円", "800円"], [1.2e6, 800], "円"),
        (["△1,500", "2,750"], [-1500, 2750], None),
        (["07:45", "9:05:30", "6:15 PM", "12:10 am"], [27900, 32730, 65700, 600], "seconds"),
        (
            ["2 days 01:00:00", "-1 days +23:00:00", "1 day, 0:00:01"],
            [176400, -3600, 86401],
            "seconds",
        ),
        (["PT1H30M", "130:00:00.5", "8時5分"], [5400, 468000.5, 29100], "seconds"),
    ],
)
def test_amounts(cells, numbers, unit):
    model = trained(cells)
    assert model["columns"] == [{"name": "value", "type": "number", "unit": unit}]
    assert same(model.read(file=table(cells))[0].numbers[:, 0], numbers)
    assert not model["warnings"]


def test_another_unit_is_refused_and_none_is_the_same():
    model = trained(["3 kg", "5 kg", "8 kg"])
    assert same(read(model, "4KG", 4, "4"), [4, 4, 4])
    assert (
        "Row 2, column 'value': '4 lb' is not a number in 'kg'"
        in refusal(read, model, 1, "4 lb").detail
    )
    assert refusal(read, trained(["€3", "€5"]), "$4").code == "bad_cell"
    assert refusal(read, trained([30, 50]), "4 kg").code == "bad_cell"


def test_a_percentage_is_the_fraction_that_a_workbook_stores():
    assert same(read(trained(["5%", "40%"]), "25%", 0.25), [0.25, 0.25])
    assert same(read(trained([0.05, 0.4]), "25%"), [0.25])
    assert "12.5%" in refusal(read, trained(["5%", "40%"]), 25).detail
    assert refusal(read, trained([5, 40]), "25%").code == "bad_cell"
    assert refusal(read, trained(["0:10:00", "1:30:00"]), 5_400_000).code == "bad_cell"


@pytest.mark.parametrize("stray", ["refused", "<0.1", ".", "#VALUE!", "-inf", "測定不能"])
@pytest.mark.parametrize("strays", [1, 12, 40])
def test_strays_among_numbers_are_missing_in_training_and_if_met_there(stray, strays):
    model = trained([stray] * strays + [f"{n * 1.5} kg" for n in range(30)])
    assert model.types == {"value": "number"}
    assert f"has {strays} cell" in model["warnings"][0]
    assert repr(stray) in model["warnings"][0]
    assert same(read(model, stray.upper(), 3), [nan, 3])
    assert "Row 2, column 'value': 'lost'" in refusal(read, model, 3, "lost").detail


def test_cells_in_another_unit_are_strays():
    model = trained(["9 lb", "2 kg", "3 kg", "4 kg"])
    assert "1 cell with no number in 'kg', read as missing: '9 lb'" in model["warnings"][0]


def test_a_column_that_is_said_to_be_numbers_needs_some():
    assert (
        "'red' is not a number"
        in refusal(trained, ["red", "blue"], types={"value": "number"}).detail
    )


@pytest.mark.parametrize(
    "cells",
    [
        [*(f"{n}.{1 + n % 7}" for n in range(100, 140)), "K21", "M54.5", "Z00", "J06.9", "I10"],
        ["1st", "2nd", "3rd", "3rd", "3rd", "4th"],
        ["Q1", "Q2", "Q3"],
        ["0", "0", "0", "low", "high"],
        ["10-19", "20-29", "30-39"],
        ["1 day", "2 weeks", "3 months", "1 year"],
        ["00601", "10115", "07030"],
        ["9007199254740993", "9007199254740994", "9007199254740995"],
    ],
)
def test_codes_are_categories(cells):
    model = trained(cells * 3)
    assert model.stored.schema.levels == [sorted(set(cells))]


@pytest.mark.parametrize("codes", [["00601", "07030"], [str(2**62 + 1), str(2**62 + 2)]])
def test_a_code_is_the_same_as_a_json_number(codes):
    assert trained(codes * 2).labels([[int(code)] for code in codes]) == ["a", "b"]


def test_one_padded_number_makes_no_code():
    assert trained(["07", *map(str, range(1, 30))]).types == {"value": "number"}


def test_a_mark_in_doubt_is_the_models_own_whatever_the_delimiter():
    model = Trained(file="sum;label\n1375,5;a\n82,25;b\n")
    for file in ("sum\n1.250\n", "sum\tnote\n1.250\tx\n", "sum,note\n1.250,x\n"):
        assert same(model.read(file=file)[0].numbers, [[1250]])
    assert same(read(model, "1.250", 1.25), [1250, 1.25])
    assert same(model.read(file="sum\n1.250\n", decimal=".")[0].numbers, [[1.25]])
    assert "set decimal" in refusal(trained, ["1,250", "3,500"]).detail


TRUTHS = [("TRUE", "FALSE"), ("Yes", "No"), ("y", "n"), ("T", "F"), (1, 0), (True, False)]


@pytest.mark.parametrize("learnt", TRUTHS)
def test_yes_and_no_in_any_spelling(learnt):
    model = trained(learnt * 2)
    for asked in TRUTHS:
        assert np.array_equal(
            model.scores([[c] for c in asked]), model.scores([[c] for c in learnt])
        )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Sea Blue", "sea  blue", "Sea Blue", "ＲＥＤ", "red", "red"], ["Sea Blue", "red"]),
        (["yes", "no", "yes", "no", "True", "0", "YES"], ["no", "yes"]),
        (["m", "F", "M", "f", "M", "F"], ["F", "M"]),
        (
            ["open", "open.", "open", "\x1b[1mshut\x1b[0m", "shut", "shut\u200b", "shut"],
            ["open", "shut"],
        ),
        (["McKay", "MCKAY", "McKay", "Lee"], ["Lee", "McKay"]),
        (["x"] * 9 + ["X", "z", "z"], ["x", "z"]),
        (["g", "G", "q", "Q"], ["G", "Q", "g", "q"]),
        (["BB", "Bb", "bb"], ["BB", "Bb", "bb"]),
        (["kX7p", "Kx7P", "other"], ["Kx7P", "kX7p", "other"]),
        (["Y", "T"], ["T", "Y"]),
    ],
)
def test_spelling_splits_neither_a_level_nor_a_label_unless_it_is_the_meaning(cells, values):
    assert trained(cells * 2).stored.schema.levels == [values]
    assert Trained(file=table(range(2 * len(cells)), labels=cells))["classes"] == values


def test_spellings_can_be_kept_apart():
    cells = ["Mb", "MB", "Mb", "kB"]
    assert trained(cells, types={"value": "exact"}).stored.schema.levels == [["MB", "Mb", "kB"]]
    kept = Trained(file=table(range(4), labels=cells), label_map={"Mb": "Mb", "MB": "MB"})
    assert kept["classes"] == ["MB", "Mb", "kB"]
    assert Trained(file=table(range(4), labels=cells), label_map={"MB": "big"})["classes"] == [
        "big",
        "kB",
    ]


def test_a_column_is_read_from_its_own_cells():
    columns = {"zone": ["NA", "EMEA", "SA", "NA"], "cover": ["None", "Full", "Part", "Full"]}
    file = table([1, "NA", "None", 4], sex=["male", "NA", "female", "male"], **columns)
    model = Trained(file=file)
    assert model.stored.schema.levels == [
        ["female", "male"],
        ["EMEA", "NA", "SA"],
        ["Full", "None", "Part"],
    ]
    as_pandas_reads_it = json.loads(pd.read_csv(io.StringIO(file)).to_json(orient="records"))
    assert np.array_equal(model.scores(as_pandas_reads_it), model.scores(file=file))


@pytest.mark.parametrize("algorithm", [name for name in CLASSIFIERS if name != "blend"])
@pytest.mark.parametrize("tick", ["✓", 1])
def test_ticked_or_blank(algorithm, tick):
    noise = np.random.default_rng(0).normal(size=60).round(2)
    model = Trained(algorithm, table([tick, None] * 30, noise=noise), validation="none")
    assert model.labels([[tick, 0], [None, 0]]) == ["a", "b"]


@pytest.mark.parametrize("tick", ["✓", 1])
def test_a_projection_tells_ticked_from_blank(tick):
    vectors = Trained("pca", rows=[[tick, 1], [None, 1], [tick, 2], [None, 2]]).vectors(
        [[tick, 1], [None, 1]]
    )
    assert np.linalg.norm(vectors[0] - vectors[1]) > 0.9


@pytest.mark.parametrize(
    ("cells", "moments"),
    [
        (["14FEB2021", "03jul19"], [(2021, 2, 14), (2019, 7, 3)]),
        (["14FEB2021:08:30:05", "3jul2019 17:00"], [(2021, 2, 14, 8, 30, 5), (2019, 7, 3, 17)]),
        (
            ["Feb-2021", "Jul-19", "November 2020", "DEC2020"],
            [(2021, 2, 1), (2019, 7, 1), (2020, 11, 1), (2020, 12, 1)],
        ),
        (
            ["2021-02", "07/2019", "2020Q4", "2020年5月"],
            [(2021, 2, 1), (2019, 7, 1), (2020, 10, 1), (2020, 5, 1)],
        ),
        (["令和3年2月14日", "平成元年7月3日"], [(2021, 2, 14), (1989, 7, 3)]),
        (
            ["2021年2月14日(日) 8時5分", "2019年7月3日17時30分9秒"],
            [(2021, 2, 14, 8, 5), (2019, 7, 3, 17, 30, 9)],
        ),
        (
            ["2021-02-14 08:30:00 CET", "2019-07-03 17:00:00 CEST"],
            [(2021, 2, 14, 8, 30), (2019, 7, 3, 17)],
        ),
        (
            ["Sun Feb 14 08:30:00 2021", "Wed Jul  3 17:00:00 UTC 2019"],
            [(2021, 2, 14, 8, 30), (2019, 7, 3, 17)],
        ),
        (["14. 2. 2021", "3.7.2019"], [(2021, 2, 14), (2019, 7, 3)]),
        (["2021-02-14", 43649, 43649.75], [(2021, 2, 14), (2019, 7, 3), (2019, 7, 3, 18)]),
        ([20210200 + day for day in range(1, 25)], [(2021, 2, day) for day in range(1, 25)]),
    ],
)
def test_dates(cells, moments):
    model = trained(cells)
    assert (model.types, model["warnings"]) == ({"value": "date"}, [])
    assert same(model.read(file=table(cells))[0].numbers[:, 0], [at(*parts) for parts in moments])


def test_a_date_column_takes_serials_and_epoch_times_and_the_reverse():
    noon = at(2022, 5, 6, 12)
    counts = [44687.5, noon, noon * 1000, str(int(noon * 1e6)), int(noon) * 10**9]
    assert same(read(trained(["2022-01-01", "2022-09-09"]), *counts), [noon] * 5)
    assert refusal(read, trained(["2022-01-01", "2022-09-09"]), 2022).code == "bad_cell"
    assert same(read(trained([44000, 44900]), "2022-05-06 12:00"), [44687.5])
    assert same(read(trained([1.6e12, 1.7e12]), "2022-05-06T14:00+02:00"), [noon * 1000])
    assert refusal(read, trained([12, 900]), "2022-05-06").code == "bad_cell"
    assert trained([44000, 44900], name="Ship Date").types == {"Ship Date": "date"}


def test_strays_among_dates():
    model = trained(["2022-01-01", "pending", "2022-09-09", "2022-02-30", "2022-03-01"])
    assert "2 cells with no date, read as missing: 'pending', '2022-02-30'" in model["warnings"][0]
    assert same(read(model, "Pending"), [nan])
    assert refusal(read, model, "soon").code == "bad_cell"


def test_later_times_are_on_the_training_clock():
    seven = at(2022, 5, 6, 7)
    sydney = trained(["2022-01-01T08:00+10:00", "2022-01-02T09:00+10:00"])
    asked = ["2022-05-06 07:00", "2022-05-06T07:00+10:00", "2022-05-05T21:00Z", seven - 36_000]
    assert same(
        read(sydney, *asked, "2022-05-06T07:00+11:00", "2022-05-05T16:00-05:00"), [seven] * 6
    )
    worldwide = trained(["2022-01-01T08:00+10:00", "2022-01-02T09:00-05:00"])
    assert same(read(worldwide, "2022-05-06T07:00+01:00"), [seven])
    utc = trained(["2022-01-01T08:00Z", "2022-01-02T09:00Z"])
    assert same(read(utc, "2022-05-06T08:00+01:00"), [seven])


RANDOM = np.random.default_rng(0)
GAPPY = np.cumsum(RANDOM.integers(1, 4, 80))


@pytest.mark.parametrize(
    ("cells", "dropped"),
    [
        (range(80, 0, -1), True),
        (5000 + GAPPY, True),
        ([None if n == 9 else n for n in range(80)], True),
        ([f"{n:,}" for n in range(980, 1060)], True),
        (RANDOM.permutation(80), True),
        (range(10, 810, 10), True),
        ([f"{n} days" for n in range(80)], False),
        ([f"{n // 60}:{n % 60:02}" for n in range(80)], False),
        (RANDOM.choice(200, 80, replace=False), False),
        (np.sort(RANDOM.integers(18, 90, 80)), False),
        (np.sort(RANDOM.integers(20_000, 90_000, 80)), False),
        (np.arange(80) % 24, False),
        (1_700_000_000 + GAPPY, False),
    ],
)
def test_a_row_number_goes_whatever_its_name_and_a_measurement_stays(cells, dropped):
    file = table(list(cells), "folio", "a" * 40 + "b" * 40, noise=np.arange(80) * 7 % 5)
    assert len(Trained(file=file, validation="none")["dropped"]) == dropped


def test_nested_keys_are_columns_and_unused_ones_never_matter():
    rows = [
        {"n": "3", "home": {"town": "Oslo", "at": {"floor": 1}}, "tags": ["x"], "label": "a"},
        {"n": "9", "home": {"town": "Rome", "at": {"floor": 5}}, "tags": [], "label": "b"},
        {"n": "4", "home": None, "tags": [{"deep": [1]}], "label": "a"},
    ]
    model = Trained(rows=rows)
    assert model.types == {"n": "number", "home.town": "category", "home.at.floor": "number"}
    flat = {"n": 4, "home.town": None, "home.at.floor": None}
    for asked in ([rows[2]], [rows[2] | {"more": {"a": [[{}]]}}, rows[0]]):
        assert np.array_equal(model.scores(asked)[0], model.scores([flat])[0])
    assert refusal(model.scores, [rows[0], {"n": 1}]).code == "absent_column"


def test_nan_and_infinity_in_a_json_file_are_missing():
    rows = [
        {"v": v, "note": 'NaN " NaN', "label": n % 2} for n, v in enumerate([1, nan, 2, np.inf, 3])
    ]
    file = "\n".join(map(json.dumps, rows))
    model = Trained(file=file)
    assert same(model.read(file=file)[0].numbers[:, 0], [1, nan, 2, nan, 3])
    assert model.stored.schema.levels == [['NaN " NaN']]


def test_pandas_names_for_repeated_and_blank_columns_are_ours():
    file = "w,w,,label\n1,5,2.5,a\n2,9,1.5,b\n"
    rows = pd.read_csv(io.StringIO(file)).to_dict("records")
    assert np.array_equal(Trained(file=file).scores(rows), Trained(rows=rows).scores(file=file))


def test_a_model_that_learnt_no_forms_reads_as_it_always_did():
    frame = pd.DataFrame({"at": ["2022-01-01T08:00+10:00"] * 2, "member": ["true", "false"]})
    model = Trained(file=frame.assign(label=["a", "b"]).to_csv(index=False))
    model.stored.schema.forms = []
    cells, warnings = model.read([["2022-05-06T17:00+10:00", "yes"]])
    assert same(cells.numbers, [[at(2022, 5, 6, 7)]])
    assert "unseen" in warnings[0]


def test_an_object_among_bare_cells_is_refused():
    rows = [1.5, {"a": [[2]]}]
    assert refusal(Trained, rows=rows, labels=[0, 1]).code == "bad_cell"
    assert refusal(trained([1, 2]).scores, rows).code == "bad_cell"
