"""One cell as a date and time: written out, or as a count of days or seconds."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from math import nan
from typing import NamedTuple, get_args

from dateutil.parser import parser, parserinfo

from bunrui.data.durations import DAY, seconds_in
from bunrui.schemas.rows import DateOrder

ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_EPOCH = datetime(1970, 1, 1)

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?|\d{8}T\d{4}.*")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_WORDINESS = re.compile(
    rf"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b| ?\(.\)$|日|月$"
    rf"|({_MONTH})[a-z]{{0,6}}\.?"
)
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911}
_ERA = re.compile(rf"({'|'.join(_ERAS)}) ?(\d\d?|元)")
_QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?(?:q([1-4])|m(\d\d?))")
_MONTH_AND_YEAR = re.compile(rf"({_MONTH})[-' ]?(\d\d)")
_NUMERIC = re.compile(r"(\d{1,4})([-/.]|\. )(\d\d?)\2(\d{1,4})")
_OTHER_DAYS = re.compile(
    rf"\d{{1,4}}[-/. ]*(?:{_MONTH})[-/., ]*\d{{1,4}}|(?:{_MONTH})[-/. ]*\d\d?[-/., ]+\d{{2,4}}"
    rf"|(?:(?:{_MONTH})[-/, ]*|\d\d?[-/])(?:19|20)\d\d|(?:19|20)\d\d[-/ ]?(?:{_MONTH})"
    r"|(?:19|20)\d\d[-/](?:0?[1-9]|1[0-2])"
)
_TIMED = re.compile(
    r"(.*?(?:\d|日|\)))(?:t|,? +|:|(?<=\D))(\d\d?[:時][\d:.分秒]+(?: ?[ap]\.?m\.?)?)"
    r" ?(?:([a-z]{1,5})? ?(?:([+-])(\d\d?):?(\d\d)?)?)(?: ([a-z]{2,5}|\d{4}))?"
)
_ZONE_HOURS = {
    **dict.fromkeys(["z", "utc", "gmt", "wet"], 0),
    **{"cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10},
    **{"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "aedt": 11},
}
"""Under any other name, such as CST with its several meanings, a time keeps its own clock."""


class Moment(NamedTuple):
    """Seconds since 1970 by its own clock, under each order: NaN if that gives no real date."""

    dmy: float = nan
    mdy: float = nan
    ymd: float = nan
    offset: float = nan
    """The seconds that its clock is ahead of UTC, if it says."""


NO_MOMENT = Moment()


class _Calendar(parserinfo):  # type: ignore[misc]
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own century moves with today's date, and so would a model's answers."""
        return year if year >= 100 or century_specified else year + (1900 if year >= 69 else 2000)


_PARSER = parser(_Calendar())


def written_moment(text: str) -> Moment:
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            ahead = moment.utcoffset()
            local = moment if ahead is None else moment.replace(tzinfo=None)
            seconds = (local - _EPOCH).total_seconds()
            return Moment(
                seconds, seconds, seconds, nan if ahead is None else ahead.total_seconds()
            )
    if len(text) > 60:
        return NO_MOMENT
    text = unicodedata.normalize("NFKC", text).lower()
    if (":" not in text and "時" not in text) or (found := _TIMED.fullmatch(text)) is None:
        return _day(text)
    day, clock, zone, sign, hours, minutes, last = found.groups("")
    time = seconds_in(clock)
    days = _day(f"{day} {last}" if last.isdecimal() else day)
    if time is None or time > DAY or days is NO_MOMENT:
        return NO_MOMENT
    offset = _ZONE_HOURS.get(zone, nan) * 3600
    if sign:
        offset = (int(hours) * 3600 + int(minutes or 0) * 60) * (-1 if sign == "-" else 1)
    return Moment(days.dmy + time, days.mdy + time, days.ymd + time, offset)


@lru_cache(100_000)
def _day(text: str) -> Moment:
    text = _plainly(text)
    if found := _NUMERIC.fullmatch(text):
        days = [_numeric_day(found, order) for order in ORDERS]
    else:
        days = [_parsed(text) if _OTHER_DAYS.fullmatch(text) else None] * 3
    if not any(days):
        return NO_MOMENT
    return Moment(
        *(nan if day is None else float((day - _EPOCH.date()).days * DAY) for day in days)
    )


def _plainly(text: str) -> str:
    """Without what dateutil does not know: eras, kanji, quarters, and Excel's Mar-20."""
    text = _ERA.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1"))), text)
    text = re.sub(" *[年月] *", "-", _WORDINESS.sub(r"\1", " ".join(text.split())))
    if found := _QUARTER.fullmatch(text):
        return f"{found[1]}-{found[3] or 3 * int(found[2]) - 2}"
    return f"1 {found[1]} {found[2]}" if (found := _MONTH_AND_YEAR.fullmatch(text)) else text


def _numeric_day(found: re.Match[str], order: DateOrder) -> date | None:
    first, mark, second, last = found.groups()
    order = "ymd" if len(first) == 4 else order
    parts = dict(zip(order, (first, second, last), strict=True))
    # 1.2.3 is more likely a version.
    short = len(last) == 2 and (mark == "/" or len(first + second) == 4)
    if len(parts["y"]) != 4 and not (len(parts["y"]) == 2 and short):
        return None
    day = _parsed(f"{first}-{second}-{last}", dayfirst=order == "dmy", yearfirst=order == "ymd")
    # Where the order asked for gives no date, dateutil takes another.
    return day if day and (day.month, day.day) == (int(parts["m"]), int(parts["d"])) else None


def _parsed(text: str, **order: bool) -> date | None:
    try:
        day: date = _PARSER.parse(text, default=datetime(1, 1, 1), **order).date()
    except (ValueError, OverflowError):
        return None
    return day if day.year > 1 else None


def date_part(cell: object) -> float:
    """A month or a day in a column of its own: a number, or a month's name."""
    text = str(cell).strip().lower().removesuffix(".0").rstrip("月日")
    return int(text) if text.isdecimal() and len(text) < 3 else _PARSER.info.month(text) or nan


class Count(NamedTuple):
    """A way to write a date as a number, with the sizes at which it is believed."""

    least: float
    most: float
    tick: float
    origin: float = 0


SERIAL = Count(10_000, 73_050, DAY, -25_569 * DAY)
"""A spreadsheet's days since 1899-12-30, from 1927 to 2099."""
COUNTS = (
    SERIAL,
    Count(1e8, 4.2e9, 1),
    Count(4.2e9, 4.2e12, 1e-3),
    Count(1e14, 4.2e15, 1e-6),
    Count(4.2e15, 4.2e18, 1e-9),
)


def count_for(*numbers: float) -> Count | None:
    """The one way that suits all. Times before 1970 are negative; serials never are."""
    for way in COUNTS:
        if all(way.least <= (n if way is SERIAL else abs(n)) < way.most for n in numbers):
            return way
    return None


def compact_moment(number: float) -> Moment:
    """20261231."""
    if not 1900_00_00 < number < 2100_00_00 or number % 1:
        return NO_MOMENT
    digits = str(int(number))
    return _day(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}")


def counted_moment(number: float) -> Moment:
    if (way := count_for(number)) is None:
        return compact_moment(number)
    # A serial's fraction misses its second by a rounding error.
    seconds = round(number * way.tick + way.origin, 3)
    return Moment(seconds, seconds, seconds, nan if way is SERIAL else 0)
