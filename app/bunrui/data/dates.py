"""Dates and times as seconds since 1970. Day and month are never guessed."""

import re
import unicodedata
from datetime import datetime
from typing import get_args

import numpy as np

from bunrui.data.spelling import MISSING_NUMBERS, value_text
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.rows import DateOrder

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{1,4}}|{_NAME})(?:st|nd|rd|th)?([-/.年]|\.? )(\d\d?|{_NAME})(?:st|nd|rd|th)?"
    rf"(\2|月|[.,]? )(\d{{1,4}})日?"
    r"(?:(?:t|,? +)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|([+-])(\d\d):?(\d\d)?)?)?"
)


def _match(text: str) -> re.Match[str] | None:
    found = _DATE.fullmatch(unicodedata.normalize("NFKC", text[:60]).lower())
    if found is None or not (found[1] + found[3]).isdecimal():
        return found
    # 1.2.3 is more likely a version, and 10 20 30 a list.
    years = [part for part in found.group(1, 5) if len(part) == 4]
    short = len(found[5]) == 2 and (found[2] == "/" or len(found[1] + found[3]) == 4)
    return found if " " not in found[2] and (years or short) else None


def looks_like_date(text: str) -> bool:
    found = _match(text)
    return found is not None and bool(_readings(found))


def _readings(found: re.Match[str]) -> dict[DateOrder, float]:
    """The moment under each order that gives a real one; under all, if the spelling is plain."""
    a, b, c = found.group(1, 3, 5)
    parts: dict[DateOrder, tuple[str, str, str]] = {"dmy": (c, b, a), "mdy": (c, a, b)}
    if len(a) == 4 and a.isdecimal():
        parts = dict.fromkeys(get_args(DateOrder), (a, b, c))
    elif not (a + b).isdecimal():
        parts = dict.fromkeys(get_args(DateOrder), (c, b, a) if a.isdecimal() else (c, a, b))
    elif len(c) == 2:
        parts["ymd"] = a, b, c
    moments = {spelt: _seconds(*spelt, found) for spelt in set(parts.values())}
    return {order: at for order, spelt in parts.items() if (at := moments[spelt]) is not None}


def _seconds(year: str, month: str, day: str, found: re.Match[str]) -> float | None:
    hour, minute, second, half, sign, zone_hours, zone_minutes = found.groups("")[5:]
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    try:
        century = {4: 0, 2: 1900 if int(year) >= 69 else 2000}[len(year)]
        number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
        moment = datetime(century + int(year), number, int(day), hours, int(minute or 0))
    except (ValueError, KeyError):
        return None
    ahead = (int(zone_hours or 0) * 3600 + int(zone_minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return (moment - _EPOCH).total_seconds() + float(second or 0) - ahead


def read_dates(
    table: Table, position: int, order: DateOrder | None
) -> tuple[Array, DateOrder | None]:
    """The column's moments, with NaN where missing, and the order if its spelling needed one."""
    codes, values = table.levels(position)

    def refusal(level: int, complaint: str) -> Exception:
        return table.bad_cell(int(np.argmax(codes == level)), position, values[level], complaint)

    orders = list(get_args(DateOrder))
    moments = np.full((len(values) + 1, len(orders)), np.nan)
    possible = {order} if order else set(orders)
    for level, text in enumerate(map(value_text, values)):
        if text.lower() in MISSING_NUMBERS:
            continue
        readings = _readings(found) if (found := _match(text)) else {}
        if not (possible := possible & readings.keys()):
            like = (
                "in the order of the others; see date_order" if readings else "such as 2026-12-31"
            )
            raise refusal(level, f"is not a date {like}")
        moments[level] = [readings.get(each, np.nan) for each in orders]
    first, *others = (moments[:, orders.index(each)] for each in sorted(possible))
    for other in others:
        if len(differing := np.flatnonzero(np.abs(first - other) > 0)):
            doubt = f"could be {' or '.join(sorted(possible))}; set date_order to say"
            raise refusal(differing[0], doubt)
    shown = np.array_equal(moments, moments[:, [0] * len(orders)], equal_nan=True)
    return first[codes], order if others or shown else possible.pop()


PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


def cycles(seconds: Array, periods: Array) -> Array:
    """The sine and cosine of each column's place in its period."""
    angles = 2 * np.pi * (seconds % periods / periods)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(seconds), -1)
