"""One random table, in every format and spelling, has one schema and one set of predictions."""

import json

import numpy as np
import pandas as pd
import pytest

from bunrui.client.payloads import body
from tests.data.forms import FORMS, STATS_FORMS
from tests.training import Trained

TYPES = {
    **dict.fromkeys(["price", "rate", "term", "lab", "wait"], "number"),
    **dict.fromkeys(["zip", "member", "plan", "ticked"], "category"),
    **dict.fromkeys(["day", "seen"], "date"),
}


def random_frame(random):
    size = int(random.integers(30, 50))
    start = pd.Timestamp("2024-01-01")
    return pd.DataFrame(
        {
            "line": np.cumsum(random.integers(1, 3, size)),
            "price": random.normal(1500, 1500, size).round(2),
            "rate": random.integers(1, 999, size) / 1000,
            "term": random.integers(1, 9, size) * 6,
            "lab": np.where(np.arange(size) % 6 == 3, np.nan, random.random(size).round(2)),
            "wait": pd.to_timedelta(random.integers(86_400, size=size), "s"),
            "zip": np.resize(["00501", "02134", "60614"], size),
            "member": random.random(size) < 0.5,
            "plan": np.resize(["Gold Plus", "Basic", "Trial", "Basic"], size),
            "ticked": np.where(random.permutation(size) % 3 == 0, "x", None),
            "day": start + pd.to_timedelta(random.permutation(size) * 11, "D"),
            "seen": start + pd.to_timedelta(random.integers(500_000, size=size), "min"),
            "label": np.resize(["kept", "lost"], size),
        }
    )


def _sometimes(change):
    """In a few of the later rows, so that the clean spelling stays the commonest."""
    return lambda cells: cells.where((cells.index < 12) | (cells.index % 5 > 0), cells.map(change))


def _each(change):
    return lambda cells: cells.map(change)


def _dated(*spellings):
    return [lambda cells, spelling=spelling: cells.dt.strftime(spelling) for spelling in spellings]


def _clock(spelling):
    return lambda cells: (pd.Timestamp(0) + cells).dt.strftime(spelling)


SPELLINGS = {
    "price": [
        _each(lambda v: f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})"),
        _each(lambda v: f"{v:_.2f} $".replace(".", ",").replace("_", ".")),
        _each(lambda v: f"USD {v}"),
    ],
    "rate": [
        _each(lambda v: f"{100 * v:.1f}%"),
        _each(lambda v: f"{100 * v:.1f} %".replace(".", ",")),
    ],
    "term": [_each("{} months".format), _each("{}ヶ月".format), _each(str)],
    "lab": [
        lambda c, m=m: c.map(str, na_action="ignore").fillna(m)
        for m in ("unknown", ".", "#DIV/0!", "N/A")
    ],
    "wait": [_each(str), _each(pd.Timedelta.isoformat), _clock("%H:%M:%S"), _clock("%I:%M:%S %p")],
    "zip": [_sometimes(lambda code: code.lstrip("0"))],
    "member": [
        _each({True: yes, False: no}.get) for yes, no in [("Yes", "No"), "YN", ("true", "0")]
    ],
    "plan": [_sometimes(str.upper), _sometimes(" {} ".format), _sometimes("{}.".format)],
    "ticked": [lambda cells: cells.fillna("NA"), lambda cells: cells.fillna("?")],
    "day": _dated(
        "%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d%b%Y", "%B %d, %Y", "%Y%m%d", "%Y年%m月%d日"
    ),
    "seen": _dated("%Y-%m-%dT%H:%M+05:30", "%d%b%Y:%H:%M:%S", "%m/%d/%Y %I:%M %p", "%F %T CET"),
    "label": [_sometimes(str.title), _sometimes("{} ".format)],
}


def spelt(frame, random):
    chosen = {name: ways[random.integers(len(ways))] for name, ways in SPELLINGS.items()}
    return frame.assign(**{name: way(frame[name]) for name, way in chosen.items()})


def sources(frame, random):
    yield "frame", {"rows": json.loads(body(frame)["content"])["rows"]}
    yield "typed parquet", {"file": frame.to_parquet()}
    yield "json", {"rows": json.loads(spelt(frame, random).to_json(orient="records"))}
    for form, save in (FORMS | STATS_FORMS).items():
        yield form, {"file": save(spelt(frame, random))}


@pytest.mark.parametrize("seed", range(3))
def test_every_format_and_spelling(seed):
    frame = random_frame(random := np.random.default_rng(seed))
    clean = frame.to_csv(index=False)
    expected = Trained("fisher", clean, validation="none").scores(file=clean)
    for form, given in sources(frame, random):
        model = Trained("fisher", validation="none", **given)
        assert {name.lower(): of for name, of in model.types.items()} == TYPES, form
        assert model["classes"] == ["kept", "lost"], form
        assert np.allclose(model.scores(file=clean), expected), form
        assert np.allclose(model.scores(**given), expected), form
