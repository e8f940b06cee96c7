"""A model's columns: how any later table is lined up with them and read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from bunrui.data.categories import UNSEEN, Lookup
from bunrui.data.column_form import ColumnForm
from bunrui.data.dates import read_dates
from bunrui.data.number_columns import read_numbers, takes_plain_numbers
from bunrui.data.spelling import DecimalMark
from bunrui.data.structured import fields_of, read_items
from bunrui.data.table import Table
from bunrui.data.wording import MOST_ROWS_COUNTED, LaterCounts, ngram_counts
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.numerics.arrays import Array, Matrix, dense
from bunrui.schemas.models import ColumnInfo
from bunrui.schemas.rows import STRUCTURES, ColumnType, DateOrder, InputKind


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
        return parts[0] if len(parts) == 1 else Cells.stacked(*zip(*parts, strict=True))

    @staticmethod
    def stacked(
        numbers: Sequence[Matrix], codes: Sequence[Array], texts: Sequence[tuple[Matrix, ...]]
    ) -> "Cells":
        """The same, from each field of the parts."""
        if len(codes) == 1:
            return Cells(numbers[0], codes[0], texts[0])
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
    forms: list[ColumnForm] = field(default_factory=list)
    """One for each column, or none if only their types are known."""

    def state(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return parts | {"forms": [form.state() for form in self.forms]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {"forms": [ColumnForm(**form) for form in state.get("forms", ())]}
        return cls(**state | parts)

    def outline(self) -> Self:
        """Without what its training rows showed, as a later training on other rows needs it."""
        return replace(self, levels=[], forms=[ColumnForm(exact=f.exact) for f in self.forms])

    def form(self, slot: int) -> ColumnForm:
        return self.forms[slot] if self.forms else self._bare_form

    @cached_property
    def _bare_form(self) -> ColumnForm:
        return ColumnForm(decimal=self.reading.get("decimal"))

    def columns(self) -> list[ColumnInfo]:
        return [
            ColumnInfo(name=name, type=self.types[slot], unit=self.form(slot).unit or None)
            for slot, name in enumerate(self.names)
        ]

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
    def lookups(self) -> list[Lookup]:
        columns = zip(self.category_slots, self.levels, strict=True)
        return [
            Lookup(levels, self.form(slot).aliases, bool(self.forms)) for slot, levels in columns
        ]

    @cached_property
    def _number_forms(self) -> tuple[list[ColumnForm], bool, DecimalMark | None]:
        """With whether all take plain numbers as they are, and the mark that asks for most care."""
        forms = [self.form(slot) for slot in self.of_type("number")]
        marks = {form.decimal for form in forms}
        mark: DecimalMark | None = "," if "," in marks else None if None in marks else "."
        return forms, all(map(takes_plain_numbers, forms)), mark

    @cached_property
    def takes_a_matrix(self) -> bool:
        """Whether a matrix of numbers is its cells as it stands."""
        return self._only_numbers and self._number_forms[1] and self.kind not in STRUCTURES

    def _numbers(self, table: Table, positions: Sequence[int], order: DateOrder | None) -> Matrix:
        forms, plainly, mark = self._number_forms
        numbers = table.plain_numbers(positions, mark) if plainly else None
        return read_numbers(table, positions, forms, order) if numbers is None else numbers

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
        to_score: bool = False,
        counts_later: bool = False,
    ) -> Cells:
        """Rows `to_score` may stay sparse, as they are encoded a piece at a time.

        With `counts_later`, the n-grams of many rows are only there in what is taken of the cells.
        """
        codes = np.empty((table.size, len(self.levels)), np.intp)
        if self.kind in STRUCTURES:
            return Cells(read_items(table, self.kind, positions), codes)
        table.known_as = positions, self.names
        if self._only_numbers:
            kept = table.sparse_numbers(positions) if to_score and self.takes_a_matrix else None
            return Cells(
                self._numbers(table, positions, date_order) if kept is None else kept, codes
            )
        for column, found in enumerate(self.codes(table, positions, warnings)):
            codes[:, column] = found
        numbers = self._numbers(table, [positions[at] for at in self.of_type("number")], date_order)
        dates = list(self.dates(table, positions, date_order))
        counts = LaterCounts if counts_later and table.size > MOST_ROWS_COUNTED else ngram_counts
        texts = tuple(counts(table.levels(positions[slot])) for slot in self.of_type("text"))
        return Cells(np.column_stack([dense(numbers), *dates]) if dates else numbers, codes, texts)

    def codes(self, table: Table, positions: Sequence[int], warnings: list[str]) -> Iterator[Array]:
        for column, slot in enumerate(self.category_slots):
            given = table.levels(positions[slot])
            found = [*map(self.lookups[column].code, [*given.values, ""])]
            if UNSEEN in found:
                unseen = (v for v, code in zip(given.values, found, strict=False) if code == UNSEEN)
                warnings.append(
                    f"Column {quote(self.names[slot])} has categories unseen in training, "
                    f"encoded as none: {quote_all(unseen)}."
                )
            yield np.array(found)[given.codes]

    def dates(
        self, table: Table, positions: Sequence[int], stated: DateOrder | None
    ) -> Iterator[Array]:
        for slot, order in zip(self.of_type("date"), self.date_orders, strict=True):
            yield read_dates(table, positions[slot], stated or order, self.form(slot))


def refuse_items(table: Table) -> None:
    if table.own_items is not None:
        raise InputError(
            "The file holds sequences or graphs, which need a kernel for them, such as spectrum "
            "or weisfeiler_lehman.",
            code="unsupported",
        )


def _is(table: Table, position: int | None, name: str) -> bool:
    return position is not None and table.names[position] == name
