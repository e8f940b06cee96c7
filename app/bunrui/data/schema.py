"""A model's columns: how any later table is lined up with them and read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bunrui.data.dates import read_dates
from bunrui.data.spelling import MISSING_CATEGORIES, MISSING_NUMBERS, value_text
from bunrui.data.structured import fields_of, read_items
from bunrui.data.table import Table, loose
from bunrui.data.wording import ngram_counts
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.numerics.arrays import Array, Matrix, dense
from bunrui.schemas.rows import STRUCTURES, ColumnType, DateOrder, InputKind

MISSING, UNSEEN = -1, -2


class Cells(NamedTuple):
    """A table's values, typed but not yet imputed, scaled or expanded."""

    numbers: Matrix
    """The number columns and then the dates, as seconds; or structured items."""
    codes: Array
    """Rows × category columns: a level's position, MISSING or UNSEEN."""
    texts: tuple[Matrix, ...] = ()
    """For each text column, the counts of its hashed n-grams."""

    @property
    def size(self) -> int:
        return len(self.codes)

    @staticmethod
    def joined(parts: Sequence["Cells"]) -> "Cells":
        """The parts one after another, with dense numbers."""
        if len(parts) == 1:
            return parts[0]
        numbers, codes, texts = zip(*parts, strict=True)
        stacked = (sparse.vstack(column, "csr") for column in zip(*texts, strict=True))
        return Cells(np.concatenate([*map(dense, numbers)]), np.concatenate(codes), tuple(stacked))

    def take(self, rows: Array | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows], tuple(text[rows] for text in self.texts))


@dataclass(kw_only=True)
class Schema:
    kind: InputKind
    names: list[str]
    types: list[ColumnType]
    levels: list[list[str]]
    """For each category column, in order."""
    date_orders: list[DateOrder | None]
    """For each date column, the order of day and month that its training rows showed."""
    target: str | None
    named: bool
    """Whether the names came from the user."""
    source_width: int
    source_positions: list[int]
    """Where these columns were in the training table, which a file with no header may repeat."""
    target_position: int | None
    first_index: int | None
    """A LIBSVM training file's first feature index."""
    reading: dict[str, Any]
    label_options: dict[str, Any]

    def state(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def of_type(self, kind: ColumnType) -> list[int]:
        return [slot for slot, column_type in enumerate(self.types) if column_type == kind]

    @cached_property
    def numeric_slots(self) -> list[int]:
        return self.of_type("number") + self.of_type("date")

    @cached_property
    def _only_numbers(self) -> bool:
        return set(self.types) == {"number"}

    def positions_of(self, kind: ColumnType) -> list[int]:
        return [self.source_positions[slot] for slot in self.of_type(kind)]

    def target_in(self, table: Table) -> int | None:
        """Where a later table has the labels, if it is laid out as the training table was."""
        if table.header is not None and self.target is not None and self.named:
            return table.find(self.target)
        return self.target_position if table.width == self.source_width else None

    @cached_property
    def category_slots(self) -> list[int]:
        return self.of_type("category")

    @cached_property
    def _lookups(self) -> list["_Lookup"]:
        return [_Lookup(levels) for levels in self.levels]

    def line_up(self, table: Table, target: int | None = None) -> Sequence[int]:
        """Where each of the model's columns is in `table`, which has labels at `target`."""
        if self.kind in STRUCTURES:
            return self._item_columns(table)
        refuse_items(table)
        if target is not None and (table.header is None or not self.named):
            if (target, table.width) == (self.target_position, self.source_width):
                return self.source_positions
            if table.width == len(self.names) + 1:
                return [position for position in range(table.width) if position != target]
        return self._columns(table)

    def _item_columns(self, table: Table) -> Sequence[int]:
        if table.own_items is not None:
            return []
        fields = fields_of(table, self.kind)
        if fields or table.width == 1:
            return fields or [0]
        if not self.names:
            raise InputError(f"Send one {self.kind} a row.", code="wrong_width")
        return self._columns(table)

    def _columns(self, table: Table) -> Sequence[int]:
        if table.header is not None and (self.named or not table.is_text):
            return self._by_name(table)
        if table.is_text:
            if table.header is not None and all(
                table.find(name) is not None for name in self.names
            ):
                return self._by_name(table)
            if table.width == self.source_width:
                return self.source_positions
            if (
                target := self.target_position
            ) is not None and table.width == self.source_width - 1:
                return [position - (position > target) for position in self.source_positions]
        if table.width != len(self.names):
            raise InputError(
                f"The rows have {count(table.width, 'cell')}, but the model has "
                f"{count(len(self.names), 'column')}: {quote_all(self.names)}.",
                code="wrong_width",
            )
        return range(table.width)

    def _by_name(self, table: Table) -> list[int]:
        positions = [table.find(name) for name in self.names]
        # A loose match may not take a column that another of the model's names has exactly.
        exact = {at for at, name in zip(positions, self.names, strict=True) if _is(table, at, name)}
        absent = [
            name
            for at, name in zip(positions, self.names, strict=True)
            if at is None or (at in exact and not _is(table, at, name))
        ]
        if absent:
            raise InputError(
                f"The rows lack {count(len(absent), 'column')} of the model: {quote_all(absent)}.",
                code="absent_column",
            )
        return [at for at in positions if at is not None]

    def read(
        self,
        table: Table,
        positions: Sequence[int],
        warnings: list[str],
        date_order: DateOrder | None = None,
    ) -> Cells:
        codes = np.empty((table.size, len(self.levels)), np.intp)
        if self.kind in STRUCTURES:
            return Cells(read_items(table, self.kind, positions), codes)
        if self._only_numbers:
            return Cells(table.numbers(positions), codes)
        for column, slot in enumerate(self.category_slots):
            given = table.levels(positions[slot])
            found = [self._lookups[column].code(value) for value in given.values]
            codes[:, column] = np.array([*found, MISSING])[given.codes]
            if UNSEEN in found:
                unseen = (v for v, code in zip(given.values, found, strict=True) if code == UNSEEN)
                warnings.append(
                    f"Column {quote(self.names[slot])} has categories unseen in training, "
                    f"encoded as none: {quote_all(unseen)}."
                )
        numbers = table.numbers([positions[slot] for slot in self.of_type("number")])
        dates = [
            read_dates(table, positions[slot], date_order or order)[0]
            for slot, order in zip(self.of_type("date"), self.date_orders, strict=True)
        ]
        texts = tuple(ngram_counts(table.levels(positions[slot])) for slot in self.of_type("text"))
        return Cells(np.column_stack([dense(numbers), *dates]) if dates else numbers, codes, texts)


def refuse_items(table: Table) -> None:
    if table.own_items is not None:
        raise InputError(
            "The file holds sequences or graphs, which need a kernel for them, such as spectrum "
            "or weisfeiler_lehman.",
            code="unsupported",
        )


def _is(table: Table, position: int | None, name: str) -> bool:
    return position is not None and table.names[position] == name


class _Lookup:
    """Finds a level by its text, or else by a looser spelling that only one level has."""

    def __init__(self, levels: list[str]) -> None:
        self.exact = {level: code for code, level in enumerate(levels)}
        self.exact |= dict.fromkeys(MISSING_CATEGORIES, MISSING)
        self.loose: dict[str | float, int] = {}
        for code, level in enumerate(levels):
            key = _loose_level(level)
            self.loose[key] = UNSEEN if key in self.loose else code
        self.loose = {**dict.fromkeys(MISSING_NUMBERS, MISSING), **self.loose}

    def code(self, value: object) -> int:
        text = value_text(value)
        return (
            self.exact[text] if text in self.exact else self.loose.get(_loose_level(text), UNSEEN)
        )


def _loose_level(text: str) -> str | float:
    digits = text.removeprefix("-").replace(".", "", 1)
    return float(text) if digits.isdecimal() and len(digits) <= 15 else loose(text)
