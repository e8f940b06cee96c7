"""What is kept of a column's cells, so that more can be checked and counted without them."""

from collections import Counter
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from bunrui.data.amounts import amounts_in, unit_key
from bunrui.data.categories import MISSING, Lookup, levels_among, spelling_counts
from bunrui.data.column_form import ColumnForm
from bunrui.data.columns import LearntColumn, learn_column
from bunrui.data.dates import dates_in
from bunrui.data.number_columns import takes_plain_numbers
from bunrui.data.spelling import MISSING_CATEGORIES, is_number
from bunrui.data.strays import stray_cells
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array
from bunrui.schemas.datasets import ColumnSummary
from bunrui.schemas.rows import ColumnType, DateOrder
from bunrui.services.datasets.distinct import DistinctCount, number_hashes, text_hashes
from bunrui.services.datasets.summary import ReadColumn, column_values

_MOST_SPELLINGS, _FEW_SPELLINGS = 1000, 12
_WORDS = "(words)"  # as a unit: a first yes among ones and zeros makes them a category
_STRAYS_NAMED = 11  # a warning lists ten, and then says that there are more


class NeedsEveryRowError(Exception):
    """The new cells may change how the earlier ones are read."""


class ColumnTally(BaseModel):
    read_as: ColumnType
    """Text, if the column could not be read as its own type."""
    form: ColumnForm
    order: DateOrder | None
    is_used: bool
    distinct: DistinctCount
    spellings: dict[str, int] | None = None
    """A category's, with their rows, unless there are too many."""
    units: set[str] = set()
    strays: int = 0
    stray_texts: list[str] = []
    stays_in_doubt: bool = False

    @classmethod
    def of(cls, table: Table, at: int, read: ReadColumn, room: int) -> Self:
        (kind, form, _, order), shown = read.learnt, read.shown
        spellings = Counter[str]()
        if kind in ("number", "date"):
            hashes = number_hashes(read.distinct)
        else:
            spellings = spelling_counts(table.levels(at))
            gaps = tuple(alias for alias in form.aliases if alias[1] == MISSING)
            form = replace(form, aliases=gaps)
            hashes = _among_texts(spellings, kind, form)[1]
        tally = cls(
            read_as=kind,
            form=form,
            order=order,
            is_used=read.is_used,
            distinct=DistinctCount.of(hashes, shown.distinct, room),
        )
        if kind == "category" and len(spellings) <= _MOST_SPELLINGS:
            tally.spellings = spellings
        tally.units, strays = tally._units(table, at), tally._strays(table, at)
        tally.strays, tally.stray_texts = strays.total(), list(strays)[:_STRAYS_NAMED]
        tally.stays_in_doubt = kind != shown.type and _settles(*table.parts_of(at)[-1], shown.type)
        return tally

    def add(self, part: Table, at: int, shown: ColumnSummary, earlier_rows: int) -> None:
        """Brings itself and `shown` up to date. Refuses the cells that scoring would."""
        filled = earlier_rows - shown.missing
        if not filled and part.filled(at).any():
            raise NeedsEveryRowError
        in_doubt = self.read_as != shown.type and not self.stays_in_doubt
        if in_doubt and _settles(part, at, shown.type):
            raise NeedsEveryRowError
        if self.read_as in ("number", "date"):
            values = self._values(part, at)
            present = values[~np.isnan(values)]
            missing, hashes = part.size - len(present), number_hashes(np.unique(present))
            self._add_strays(part, at, shown)
            self._widen_span(part, at, present)
        else:
            spellings = spelling_counts(part.levels(at))
            missing, hashes = _among_texts(spellings, self.read_as, self.form)
            if self.spellings is not None:
                known = len(self.spellings)
                spellings.update(self.spellings)
                if known < len(spellings) <= _FEW_SPELLINGS and any(map(is_number, spellings)):
                    raise NeedsEveryRowError  # among so few, one more can make them numbers
                self.spellings = spellings if len(spellings) <= _MOST_SPELLINGS else None
        self.distinct = self.distinct.plus(hashes, filled)
        shown.missing += missing
        if self.spellings is not None:
            shown.missing, self.distinct.count = _among_levels(self.spellings, self.form.exact)
        most = earlier_rows + part.size - shown.missing
        shown.distinct = min(max(round(self.distinct.count), min(most, 1)), most)

    def _values(self, part: Table, at: int) -> Array:
        if self._units(part, at) and amounts_in(part, at, self.form.decimal).doubtful.any():
            raise NeedsEveryRowError  # the first part's cells may show the mark
        try:
            values = column_values(part, at, LearntColumn(self.read_as, self.form, [], self.order))
        except InputError:
            if self.is_used:
                raise
            raise NeedsEveryRowError from None
        shows_order = self.read_as == "date" and dates_in(part, at, self.order).order != self.order
        if shows_order or not self._units(part, at) <= self.units | {""}:
            raise NeedsEveryRowError
        return values

    def _units(self, table: Table, at: int) -> set[str]:
        """Empty unless the cells are numbers that need a closer look."""
        if self.read_as != "number" or table.plain_numbers([at], self.form.decimal) is not None:
            return set()
        amounts = amounts_in(table, at, self.form.decimal)
        return {*map(unit_key, amounts.unit_names), *[_WORDS] * bool(amounts.strays.any())}

    def _strays(self, table: Table, at: int) -> Counter[str]:
        if not self.form.markers:
            return Counter()
        values = column_values(table, at, LearntColumn(self.read_as, self.form, [], self.order))
        codes, cells = table.levels(at)
        strays = codes[np.isnan(values) & table.filled(at)[codes]]
        return Counter(str(cells[code]) for code in strays.tolist())

    def _add_strays(self, part: Table, at: int, shown: ColumnSummary) -> None:
        found = self._strays(part, at)
        if len(self.stray_texts) < _STRAYS_NAMED and found.keys() - self.stray_texts:
            raise NeedsEveryRowError
        earlier, self.strays = self.strays, self.strays + found.total()
        if shown.problem:
            shown.problem = shown.problem.replace(stray_cells(earlier), stray_cells(self.strays), 1)

    def _widen_span(self, part: Table, at: int, numbers: Array) -> None:
        if self.form.span is None:
            return
        if not takes_plain_numbers(self.form):  # bare numbers are judged by it, and do not move it
            amounts = amounts_in(part, at, self.form.decimal)
            numbers = amounts.numbers[amounts.units > 0]
        ends = np.append(numbers, self.form.span)
        self.form = replace(self.form, span=(float(np.nanmin(ends)), float(np.nanmax(ends))))


def _settles(part: Table, at: int, kind: ColumnType) -> bool:
    """Whether these cells, by themselves, show how such a column is to be read."""
    try:
        learnt = learn_column(part, at, kind, False, None, [])
    except InputError:
        return False
    return bool(learnt.order or learnt.form.span)


def _among_texts(spellings: Counter[str], kind: ColumnType, form: ColumnForm) -> tuple[int, Array]:
    """The missing cells, and the hashes of the others' values."""
    gaps = {*MISSING_CATEGORIES, *dict(form.aliases)}
    texts = spellings.keys() - gaps
    folds = kind == "category" and not form.exact
    hashes = text_hashes(map(str.casefold, texts) if folds else texts)
    return sum(spellings[text] for text in gaps), hashes


def _among_levels(spellings: dict[str, int], exact: bool) -> tuple[int, int]:
    """The missing cells, and the levels."""
    levels, form = levels_among(Counter(spellings), exact)
    lookup = Lookup(levels, form.aliases)
    return sum(rows for text, rows in spellings.items() if lookup.code(text) < 0), len(levels)
