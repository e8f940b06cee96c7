"""Where a grid's data starts, and which row above it names the columns."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bunrui.data.spelling import MISSING_NUMBERS, is_number
from bunrui.data.table import LABEL_NAMES, loose
from bunrui.errors import InputError, quote_all, shorten

_MAX_ROWS_ABOVE = 100
_ROWS_TO_JUDGE_BY = 20
_RULE = re.compile(r":?[-=_─][-=+_─]*:?")
_UNIT = re.compile(r"[\[(（][^\d].*[\])）]|[%‰$€£¥￥°℃#]")
_STARTS_AS_AN_AMOUNT = re.compile(r"\W{0,3}\d")
_AMOUNT = re.compile(r"[-+−(]?[$€£¥￥]? ?[-+−]?[\d.,' ]*\d ?[%$€£¥円)]?")


@dataclass(frozen=True)
class Expected:
    """What the request, or the model being asked, already says about a file."""

    names: Sequence[str] = ()
    """Names that would be in the header, if there is one."""
    known: bool = False
    """Whether a model's schema is behind these, so that nothing is guessed from the cells."""
    named: bool = False
    """Whether those names came from a header."""
    first_index: int | None = None
    features: int | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    """How the training file was read."""
    texts: Sequence[str | int] = ()
    """The columns whose text will be wanted even if they hold numbers; `*` for all."""
    in_pieces: bool = False
    """Whether the rows will be taken a run at a time, so that they may wait on a shelf."""


class Layout(NamedTuple):
    width: int
    header: list[str] | None
    titles: list[list[str]]
    subheadings: list[list[str]]
    """The rows between the header and the data."""
    numeric: Collection[int]
    """The columns that the first rows fill with numbers."""

    @property
    def above(self) -> list[list[str]]:
        return [*self.titles, *([] if self.header is None else [self.header]), *self.subheadings]

    @property
    def start(self) -> int:
        """The position of the first row of data among the rows given."""
        return len(self.above)


def is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith("#")


def is_rule(row: Sequence[str]) -> bool:
    """A line drawn across a table, as in Markdown. A few dashes alone may be a missing cell."""
    filled = [cell for cell in row if cell]
    across = len(filled) > 1 and all(row[1:-1]) and min(map(len, filled)) > 2
    return all(map(_RULE.fullmatch, filled)) and (across or len(row[0]) > 7)


def holds_numbers(cells: Sequence[str]) -> bool:
    return sum(map(_is_amount, cells)) > sum(map(is_word, cells))


def _is_amount(cell: str) -> bool:
    return is_number(cell) or _AMOUNT.fullmatch(cell) is not None


def summary_of(row: Sequence[str]) -> str:
    """Enough to know a row again in another file."""
    return shorten(", ".join(dict.fromkeys(filter(None, row))))


def find_layout(rows: list[list[str]], has_header: bool | None, expected: Expected) -> Layout:
    """`rows` are the file's first rows, trimmed, without the empty ones."""
    widths = Counter(len(row) for row in rows if not is_comment(row) or len(row) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    top = 0
    while top < min(len(rows) - 1, _MAX_ROWS_ABOVE) and _is_title(rows[top], width):
        top += 1
    grid = _Grid(rows[top:], width)
    headless = Layout(width, None, rows[:top], [], grid.numeric)
    if has_header is False:
        return headless

    headings = grid.count_headings()
    wanted = {loose(name) for name in expected.names}

    def likeness(at: int) -> tuple[int, int]:
        cells = {loose(cell) for cell in grid.rows[at] if cell}
        return len(cells & wanted), len(cells)

    if expected.named and not headings:  # with few rows, a title can look like data
        near = range(min(len(grid.rows), _ROWS_TO_JUDGE_BY))
        headings = next((at + 1 for at in near if 2 * likeness(at)[0] > len(wanted)), 0)
    best = max(range(max(headings, 1)), key=likeness)
    if not (headings or has_header or grid.starts_with_names(wanted, expected.known)):
        return headless
    end = best + 1
    while end < min(len(grid.rows), _ROWS_TO_JUDGE_BY) and grid.is_subheading(
        end, end < headings, expected
    ):
        end += 1
    return Layout(
        width, grid.rows[best], rows[: top + best], grid.rows[best + 1 : end], grid.numeric
    )


def _is_title(row: list[str], width: int) -> bool:
    """A comment, or a few words above a wider table."""
    filled = [cell for cell in row if cell]
    if is_rule(row) or row[0].startswith("```"):
        return True
    if is_comment(row):
        return len(row) != width or 2 * len(filled) <= width
    if all(map(is_number, filled)):
        return False
    if len(row) < width:
        return 2 * len(filled) <= width or len(filled) == 1
    return width > 2 and len(filled) == 1 and filled == row[:1]


def is_word(cell: str) -> bool:
    lower = cell.lower()
    return any(map(str.isalpha, cell)) and lower not in MISSING_NUMBERS and not _is_amount(cell)


class _Grid:
    def __init__(self, rows: list[list[str]], width: int) -> None:
        self.rows, self.width = rows, width
        body = [row for row in rows[1:] if len(row) == width]
        self.below = [Counter(column) for column in zip(*body, strict=True)]
        # Rows near the top may be more headings, so the lower ones tell which columns are numbers.
        lower = body[min(len(body) // 2, _ROWS_TO_JUDGE_BY) :][: 5 * _ROWS_TO_JUDGE_BY]
        self.numeric = {
            at for at, cells in enumerate(zip(*lower, strict=True)) if holds_numbers(cells)
        }
        # Joined files repeat their header, and a summary below may use its names.
        data = [row for row in lower if row != rows[0] and not self._echoes_a_header(row)]
        self.lower_texts = [
            set() if position in self.numeric else set(cells)
            for position, cells in enumerate(zip(*data, strict=True))
        ]

    def _words_and_numbers(self, row: list[str]) -> tuple[int, int]:
        cells = [cell for position, cell in enumerate(row) if position in self.numeric]
        return sum(map(is_word, cells)), sum(map(_is_amount, cells))

    def _echoes_a_header(self, row: list[str]) -> bool:
        words, numbers = self._words_and_numbers(row)
        named = any(row[at] in self.rows[0] for at in self.numeric if row[at])
        return words > 0 and not numbers and (named or row.count("") > self.rows[0].count(""))

    def _mostly_recurs(self, row: list[str]) -> bool:
        """Whether its texts come again well below, as data does and names do not."""
        texts = [
            (cell, below)
            for cell, below in zip(row, self.lower_texts, strict=False)
            if cell and below
        ]
        recurring = sum(cell in below for cell, below in texts)
        return 0 < len(texts) <= 2 * recurring

    def count_headings(self) -> int:
        """How many rows at the top have words, and no numbers, above the number columns."""
        headings = 0
        for at, row in enumerate(self.rows[:_ROWS_TO_JUDGE_BY]):
            words, numbers = self._words_and_numbers(row)
            if numbers or self._mostly_recurs(row):
                break
            if words:
                headings = at + 1
        return headings

    def is_subheading(self, at: int, among_headings: bool, expected: Expected) -> bool:
        """Whether a row right under the header holds units or more names, and not data."""
        row = self.rows[at]
        if is_rule(row) or summary_of(row) in expected.reading.get("subheadings", ()):
            return True
        filled = {place: cell for place, cell in enumerate(row) if cell not in ("", "-")}
        over_numbers = [cell for place, cell in filled.items() if place in self.numeric]
        texts = {place: cell for place, cell in filled.items() if place not in self.numeric}
        with_units = over_numbers and all(map(_STARTS_AS_AN_AMOUNT.match, over_numbers))
        if with_units or any(map(_is_amount, over_numbers)):
            return False
        if not filled:  # only dashes, for quantities without a unit
            return not expected.known
        units = [cell for cell in filled.values() if _UNIT.fullmatch(cell)]
        if units and (len(units) > 1 or over_numbers) and self._is_new(filled):
            return not expected.known or all(map(_UNIT.fullmatch, texts.values()))
        if expected.known:  # a word among numbers may be this row's way to say "missing"
            short = not texts and all(len(cell) <= 3 for cell in over_numbers)
            return among_headings and (short or len(set(over_numbers)) > 1)
        return among_headings or (not over_numbers and self._are_second_names(texts))

    def _is_new(self, cells: dict[int, str]) -> bool:
        """Whether no other row has any of these in its place."""
        return all(at < len(self.below) and self.below[at][cell] <= 1 for at, cell in cells.items())

    def _are_second_names(self, texts: dict[int, str]) -> bool:
        """As a survey's `Response`: words that no row shares, over answers that keep recurring."""
        if not (self._is_new(texts) and all(map(is_word, texts.values()))):
            return False
        over_levels = [
            cell for at, cell in texts.items() if 4 * len(self.below[at]) <= self.below[at].total()
        ]
        same_word = len(set(over_levels)) < len(over_levels)
        return same_word or (len(over_levels) > 1 and bool(self.numeric))

    def starts_with_names(self, wanted: set[str], known: bool) -> bool:
        """Whether the first row is a header, when the number columns did not settle it."""
        first = self.rows[0]
        names = {loose(cell) for cell in first}
        texts = {
            position: cell
            for position, cell in enumerate(first[: len(self.below)])
            if position not in self.numeric and cell
        }
        recurring = sum(cell in self.below[position] for position, cell in texts.items())
        if known:
            return 2 * len(names & wanted) > min(len(names), len(wanted))
        if any(is_word(name) and name in wanted for name in names):
            return True
        if self._mostly_recurs(first):
            return False
        counting = len(first) > 2 and first[:-1] == [str(at) for at in range(len(first) - 1)]
        if not names.isdisjoint(LABEL_NAMES) or (counting and is_word(first[-1])):
            return True
        words, _ = self._words_and_numbers(first)
        if not self.numeric and not recurring:
            return not all(map(is_number, first))
        if words or not self.numeric or counting or self._stands_out(texts):
            raise InputError(
                f"The first row ({quote_all(first)}) could be column names or data; "
                "set header to true or false.",
                code="ambiguous_header",
            )
        return False

    def _stands_out(self, texts: dict[int, str]) -> bool:
        """Whether a first cell is the only one in its column that never comes again."""
        return len(self.rows) > _ROWS_TO_JUDGE_BY and any(
            cell not in self.below[position] and min(self.below[position].values()) > 1
            for position, cell in texts.items()
        )
