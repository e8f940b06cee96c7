"""Columns with nothing to learn from: empty ones, identifiers and row numbers."""

import re

import numpy as np

from bunrui.data.amounts import amounts_in
from bunrui.data.column_types import column_type
from bunrui.data.moments import count_for
from bunrui.data.number_columns import main_unit
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array, dense

_ENOUGH_ROWS, _FIRST_ROWS = 20, 5000
_NAME = re.compile(
    r"(?i:(?:^|[\s_.-])(?:id|uuid|guid|key|no\.?|nr\.?|index|idx|serial|row(?:.?(?:names?|num\w*))?)$)"
    r"|(?i:^id[\s_.-]|^unnamed: \d+$|^#$)|[a-z](?:Id|ID|No)$|(?:ID|ＩＤ|番号)$"
)
_UNIQUE, _RUNNING = "an identifier: its values hardly repeat", "an identifier: a running number"


def why_useless(table: Table, position: int) -> str | None:
    assert table.header is not None
    if table.holds_lists(position):
        return "a list in each row, which needs its kernel"
    if (kind := column_type(table, position)) is None:
        return "empty in every row"
    named_so = not table.header[position] or _NAME.search(table.header[position])
    least_rows = 4 if named_so else _ENOUGH_ROWS
    if kind in ("date", "text") or table.size < least_rows:
        return None
    if kind == "category":
        codes, real = table.levels(position).codes, table.filled(position)
        enough = real.sum() == table.size or real.sum() >= _ENOUGH_ROWS
        return _UNIQUE if enough and real.sum() >= 0.95 * real[codes].sum() else None
    numbers = _whole_numbers(table, position)
    if len(numbers) < max(0.9 * least_rows, table.size / 2):
        return None
    # A lone column that counts up is more likely a toy's only feature.
    if (named_so or table.width > 2) and _is_running(numbers, position == 0):
        return _RUNNING
    return _UNIQUE if named_so and len(np.unique(numbers)) >= 0.95 * len(numbers) else None


def why_numbered(table: Table, position: int) -> str | None:
    """Beside sequences or trees, which never repeat either, only numbers can be identifiers."""
    return why_useless(table, position) if column_type(table, position) == "number" else None


def _whole_numbers(table: Table, position: int) -> Array:
    """Those of the filled cells. None if they have fractions, a unit or many ties."""
    if (plain := table.plain_numbers([position])) is not None:
        numbers = dense(plain)[:, 0]
    elif main_unit(amounts := amounts_in(table, position)):
        return np.empty(0)
    else:
        numbers = amounts.numbers[amounts.codes]
    first = numbers[:_FIRST_ROWS]  # they rule out most columns
    if (
        (np.floor(first) < first).any()
        or len(np.unique(first, equal_nan=False)) < 0.9 * len(first)
        or (np.floor(numbers) < numbers).any()
    ):
        return np.empty(0)
    return numbers[np.isfinite(numbers)]


def _is_running(numbers: Array, is_first: bool) -> bool:
    """Measurements that crowd their range have ties. Numbers that were given out have none."""
    size, least, most = len(numbers), numbers.min(), numbers.max()
    steps = np.diff(numbers) * np.sign(numbers[-1] - numbers[0])
    rising = (steps >= 0).mean()
    if rising < 0.75 and len(np.unique(first := numbers[: 10 * _FIRST_ROWS])) < len(first):
        return False
    ties, expected = size - len(np.unique(numbers)), size * (size - 1) / (2 * (most - least + 1))
    if (steps == 1).mean() >= 0.75 and ties <= size // 10:
        return True
    if least >= 1e8 and count_for(least, most):  # epoch times
        return False
    if rising >= 0.95:
        grid = np.median(steps) > 1 and (steps == np.median(steps)).mean() > 0.9
        return bool(expected >= 3 + 10 * ties and (is_first or not grid))
    shuffled = least in (0, 1) and most - least < 1.05 * size
    return bool(ties == 0 and (shuffled or expected >= 200))
