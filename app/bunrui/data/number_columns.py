"""A column of numbers: the form that its training cells show, and later cells read by that form."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bunrui.data.amounts import Amounts, amounts_in, is_money, unit_key
from bunrui.data.categories import truth_of
from bunrui.data.column_form import ColumnForm
from bunrui.data.dates import PERIODS, dates_in
from bunrui.data.durations import SECONDS
from bunrui.data.moments import count_for
from bunrui.data.spelling import value_text
from bunrui.data.strays import markers_among, refuse_strays
from bunrui.data.table import Table, side_by_side
from bunrui.errors import quote
from bunrui.numerics.arrays import Array, dense
from bunrui.schemas.fields import LARGEST
from bunrui.schemas.rows import DateOrder

_SPAN_ROWS = 10_000
_BARE_REACH = {"%": 2, unit_key(SECONDS): 100}
"""How far past the training values a bare number is believed to be a fraction, or seconds.
Beyond, 12 more likely lacks its percent sign, and 90000 counts milliseconds."""


def main_unit(amounts: Amounts) -> str:
    """The commonest one, unless so few cells have it that they are more likely strays."""
    numeric = amounts.counts() * ~np.isnan(amounts.numbers)
    bare, *rows = np.bincount(amounts.units, numeric, len(amounts.unit_names)).tolist()
    spellings = Counter(dict(zip(amounts.unit_names[1:], rows, strict=True)))
    keys = Counter[str]()
    for unit, size in spellings.items():
        keys[unit_key(unit)] += size
    for key, size in keys.most_common(1):
        one_letter = len(key) == 1 and key.isascii() and key.isalpha()  # as in house number 12a
        if size and size >= (bare if one_letter else bare / 10):
            return next(unit for unit, _ in spellings.most_common() if unit_key(unit) == key)
    return ""


def in_unit(amounts: Amounts, unit: str) -> Array:
    """Which cells are numbers that have this unit, or none."""
    fitting = [unit_key(name) in ("", unit_key(unit)) for name in amounts.unit_names]
    return np.array(fitting)[amounts.units] & ~np.isnan(amounts.numbers)


def learn_numbers(table: Table, position: int, warnings: list[str]) -> ColumnForm:
    if (plain := table.plain_numbers([position])) is not None:
        some = dense(plain[:: 1 + table.size // _SPAN_ROWS])
        return ColumnForm(decimal=table.reading.get("decimal"), span=_span(some))
    amounts = amounts_in(table, position)
    unit = main_unit(amounts)
    telling = in_unit(amounts, unit) & ((amounts.units > 0) | (unit_key(unit) not in _BARE_REACH))
    form = ColumnForm(unit=unit, decimal=amounts.decimal, span=_span(amounts.numbers[telling]))
    strays = _numbers(table, position, amounts, form, None)[1]
    if form.span is None:
        complaint = "is not a number; correct it, or set the column's type to category in types"
        refuse_strays(table, position, amounts, strays, (), complaint)
    noun = f"number in {quote(unit)}" if unit else "number"
    return replace(form, markers=markers_among(table, position, amounts, strays, noun, warnings))


def _span(numbers: Array) -> tuple[float, float] | None:
    present = numbers[~np.isnan(numbers)]
    return (float(present.min()), float(present.max())) if len(present) else None


def takes_plain_numbers(form: ColumnForm) -> bool:
    return unit_key(form.unit) not in _BARE_REACH


def read_numbers(
    table: Table, positions: Sequence[int], forms: Sequence[ColumnForm], order: DateOrder | None
) -> Array:
    """Those columns as float64, with NaN where a cell is missing."""
    columns = [_column(table, at, form, order) for at, form in zip(positions, forms, strict=True)]
    return side_by_side(columns, table.size)


def _column(table: Table, position: int, form: ColumnForm, order: DateOrder | None) -> Array:
    plain = table.plain_numbers([position], form.decimal) if takes_plain_numbers(form) else None
    if plain is not None:
        return dense(plain)[:, 0]
    amounts = amounts_in(table, position, form.decimal)
    if form.span is None and (tick := table.tick(position)):  # nothing asks for seconds
        return (amounts.numbers / tick)[amounts.codes]
    numbers, strays = _numbers(table, position, amounts, form, order)
    refuse_strays(table, position, amounts, strays, form.markers, _complaint(form))
    return numbers[amounts.codes]


def _complaint(form: ColumnForm) -> str:
    if form.unit == SECONDS:
        return "is not a time such as 06:30:00, or a number of seconds"
    if unit_key(form.unit) == "%":
        return "is not a percentage such as 12.5%, or a fraction such as 0.125"
    if form.unit:
        return f"is not a number in {quote(form.unit)}, the unit that the model learnt"
    return "is not a number without a unit; correct it, or leave it empty if it is missing"


def _numbers(
    table: Table, position: int, amounts: Amounts, form: ColumnForm, order: DateOrder | None
) -> tuple[Array, Array]:
    """Each distinct cell's number, and whether it is a stray."""
    fitting = _fitting(amounts, form)
    for bad, complaint in [
        (
            amounts.doubtful,
            "could have a decimal mark or a thousands separator; set decimal to say",
        ),
        (np.abs(amounts.numbers) > LARGEST, f"is beyond ±{LARGEST:g}"),
    ]:
        if (bad & fitting).any():
            raise table.bad_level(position, amounts.codes, amounts.cells, bad & fitting, complaint)
    numbers = np.where(fitting, amounts.numbers, np.nan)
    strays = amounts.strays | (~fitting & ~np.isnan(amounts.numbers))
    if strays.any() and form.span and not form.unit:
        numbers[strays] = _otherwise_spelt(table, position, amounts, strays, form.span, order)
    elif strays.any() and (words := dict(form.aliases)):
        cells = (value_text(amounts.cells[at]) for at in np.flatnonzero(strays))
        numbers[strays] = [words.get(cell, np.nan) for cell in cells]
    return numbers, strays & np.isnan(numbers)


def _fitting(amounts: Amounts, form: ColumnForm) -> Array:
    """A workbook stores $5 as 5 and 12% as 0.12, and its CSV shows the signs: either will do."""
    fitting, largest = in_unit(amounts, form.unit), max(map(abs, form.span or [np.inf]))
    if reach := _BARE_REACH.get(unit_key(form.unit)):
        near = np.abs(amounts.numbers) <= max(1, reach * largest)
        return fitting & ((amounts.units > 0) | near)
    if not form.unit:
        money = [name for name in amounts.unit_names if is_money(name)]
        if len({*map(unit_key, money)}) == 1:
            fitting |= in_unit(amounts, money[0])
        if largest <= 2:
            fitting |= in_unit(amounts, "%")
    return fitting


def _otherwise_spelt(
    table: Table,
    position: int,
    amounts: Amounts,
    strays: Array,
    span: tuple[float, float],
    order: DateOrder | None,
) -> Array:
    """Yes and no for a column of 1 and 0, and dates for one of serials or epoch times."""
    if {*span} <= {0, 1}:
        return np.array([truth_of(amounts.cells[at]) for at in np.flatnonzero(strays)], float)
    numbers = np.full(len(strays), np.nan)
    if way := count_for(*span):
        dates = dates_in(table, position, order)
        seconds = dates.seconds - (np.nan_to_num(dates.offsets) if way.origin == 0 else 0)
        numbers[amounts.codes] = ((seconds - way.origin) / way.tick)[dates.codes]
        reach = 10 * PERIODS["year"] / way.tick  # incomes, say, have the size of serials too
        numbers[(numbers < span[0] - reach) | (numbers > span[1] + reach)] = np.nan
    return numbers[strays]
