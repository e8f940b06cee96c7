"""Rows and columns from any source, before anything is known about their meaning."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from bunrui.data.shelf import Nameless, Shelf, Shelved
from bunrui.data.spelling import LONGEST_MISSING, DecimalMark, is_missing
from bunrui.errors import InputError, quote, quote_all
from bunrui.numerics.arrays import Array, Matrix, batches
from bunrui.numerics.threads import spread
from bunrui.schemas.fields import LARGEST, Label
from bunrui.schemas.rows import ColumnRef, ColumnType

LABEL_NAMES = ("label", "class", "target")
Upload: TypeAlias = bytes | Path | Nameless
Result = TypeVar("Result")

_OURS, _PANDAS = (
    re.compile(r"(.+) \((\d{1,6})\)|x(\d{1,6})"),
    re.compile(r"(.+)\.(\d{1,6})|Unnamed: (\d{1,6})"),
)


class EmptyTableError(InputError):
    """Its columns may be known, but it has no rows."""

    code = "no_rows"


class Levels(NamedTuple):
    """A column's distinct values, and each row's position among them: −1 for an empty cell."""

    codes: Array
    values: Sequence[Label]


class Table(ABC):
    size: int
    width: int
    header: list[str] | None = None
    """The columns' names, if the source gave any."""
    is_text = False
    """Whether the cells came as text, and not as typed values."""
    is_sparse = False
    label_column: int | None = None
    """Where the format says that the labels are."""
    reading: Mapping[str, Any] = {}
    """What the reader found: the format, the encoding, the delimiter and so on."""
    first_index = 0
    """The number in the first column's made-up name."""
    notes: Sequence[str] = ()
    """What the reader skipped or assumed."""
    own_items: list[Any] | None = None
    """The sequences or graphs, in a format that keeps them apart from the columns."""
    known_as: tuple[Sequence[int], Sequence[str]] = (), ()
    """The columns that a model reads, and its names for them."""
    decimal: DecimalMark | None = None
    """The mark that the request states, or that the file's first rows prove."""
    decimal_is_stated = False
    doubtful_marks = ","
    """Those that may as well part thousands, if nothing shows the decimal mark."""
    shelf: Shelf | None = None
    """Where the columns wait, if the table is large and was to be read in pieces."""

    @abstractmethod
    def levels(self, position: int) -> Levels: ...

    @abstractmethod
    def plain_numbers(
        self, positions: Sequence[int], usual: DecimalMark | None = None
    ) -> Matrix | None:
        """Those columns as float64 with NaN where missing, unless some cell needs a closer look.

        `usual` is the decimal mark to assume if the table shows none.
        """

    def plain_column(self, position: int, usual: DecimalMark | None) -> Array | Shelved | None:
        """One of them as the source holds it, if it holds columns."""
        return None

    def sparse_numbers(self, positions: Sequence[int]) -> Matrix | None:
        """Those columns without their zeros, if the source has them so and they are many."""
        return None

    def declared(self, position: int) -> ColumnType | None:
        """The type that the source itself gives a column."""
        return None

    def tick(self, position: int) -> float | None:
        """For durations that are stored as counts, the seconds in one."""
        return None

    def holds_lists(self, position: int) -> bool:
        return False

    def parts_of(self, position: int) -> list[tuple["Table", int]]:
        """The tables whose rows make up a column, each with the column's place in it."""
        return [(self, position)]

    def with_decimal(self, stated: DecimalMark | None) -> "Table":
        if stated is not None:
            self.decimal, self.decimal_is_stated = stated, True
        return self

    def once(self, key: tuple[object, ...], work: Callable[[], Result]) -> Result:
        """Keeps what is worked out about a column, so that no cell is parsed twice."""
        known = vars(self).setdefault("_known", {})
        if key not in known:
            known[key] = work()
        return known[key]

    def forget(self) -> None:
        vars(self).pop("_known", None)

    def filled(self, position: int) -> Array:
        """Which of a column's levels, and last its empty cell, could not be missing numbers."""
        values = self.levels(position).values
        return self.once(("filled", position), lambda: _filled(values))

    def cells(self, position: int) -> list[Any]:
        codes, values = self.levels(position)
        return [None if code < 0 else values[code] for code in codes.tolist()]

    def cells_at(self, position: int, rows: Sequence[int]) -> list[Any]:
        cells = self.cells(position)
        return [cells[row] for row in rows]

    def run_of_cells(self, position: int, rows: slice) -> list[Any]:
        return self.once(("cells", position), lambda: self.cells(position))[rows]

    def first_cells(self, position: int, size: int) -> list[Any]:
        return self.cells(position)[:size]

    def where(self, row: int) -> str:
        return f"Row {row + 1}"

    def own_labels(self) -> Levels | None:
        """The labels, in a format that keeps them apart from the columns."""
        return None

    def writes_missing_as(self, marker: str, positions: Sequence[int]) -> bool:
        """Whether any of these number columns has that text for a missing cell."""
        return False

    @cached_property
    def names(self) -> list[str]:
        """Unique names: a blank one is made up, and a repeated one is numbered."""
        made_up = (f"x{self.first_index + position}" for position in range(self.width))
        if self.header is None:
            return list(made_up)
        taken, seen = set(self.header), Counter[str]()
        names = []
        for given, fallback in zip(self.header, made_up, strict=True):
            name = stem = given or fallback
            seen[stem] += 1
            if seen[stem] > 1 or not given:
                while name in taken:
                    seen[stem] = max(seen[stem], 2) + (name != stem)
                    name = f"{stem} ({seen[stem]})"
                taken.add(name)
            names.append(name)
        return names

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(loose(name), []).append(position)
        return positions

    def find(self, name: str) -> int | None:
        """A column by name; despite case, spacing and Unicode form, or as pandas would name it."""
        if name in self._exact:
            return self._exact[name]
        matches = self._loose.get(loose(name), [])
        if len(matches) > 1:
            options = quote_all(self.names[position] for position in matches)
            raise InputError(
                f"Column {quote(name)} could be any of {options}.", code="ambiguous_column"
            )
        return matches[0] if matches else self._exact.get(_renamed(name))

    def position(self, column: ColumnRef, field: str) -> int:
        found = self.find(column) if isinstance(column, str) else None
        if found is not None:
            return found
        index = as_position(column)
        if index is not None and -self.width <= index < self.width:
            return index % self.width
        raise InputError(
            f"{field} names column {quote(column)}, but the table's {self.width:,} columns are "
            f"{quote_all(self.names)}.",
            code="unknown_column",
        )

    def bad_cell(self, row: int, position: int, value: object, complaint: str) -> InputError:
        known = dict(zip(*self.known_as, strict=True)) if self.header is None else {}
        name = known.get(position, self.names[position])
        return InputError(
            f"{self.where(row)}, column {quote(name)}: {quote(value)} {complaint}.", code="bad_cell"
        )

    def bad_level(
        self, position: int, codes: Array, cells: Sequence[Label], bad: Array, complaint: str
    ) -> InputError:
        """For the first row that has one of the `bad` distinct cells."""
        row = int(bad[codes].argmax())
        return self.bad_cell(row, position, cells[codes[row]], complaint)


Given: TypeAlias = Upload | Table | None
"""A file or a table, unless the request has the rows."""


def _filled(values: Sequence[Label]) -> Array:
    lengths = np.fromiter(map(len, map(str.strip, map(str, values))), np.intp, len(values))
    filled = np.append(lengths > LONGEST_MISSING, False)
    short = np.flatnonzero(lengths <= LONGEST_MISSING)
    filled[short] = [not is_missing(values[at]) for at in short.tolist()]
    return filled


def moderate(values: Array, limit: float = LARGEST) -> Array | None:
    """None if any is too large for a cell."""
    largest = max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0))
    return None if largest > limit else values


def side_by_side(columns: Sequence[Array], size: int) -> Array:
    if len(columns) == 1:
        return columns[0][:, None]
    matrix = np.empty((size, len(columns)))

    def fill(part: slice) -> None:
        matrix[part] = np.array([values[part] for values in columns]).T

    spread(fill, batches(size * bool(columns), len(columns), 1 << 16, least=512))
    return matrix


def _renamed(name: str) -> str:
    """pandas calls `size (2)` `size.1`, and `x2` `Unnamed: 2`."""
    if found := _OURS.fullmatch(name):
        return f"{found[1]}.{int(found[2]) - 1}" if found[1] else f"Unnamed: {found[3]}"
    if found := _PANDAS.fullmatch(name):
        return f"{found[1]} ({int(found[2]) + 1})" if found[1] else f"x{found[3]}"
    return name


def as_position(column: ColumnRef) -> int | None:
    """A form field can only send a position as text."""
    if isinstance(column, int):
        return column
    return int(column) if len(column) < 10 and column.removeprefix("-").isdecimal() else None


def loose(name: str) -> str:
    """What is left of a name without its case, spacing and Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
