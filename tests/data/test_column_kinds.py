from datetime import UTC, datetime

import numpy as np
import pytest
from scipy import sparse

from tests.public_data import public
from tests.training import Trained, refusal


def table(*cells, name="value", labels="ab"):
    rows = (f'"{cell}",{labels[at % len(labels)]}\n' for at, cell in enumerate(cells))
    return f"{name},label\n" + "".join(rows)


def values(*cells, **fields):
    file = table(*cells)
    return Trained(file=file, header=True, **fields).read(file=file)[0].numbers[:, 0].tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y年%m月%d日"),
        *(
            "%d %B %Y",
            "%b %d, %Y",
            "%d-%b-%y",
            "%a, %d %b %Y",
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%Y %I:%M %p",
        ),
    ],
)
def test_dates_in_any_spelling(spelling):
    days = [datetime(2026, 2, 3, tzinfo=UTC), datetime(2025, 12, 31, tzinfo=UTC)]
    assert values(*(day.strftime(spelling) for day in days)) == [day.timestamp() for day in days]


def test_times_keep_their_local_hour():
    cells = ["2026-02-03T09:30:15.5+09:00", "2026-02-03 23:05-0130"]
    assert values(*cells) == [
        datetime.fromisoformat(c).replace(tzinfo=UTC).timestamp() for c in cells
    ]


def test_day_and_month_are_never_guessed():
    doubtful = ["01/02/2026", "03/04/2026"]
    assert "'01/02/2026' could be dmy or mdy" in refusal(values, *doubtful).detail
    assert values(*doubtful, date_order="dmy") == values("2026-02-01", "2026-04-03")
    assert "Row 2" in refusal(values, "13/01/2026", "01/13/2026").detail


def test_the_model_reads_later_dates_in_its_own_order():
    model = Trained(file=table("13/01/2026", "03/04/2026"), header=True)
    assert np.array_equal(model.scores([["01/02/2026"]]), model.scores([["2026-02-01"]]))
    assert "date_order" in refusal(model.scores, [["02/13/2026"]]).detail
    unambiguous = Trained(file=table("2026-01-13", "2026-04-03"), header=True)
    assert "date_order" in refusal(unambiguous.scores, [["01/02/2026"]]).detail


def test_a_date_tells_the_weekend():
    days = np.datetime64("2025-01-01") + np.arange(300)
    model = Trained("svm", rows=[[str(day)] for day in days], labels=np.is_busday(days).tolist())
    assert model["metrics"]["accuracy"] > 0.95
    assert model["features"][3] == "x0 (sin of week)"


def test_the_model_reads_later_numbers_with_its_own_decimal_mark():
    model = Trained(file="size;n;label\n1,5;1;a\n2.000,25;2;b\n")
    assert model.read(file="size;n\n1.234;1,234\n")[0].numbers.tolist() == [[1234, 1.234]]


@pytest.mark.parametrize(
    "cells",
    [["$1,200.50", "-$3.00"], ["1200.5 €", "−3 €"], ["1,200.50", "(3.00)"], ["１２００．５", "3-"]],
)
def test_numbers_as_accountants_write_them(cells):
    assert values(*cells) == [1200.5, -3]


@pytest.mark.parametrize(
    ("good", "bad", "filler"),
    [
        ("excellent ", "terrible ", list("abcdefgh")),
        ("素晴らしい", "最悪です", list("店味人駅雨朝夜町")),
    ],
)
def test_free_text(good, bad, filler):
    random, gap = np.random.default_rng(0), " " * good.isascii()
    texts = [(good, bad)[at % 2] + gap.join(random.choice(filler, 6)) for at in range(60)]
    model = Trained("linear_svm", table(*texts))
    assert (model.types, model["metrics"]["accuracy"]) == ({"value": "text"}, 1)
    assert model.labels([[f"新 new {bad.upper()}"], [good]]) == ["b", "a"]


def test_much_text_stays_sparse():
    texts = [f"word{at} and word{at + 1} or word{at * 7} too" for at in range(1500)]
    model = Trained("linear_svm", table(*texts))
    assert sparse.issparse(model.stored.encoders[0].encode(model.read([texts[:1]])[0]))


def test_rare_levels_share_one_column():
    towns = [f"t{at % 3000}" for at in range(6000)] + ["capital"] * 50
    model = Trained(file=table(*towns))
    assert len(model["features"]) == 101 + 2  # and the odds and the frequency of the level
    assert {"value=capital", "value (other)"} < set(model["features"])


def test_booleans_in_any_spelling():
    model = Trained(file=table("TRUE", "False", "true", "FALSE"))
    assert model["features"] == ["value=false", "value=true"]
    assert model.labels([[True], [False]]) == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "cell", "dropped"),
    [
        ("customer_id", lambda at: 1000 + at * 37 % 101, True),
        ("", lambda at: at, True),
        ("email", lambda at: f"u{min(at, 58)}@mail.example", True),
        ("income", lambda at: 1000 + at * 37 % 101, False),
        ("store_id", lambda at: at % 7, False),
    ],
)
def test_identifiers(name, cell, dropped):
    file = f"{name},size,label\n" + "".join(f"{cell(at)},{at % 9},{at % 2}\n" for at in range(60))
    assert len(Trained(file=file)["dropped"]) == dropped


def test_a_column_that_gives_the_label_away_is_named():
    random = np.random.default_rng(0)
    rows = [
        {
            "noise": random.normal(),
            "refund": y * random.uniform(1, 9),
            "state": "xy"[y] + "ab"[at % 3 > 0],
            "label": y,
        }
        for at, y in enumerate(random.integers(2, size=100).tolist())
    ]
    assert "alone: 'refund', 'state'." in Trained(rows=rows)["warnings"][0]


def test_public_tables_with_traps():
    iris = Trained(file=public("tables/iris-kaggle.csv").read_bytes(), target="Species")
    assert ([column["name"] for column in iris["dropped"]], iris["warnings"]) == (["Id"], [])
    penguins = public("tables/penguins.csv").read_bytes()
    assert "missing_labels" in refusal(Trained, file=penguins, target="sex").detail
    assert "sex=NA" not in Trained(file=penguins, target="species")["features"]


def test_label_map_merges_and_leaves_out():
    file = table(1, 2, 3, 4, labels=["y e s", "yes", "no", "maybe"])
    assert "'y e s', 'yes'" in " ".join(Trained(file=file)["warnings"])
    model = Trained(file=file, label_map={"y e s": "yes", "maybe": None})
    assert (model["classes"], model["rows"]) == (["no", "yes"], 3)
