"""How numbers and missing cells are written. The patterns suit both `re` and Arrow's RE2."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

DecimalMark: TypeAlias = Literal[".", ","]

MISSING_NUMBERS = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "none")
"""In lower case. In a column of categories some could be real values."""

LONGEST_MISSING = max(map(len, MISSING_NUMBERS))

MISSING_LABELS = ("", "?")
MISSING_CATEGORIES = (*MISSING_LABELS, "#N/A", "nan", "NaN", "null", "NULL")

GROUP_SPACES = " '’\u00a0\u202f"


_NARROW = {at: at - 0xFEE0 for at in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−￥￡￦\u3000", "-¥£₩ "
)
_LAKHS = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"


def _number(mark: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{GROUP_SPACES}][0-9]{{3}})+"
    whole += f"|{_LAKHS}" * (group == ",")
    return rf"[+\-−]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"


NUMBER: dict[DecimalMark, str] = {".": _number(".", ","), ",": _number(",", ".")}
_POINT, _COMMA = re.compile(NUMBER["."]), re.compile(NUMBER[","])


def narrow(text: str) -> str:
    """Without full-width digits and signs. Unlike NFKC, it leaves m² alone."""
    return text if text.isascii() else text.translate(_NARROW)


def is_missing(cell: object) -> bool:
    """Among numbers or dates."""
    return (
        len(text := str(cell).strip()) <= LONGEST_MISSING
        and narrow(text).lower() in MISSING_NUMBERS
    )


def is_number(text: str) -> bool:
    return bool(_POINT.fullmatch(text) or _COMMA.fullmatch(text))


def decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The mark that these cells prove. None if they prove neither."""
    votes = 0
    for cell in cells:
        if "." in cell or "," in cell:
            votes += bool(_POINT.fullmatch(cell)) - bool(_COMMA.fullmatch(cell))
    return None if votes == 0 else "." if votes > 0 else ","


def value_text(value: object) -> str:
    """One spelling for a value, whether it came as text or as JSON: 2, 2.0 and "2" are "2"."""
    if isinstance(value, str):
        if value.isdecimal():  # as codes are, of which a column may have many thousands
            return value
        text = unicodedata.normalize("NFC", value.strip())
        if text in ("TRUE", "True", "FALSE", "False"):
            return text.lower()
        whole, point, fraction = text.partition(".")
        padded = point and fraction and not fraction.strip("0")
        return whole if padded and whole.removeprefix("-").isdecimal() else text
    if isinstance(value, bool):
        return str(value).lower()
    return str(
        int(value)
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e16
        else value
    )
