"""Tells a column's type from its own cells."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from bunrui.data.amounts import Amounts, amount_of, amounts_in, unit_key
from bunrui.data.categories import truth_of
from bunrui.data.dates import moment_of
from bunrui.data.moments import NO_MOMENT, compact_moment, count_for, written_moment
from bunrui.data.number_columns import in_unit, main_unit
from bunrui.data.spelling import is_missing, value_text
from bunrui.data.table import Table
from bunrui.data.wording import is_free_text
from bunrui.numerics.arrays import Array, dense
from bunrui.schemas.fields import EXACT_WHOLE, Label
from bunrui.schemas.rows import ColumnType

_SAMPLE = 1000
_VARIED_NUMBERS, _MANY_CODES = 10, 4
_CODE = re.compile(r"(?=.*[0-9])(?:(?=.*[A-Z])[A-Z0-9./ -]+|[A-Za-z][\w./-]+)")
_DATE_NAME = re.compile(
    r"(?i:(?<![a-z])(?:date|datetime|timestamp|datum|fecha)(?![a-z])|_at$)|[a-z]Date|日付|日時|年月日"
)


def column_type(table: Table, position: int) -> ColumnType | None:
    """None for a column with no values."""
    return table.declared(position) or table.once(
        ("type", position), lambda: _from_cells(table, position)
    )


def _from_cells(table: Table, position: int) -> ColumnType | None:
    if (plain := table.plain_numbers([position])) is not None:
        return _of_numbers(table, position, dense(plain)[:, 0])
    codes, values = table.levels(position)
    real = table.filled(position)
    if not real.any():
        return None
    sample = [values[at] for at in _spaced(np.flatnonzero(real))]
    if all(truth_of(cell) is not None for cell in sample) and not all(map(_is_amount, sample)):
        return "category"
    if _are_dates(sample):
        return "date"
    by_rows = (values[code] for code in {*_spaced(codes).tolist()} if real[code])
    if any(map(_is_amount, [*sample, *by_rows])) and _are_numbers(
        found := amounts_in(table, position)
    ):
        plain = found.numbers[found.codes]
        return "number" if main_unit(found) else _of_numbers(table, position, plain)
    texts = [value_text(cell) for cell in sample]
    return "text" if is_free_text(texts, int(real.sum()), int(real[codes].sum())) else "category"


def _spaced(values: Array) -> Array:
    return values[:: 1 + len(values) // _SAMPLE]


def _is_amount(cell: Label) -> bool:
    point, comma, _ = amount_of(cell)
    return point == point or comma == comma


def _of_numbers(table: Table, position: int, numbers: Array) -> ColumnType | None:
    """Numbers may be codes too long for a float, or dates."""
    some = _spaced(numbers)
    if not len(some := some[~np.isnan(some)]) and not len(some := numbers[~np.isnan(numbers)]):
        return None
    least, most = float(some.min()), float(some.max())
    if most >= EXACT_WHOLE and _are_long_codes(table.levels(position).values):
        return "category"
    if table.header is None:
        return "number"
    if count_for(least, most) and _DATE_NAME.search(table.header[position]):
        return "date"
    compact = least < most and all(compact_moment(n) is not NO_MOMENT for n in map(float, some))
    return "date" if compact and len(np.unique(some)) >= _VARIED_NUMBERS else "number"


def _are_long_codes(cells: Sequence[Label]) -> bool:
    """Measures of that size, such as nanoseconds, are round or have an exponent."""
    texts = [str(cell) for cell in cells[:_SAMPLE] if not is_missing(cell)]
    whole = [text for text in texts if text.isdecimal()]
    return len(whole) > 0.9 * len(texts) and not all(text.endswith("000") for text in whole)


def _are_dates(sample: list[Label]) -> bool:
    """Serials count as dates, beside some that are written out."""
    written = sum(written_moment(str(cell).strip()) is not NO_MOMENT for cell in sample)
    if not written:
        return False
    others = sum(moment_of(cell) is NO_MOMENT for cell in sample)
    few = others <= 0.2 * len(sample) or (others <= 3 and 2 * others < len(sample))
    return few and written >= len(sample) // 50


def _are_numbers(amounts: Amounts) -> bool:
    rows, own = amounts.counts(), in_unit(amounts, main_unit(amounts))
    rest = np.flatnonzero(amounts.strays | (~own & ~np.isnan(amounts.numbers)))
    units = [unit_key(amounts.unit_names[unit]) for unit in amounts.units[rest]]
    texts = [str(amounts.cells[at]).strip() for at in rest]
    distinct = len(np.unique(amounts.numbers[own]))
    kinds = len({unit or text for unit, text in zip(units, texts, strict=True)})
    codes = sum(len(u) < 2 and bool(_CODE.fullmatch(t)) for u, t in zip(units, texts, strict=True))
    if codes >= max(_MANY_CODES, distinct / 100) or _are_padded(amounts, own, rows):
        return False
    mostly = rows[own].sum() > rows[rest].sum() and (distinct > 1 or not kinds)
    # However often a measurement is unknown, it is not hundreds of categories.
    return bool(mostly or distinct >= max(_VARIED_NUMBERS, 5 * kinds))


def _are_padded(amounts: Amounts, own: Array, rows: Array) -> bool:
    """Whole numbers that are filled to one width with zeros, as codes are."""
    if amounts.units[own].any() or (np.floor(numbers := amounts.numbers[own]) < numbers).any():
        return False
    texts = [str(cell).strip().removesuffix(".0") for cell in compress(amounts.cells, own)]
    padded = np.array([len(text) > 1 and text[0] == "0" and text.isdecimal() for text in texts])
    if not padded.any():
        return False
    widths, rows = np.array([*map(len, texts)]), rows[own]
    return bool(4 * rows[padded].sum() >= rows[widths < widths[padded].max()].sum())
