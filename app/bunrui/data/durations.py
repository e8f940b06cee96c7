"""Clock times and durations as seconds."""

import re
from datetime import timedelta
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError

SECONDS = "seconds"
"""Their unit."""
DAY = 86_400

_CLOCK = re.compile(
    r"(?:(-?\d{1,6}) days?,? \+?)?(-?)(\d{1,9})[:時]([0-5]\d|\d(?=分))(?:分|(?=:)|\b|(?=[ap]))"
    r"(?::?([0-5]?\d(?:[.,]\d+)?)秒?)? ?(?:([ap])\.?m\.?)?",
    re.IGNORECASE | re.ASCII,
)
_ISO = re.compile(r"-?P(?:\d+D)?T(?:[\d.]+[HMS])+|-?P\d+D")
_ISO_DURATION = TypeAdapter(timedelta)


@lru_cache(DAY)
def seconds_in(text: str) -> float | None:
    """6:16 PM, 126:16:07, 0 days 06:16:07, 6時16分 or PT6H16M. Two parts are hours and minutes."""
    if found := _CLOCK.fullmatch(text):
        days, minus, hour, minute, second, half = found.groups("")
        if half and int(hour) > 12:
            half = ""
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        seconds = hours * 3600 + int(minute) * 60 + float(second.replace(",", ".") or 0)
        return int(days or 0) * DAY + (-seconds if minus else seconds)
    try:
        return _ISO_DURATION.validate_python(text).total_seconds() if _ISO.fullmatch(text) else None
    except ValidationError:
        return None
