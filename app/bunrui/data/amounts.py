"""Cells as amounts: numbers with a sign, a unit or a currency, and clock times and durations."""

import re
import unicodedata
from functools import lru_cache
from math import nan
from typing import NamedTuple, TypeAlias

import numpy as np

from bunrui.data.durations import SECONDS, seconds_in
from bunrui.data.spelling import GROUP_SPACES, NUMBER, DecimalMark, narrow
from bunrui.data.strays import filled_among
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label

_SYMBOLS = "$¢£¤¥֏฿៛\u20a0-\u20c0"
_CODES = (
    "AED|ARS|AUD|BDT|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW|"
    "MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TWD|UAH|USD|VND|ZAR"
)
_MONEY = rf"[A-Z]{{0,3}}[{_SYMBOLS}]|{_CODES}|(?:Rs|Rp|[kK]r|S?Fr)\.?|zł|Kč|円|元|원"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+▲△(]?)\s?(?P<before>{_MONEY}|%)?\s*(?P<inner>[-+(]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{GROUP_SPACES}]*[0-9])?[.,]?(?:[eE][+-]?[0-9]+)?)"
    r"(?!(?:st|nd|rd|th)\b)(?P<closed>[-)]?)\s?"
    r"(?P<after>(?:[^\W\d_]|[^\x00-\x7f\s\d–—〜…]|[%$/'\"])(?:[^\d\s()+,:;=-]| (?=\D)){0,19}[23]?)?"
    r"(?P<end>\)?)"
)
_NO_MONEY = re.compile(rf"(?P<before>{_MONEY})\s*-|-\s*(?P<after>{_MONEY})")
"""Zero, as a spreadsheet's accounting format shows it."""
_IS_MONEY = re.compile(_MONEY)
_TIMES = {"k": 1e3, "千": 1e3, "万": 1e4, "億": 1e8}
_MONEY_TIMES = {"K": 1e3, "M": 1e6, "m": 1e6, "B": 1e9, "bn": 1e9}
_SYNONYMS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "jpy": "¥", "円": "¥", "percent": "%"}
_PLAINLY = {
    ".": str.maketrans("", "", "," + GROUP_SPACES),
    ",": str.maketrans(",", ".", "." + GROUP_SPACES),
}
_PLAIN = re.compile(r"-?(?:[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))")
_AS_ONES = str.maketrans("23456789", "1" * 8)
"""The last character is spared, for m2."""
_ENOUGH_GROUPED, _LONGEST = 10, 400


Amount: TypeAlias = tuple[float, float, str]
"""A cell's value with a decimal point and with a decimal comma, or NaN if none; and its unit."""
_NO_AMOUNT = nan, nan, ""


class _Shape(NamedTuple):
    """All that an amount's spelling says, but for which digits it has."""

    digits: slice
    times: float
    share: int
    unit: str
    takes_point: bool
    takes_comma: bool


def amount_of(cell: Label) -> Amount:
    if not isinstance(cell, str):
        return _NO_AMOUNT if isinstance(cell, bool) or cell - cell != 0 else (cell, cell, "")
    if _PLAIN.fullmatch(cell):
        return (number := float(cell)), nan if "." in cell else number, ""
    if len(text := narrow(cell.strip())) > _LONGEST:
        return _NO_AMOUNT
    # A column has few shapes, however many values.
    if (shape := _shape(text[:-1].translate(_AS_ONES) + text[-1:])) is not None:
        digits, times, share, unit, point, comma = shape
        return (
            float(text[digits].translate(_PLAINLY["."])) * times / share if point else nan,
            float(text[digits].translate(_PLAINLY[","])) * times / share if comma else nan,
            unit,
        )
    if len(text) < 40 and (seconds := seconds_in(text)) is not None:
        return seconds, seconds, SECONDS
    found = _NO_MONEY.fullmatch(text)
    return (0, 0, found["before"] or found["after"]) if found else _NO_AMOUNT


@lru_cache(10_000)
def _shape(text: str) -> _Shape | None:
    if (found := _AMOUNT.fullmatch(text)) is None:
        return None
    sign, before, inner, digits, closed, after, end = found.groups("")
    if (signs := sign + inner + closed + end) not in ("", "+", "-", "▲", "△", "()"):
        return None
    times = 1.0 if signs in ("", "+") else -1.0
    if before and after in _MONEY_TIMES:
        times, after = times * _MONEY_TIMES[after], ""
    elif after[:1] in _TIMES and after[1:] in ("", "円"):
        times, after = times * _TIMES[after[0]], after[1:]
    point, comma = (re.fullmatch(pattern, digits) is not None for pattern in NUMBER.values())
    share = 100 if unit_key(unit := before + after) == "%" else 1
    return _Shape(slice(*found.span("digits")), times, share, unit, point, comma)


@lru_cache(1000)
def unit_key(unit: str) -> str:
    """The same for `Months` and `month`, and for `EUR` and `€`."""
    key = unicodedata.normalize("NFKC", unit).casefold().replace(" ", "").replace(".", "")
    key = key.removesuffix("s") if len(key) > 2 and key.isalpha() else key
    return _SYNONYMS.get(key, key)


def is_money(unit: str) -> bool:
    return _IS_MONEY.fullmatch(unit) is not None


class Amounts(NamedTuple):
    """A column's distinct cells, read. The last one stands for the empty cells."""

    codes: Array
    cells: list[Label]
    numbers: Array
    """NaN where a cell is no number."""
    units: Array
    """Each cell's position in `unit_names`, whose first is none."""
    unit_names: list[str]
    strays: Array
    """Whether a cell is neither a number nor missing."""
    doubtful: Array
    """Whether nothing shows a cell's mark to part decimals or thousands."""
    decimal: DecimalMark | None

    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.cells))


def amounts_in(table: Table, position: int, usual: DecimalMark | None = None) -> Amounts:
    """`usual` settles the decimal mark if neither the column nor its file does."""
    (first, at), *others = table.parts_of(position)
    parts = [_amounts(first, at, usual)]
    parts += [_amounts(part, at, parts[0].decimal or usual) for part, at in others]
    return _joined(parts) if others else parts[0]


def _parsed(cells: list[Label]) -> tuple[Array, Array, Array, list[str]]:
    found = np.fromiter(map(amount_of, cells), "f8,f8,O", len(cells))
    units = found["f2"].tolist()
    names = {unit: at for at, unit in enumerate(dict.fromkeys(("", *units)))}
    return found["f0"], found["f1"], np.array([*map(names.__getitem__, units)]), list(names)


def _amounts(table: Table, position: int, usual: DecimalMark | None) -> Amounts:
    codes, values = table.levels(position)
    cells = [*values, ""]
    point, comma, units, names = table.once(("amounts", position), lambda: _parsed(cells))
    if table.decimal_is_stated:
        (point if table.decimal == "," else comma)[[isinstance(c, str) for c in cells]] = nan
    doubtful = (point < comma) | (point > comma)
    votes = np.count_nonzero(np.isnan(comma)) - np.count_nonzero(np.isnan(point))
    mark: DecimalMark | None = "." if votes > 0 else "," if votes < 0 else table.decimal or usual
    if mark is None and doubtful.any():
        likely: DecimalMark = "," if "." in table.doubtful_marks else "."
        accounts = any(map(is_money, names)) or any(str(c).startswith(("▲", "△")) for c in cells)
        if _are_grouped(*((comma, point) if likely == "," else (point, comma)), accounts):
            mark = likely
        doubtful &= [any(m in str(cell) for m in table.doubtful_marks) for cell in cells]
    first, second = (comma, point) if mark == "," else (point, comma)
    numbers = first.copy()
    np.copyto(numbers, second, where=np.isnan(first))
    return Amounts(
        codes % len(cells) if codes.min() < 0 else codes,
        cells,
        numbers,
        units,
        names,
        filled_among(cells, np.isnan(numbers)),
        doubtful & (mark is None),
        mark,
    )


def _are_grouped(likely: Array, otherwise: Array, accounts: bool) -> bool:
    """Three digits after every mark are thousands in accounts, or beside hundreds with no mark."""
    if (np.abs(likely) < np.abs(otherwise)).any():
        return False
    grouped, bare = np.abs(likely) > np.abs(otherwise), np.abs(likely[likely == otherwise])
    return accounts or (grouped.sum() >= _ENOUGH_GROUPED and 100 <= bare.max(initial=0) < 1000)


def _joined(parts: list[Amounts]) -> Amounts:
    names = list(dict.fromkeys(name for part in parts for name in part.unit_names))
    places = {name: at for at, name in enumerate(names)}
    starts = np.cumsum([0, *(len(part.cells) for part in parts)])
    return Amounts(
        np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)]),
        [cell for part in parts for cell in part.cells],
        np.concatenate([part.numbers for part in parts]),
        np.concatenate([np.array([places[n] for n in p.unit_names])[p.units] for p in parts]),
        names,
        np.concatenate([part.strays for part in parts]),
        np.concatenate([part.doubtful for part in parts]),
        parts[0].decimal,
    )
