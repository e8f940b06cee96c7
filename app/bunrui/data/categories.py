"""Which spellings are one value, in a column of categories or of labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from bunrui.data.column_form import ColumnForm
from bunrui.data.spelling import MISSING_CATEGORIES, MISSING_NUMBERS, value_text
from bunrui.data.table import Levels, loose
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label

MISSING, UNSEEN = -1, -2

_TRUTH_PAIRS = [
    ("false", "true"),
    ("0", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("いいえ", "はい"),
]
_TRUTHS = {word: bool(at) for pair in _TRUTH_PAIRS for at, word in enumerate(pair)}
_INITIALS = [{"y", "n"}, {"t", "f"}, {"m", "f"}]
_GENOTYPE = re.compile(r"(?:([a-z])\1){1,4}")
_ABBREVIATION = re.compile(r"[A-Z]{2,5}|[A-Za-z]{2}")
_NO_MEANING = re.compile(r"\x1b\[[0-9;]*m|[\x00\xad\u200b\u200e\u200f\ufeff]|(?<=[^\W\d])[.。]$")
"""A terminal's colours, invisible padding, and a full stop after a word."""
_DIGIT = re.compile(r"\d")
_ALPHABET = 10


def truth_of(cell: Label) -> bool | None:
    return _TRUTHS.get(_folded(value_text(cell)))


def _folded(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    return " ".join((text if text.isalnum() else _NO_MEANING.sub("", text)).split())


def level_key(text: str) -> str:
    """What a value's spellings have in common."""
    key = text if text.isdecimal() and text.isascii() else _folded(value_text(text))
    return (key.lstrip("0") or "0") if key.isdecimal() else key


def _are_truths(keys: Collection[str]) -> bool:
    """Initials count only with their partners: Y and T are also ya and tidak."""
    letters = {key for key in keys if len(key) == 1 and key.isalpha()}
    return all(key in _TRUTHS for key in keys) and any(letters <= pair for pair in _INITIALS[:2])


def usual_spellings(rows: Mapping[str, int], padding_matters: bool = False) -> dict[str, str]:
    """Each spelling that is not its value's commonest one, with that one.

    `rows` counts the spellings. With `padding_matters`, 01 is not 1.
    """
    groups: dict[str, list[str]] = {}
    for text in rows:
        key = _folded(value_text(text)) if padding_matters else level_key(text)
        groups.setdefault(key, []).append(text)
    values = [spellings for spellings in groups.values() if len(spellings) > 1]
    if len(groups) > 1 and _are_truths(groups):
        values = [[text for text in rows if truth_of(text) is truth] for truth in (False, True)]
    elif values and _case_is_the_meaning(groups, rows):
        return {}
    usual: dict[str, str] = {}
    for spellings in filter(None, values):
        if sum(map(_is_oddly_cased, {*map(str.strip, spellings)})) < 2:  # keys such as aB3x, Ab3X
            best = min(spellings, key=lambda text: (-rows[text], text))
            usual |= {text: best for text in spellings if text != best}
    return usual


def _is_oddly_cased(text: str) -> bool:
    plain = text.lower(), text.upper(), text.capitalize(), text.title() * (not _DIGIT.search(text))
    return text not in plain and " " not in text


def _case_is_the_meaning(groups: Mapping[str, list[str]], rows: Mapping[str, int]) -> bool:
    """As among genotypes, or letters whose other case is too common to be a slip."""
    if all(map(_GENOTYPE.fullmatch, groups)):
        return not all(text.islower() or text.isupper() for text in rows)
    if any(len(key) > 1 for key in groups) or any(groups.keys() == of for of in _INITIALS):
        return False
    cased = [
        [rows[text] for text in spellings]
        for key, spellings in groups.items()
        if {key, key.upper()} <= {*spellings} and key != key.upper()
    ]
    other, total = sum(sum(of) - max(of) for of in cased), sum(map(sum, cased))
    return len(cased) >= _ALPHABET or 4 * other >= total > 0


def spelling_counts(column: Levels) -> Counter[str]:
    blank, *sizes = np.bincount(column.codes + 1, minlength=len(column.values) + 1).tolist()
    rows = Counter({"": blank} if blank else {})
    for value, size in zip(column.values, sizes, strict=True):
        rows[value_text(value)] += size
    return rows


def learn_levels(column: Levels, exact: bool = False) -> tuple[list[str], ColumnForm]:
    """With `exact`, each spelling is a level."""
    return levels_among(spelling_counts(column), exact)


def levels_among(rows: Counter[str], exact: bool) -> tuple[list[str], ColumnForm]:
    """From the rows of each spelling, which it uses up."""
    has_blanks = sum(rows.pop(text, 0) for text in MISSING_CATEGORIES) > 0
    markers = [text for text in rows if text.lower() in MISSING_NUMBERS]
    others = rows.keys() - markers
    gaps = [] if has_blanks or exact else [t for t in markers if _marks_gaps(t, others)]
    for text in gaps:
        del rows[text]
    usual = {} if exact else usual_spellings(rows)
    levels = sorted(rows.keys() - usual.keys())
    codes = {level: code for code, level in enumerate(levels)}
    aliases = truth_aliases(levels) | dict.fromkeys(gaps, MISSING)
    aliases |= {text: codes[level] for text, level in usual.items()}
    # pandas reads the levels None and NA as missing, and sends them so.
    if not (has_blanks or gaps) and len(kept := codes.keys() & markers) == 1:
        aliases[""] = codes[kept.pop()]
    return levels, ColumnForm(aliases=tuple(sorted(aliases.items())), exact=exact)


def level_codes(column: Levels) -> tuple[list[str], Array]:
    """A column as a category of its own: the levels, and each row's, or MISSING."""
    levels, form = learn_levels(column)
    codes = [*map(Lookup(levels, form.aliases).code, column.values), MISSING]
    return levels, np.array(codes)[column.codes]


def _marks_gaps(marker: str, others: Collection[str]) -> bool:
    """NA is a value beside EU, and - beside +. None always is."""
    if marker == "-":
        return all(any(map(str.isalnum, text)) and "+" not in text for text in others)
    abbreviations = sum(bool(_ABBREVIATION.fullmatch(t)) and truth_of(t) is None for t in others)
    return marker.lower() != "none" and ("/" in marker or 2 * abbreviations <= len(others))


def truth_aliases(levels: Sequence[str]) -> dict[str, int]:
    """Every word for yes and no, if the levels are those or have them."""
    keys = [_folded(level) for level in levels[:20]]
    truths = [(code, _TRUTHS[key]) for code, key in enumerate(keys) if key in _TRUTHS]
    worded = sum(key in ("yes", "no", "true", "false") for key in keys) == len(truths) == 2
    if len({truth for _, truth in truths}) < len(truths) or not (worded or _are_truths(keys)):
        return {}
    words = ((word, code) for code, truth in truths for word in _TRUTHS if _TRUTHS[word] == truth)
    return {word: code for word, code in words if word not in keys}


class Lookup:
    """Finds a level by a known spelling, or else by a looser one that only one level has."""

    def __init__(
        self, levels: Sequence[str], aliases: Iterable[tuple[str, int]] = (), folds: bool = False
    ) -> None:
        """`folds` if the levels were learnt with all the spellings of each as one."""
        self.folds = folds
        own, others = {level: code for code, level in enumerate(levels)}, dict(aliases)
        self.exact = own | dict.fromkeys(MISSING_CATEGORIES, others.get("", MISSING)) | others
        self._spellings = own | others

    @cached_property
    def loose(self) -> dict[str | float, int]:
        found: dict[str | float, int] = {}
        for text, code in self._spellings.items():
            key = _loose_level(text)
            found[key] = code if found.get(key, code) == code else UNSEEN
        return dict.fromkeys(MISSING_NUMBERS, self.exact[""]) | found

    def code(self, value: object) -> int:
        text = value_text(value)
        if text in self.exact:
            return self.exact[text]
        code = self.loose.get(_loose_level(text), UNSEEN)
        if code == UNSEEN and self.folds:
            return self.loose.get(_loose_level(_folded(text)), UNSEEN)
        return code


def _loose_level(text: str) -> str | float:
    digits = text.removeprefix("-").replace(".", "", 1)
    if digits.isdecimal() and len(digits) <= 15:
        return float(text)
    return text.lstrip("0") if text.isdecimal() else loose(text)
