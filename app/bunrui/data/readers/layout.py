"""Where a grid's data starts, and which row above it names the columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bunrui.data.spelling import MISSING_NUMBERS, is_number
from bunrui.data.table import LABEL_NAMES, loose
from bunrui.errors import InputError, quote_all

_MAX_ROWS_ABOVE = 100
_ROWS_TO_JUDGE_BY = 20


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


class Layout(NamedTuple):
    width: int
    header: list[str] | None
    start: int
    """The position of the first row of data among the rows given."""


def is_comment(row: Sequence[str]) -> bool:
    return row[0].startswith("#")


def find_layout(rows: list[list[str]], has_header: bool | None, expected: Expected) -> Layout:
    """`rows` are the file's first rows, trimmed, without the empty ones."""
    widths = Counter(len(row) for row in rows if not is_comment(row) or len(row) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    top = 0
    while top < min(len(rows) - 1, _MAX_ROWS_ABOVE) and _is_title(rows[top], width):
        top += 1
    if has_header is False:
        return Layout(width, None, top)

    grid = _Grid(rows[top:], width)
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
        return Layout(width, None, top)
    return Layout(width, grid.rows[best], top + max(headings, 1))


def _is_title(row: list[str], width: int) -> bool:
    """A comment, or a few words above a wider table."""
    filled = [cell for cell in row if cell]
    if is_comment(row):
        return len(row) != width or 2 * len(filled) <= width
    if all(map(is_number, filled)):
        return False
    if len(row) < width:
        return 2 * len(filled) <= width or len(filled) == 1
    return width > 2 and len(filled) == 1 and filled == row[:1]


def _is_word(cell: str) -> bool:
    lower = cell.lower()
    return any(map(str.isalpha, cell)) and lower not in MISSING_NUMBERS and not is_number(cell)


class _Grid:
    def __init__(self, rows: list[list[str]], width: int) -> None:
        self.rows, self.width = rows, width
        body = [row for row in rows[1:] if len(row) == width]
        self.below = [Counter(column) for column in zip(*body, strict=True)]
        # Rows near the top may be more headings, so the lower ones tell which columns are numbers.
        lower = body[min(len(body) // 2, _ROWS_TO_JUDGE_BY) :][: 5 * _ROWS_TO_JUDGE_BY]
        self.numeric = {
            position
            for position, cells in enumerate(zip(*lower, strict=True))
            if sum(map(is_number, cells)) > sum(map(_is_word, cells))
        }
        data = [row for row in lower if row != rows[0]]  # joined files repeat their header
        self.lower_texts = [
            set() if position in self.numeric else set(cells)
            for position, cells in enumerate(zip(*data, strict=True))
        ]

    def _words_and_numbers(self, row: list[str]) -> tuple[int, int]:
        cells = [cell for position, cell in enumerate(row) if position in self.numeric]
        return sum(map(_is_word, cells)), sum(map(is_number, cells))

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
        if any(_is_word(name) and name in wanted for name in names):
            return True
        if self._mostly_recurs(first):
            return False
        counting = len(first) > 2 and first[:-1] == [str(at) for at in range(len(first) - 1)]
        if not names.isdisjoint(LABEL_NAMES) or (counting and _is_word(first[-1])):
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
