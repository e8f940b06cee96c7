"""Rows and columns from any source, before anything is known about their meaning."""

import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from bunrui.errors import InputError, quote, quote_all
from bunrui.numerics.arrays import Array, Matrix
from bunrui.schemas.fields import Label
from bunrui.schemas.rows import ColumnRef, ColumnType

LABEL_NAMES = ("label", "class", "target")
Upload: TypeAlias = bytes | Path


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

    @abstractmethod
    def guess_type(self, position: int) -> ColumnType | None:
        """None for a column with no values."""

    @abstractmethod
    def numbers(self, positions: Sequence[int]) -> Matrix:
        """Those columns as float64, with NaN where a cell is missing."""

    @abstractmethod
    def levels(self, position: int) -> Levels: ...

    def cells(self, position: int) -> list[Any]:
        codes, values = self.levels(position)
        return [None if code < 0 else values[code] for code in codes.tolist()]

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
        """A column by name; despite case, spacing and Unicode form, if only one fits."""
        if name in self._exact:
            return self._exact[name]
        matches = self._loose.get(loose(name), [])
        if len(matches) > 1:
            options = quote_all(self.names[position] for position in matches)
            raise InputError(
                f"Column {quote(name)} could be any of {options}.", code="ambiguous_column"
            )
        return matches[0] if matches else None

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
        return InputError(
            f"{self.where(row)}, column {quote(self.names[position])}: {quote(value)} {complaint}.",
            code="bad_cell",
        )


def as_position(column: ColumnRef) -> int | None:
    """A form field can only send a position as text."""
    if isinstance(column, int):
        return column
    return int(column) if len(column) < 10 and column.removeprefix("-").isdecimal() else None


def loose(name: str) -> str:
    """What is left of a name without its case, spacing and Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
