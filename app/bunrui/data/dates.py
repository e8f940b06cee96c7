"""A column of dates as seconds since 1970, by the local clock. Day and month are never guessed."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bunrui.data.column_form import ColumnForm
from bunrui.data.durations import DAY
from bunrui.data.moments import NO_MOMENT, ORDERS, Moment, counted_moment, written_moment
from bunrui.data.strays import filled_among, markers_among, refuse_strays
from bunrui.data.table import Table
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.rows import DateOrder

_COUNT = re.compile(r"-?[0-9]{5,19}(?:[.,][0-9]*)?")
_HOUR = 3600
_COMPLAINT = "is not a date such as 2026-12-31"


def moment_of(cell: Label) -> Moment:
    if not isinstance(cell, str):
        return counted_moment(cell) if cell - cell == 0 else NO_MOMENT
    if _COUNT.fullmatch(text := cell.strip()):
        return counted_moment(float(text.replace(",", ".")))
    return written_moment(text)


class Dates(NamedTuple):
    """A column's distinct cells, read. The last one stands for the empty cells."""

    codes: Array
    cells: Sequence[Label]
    seconds: Array
    offsets: Array
    strays: Array
    order: DateOrder | None
    """If the spelling needed one."""


def dates_in(table: Table, position: int, order: DateOrder | None) -> Dates:
    codes, values = table.levels(position)
    cells = [*values, ""]
    found = table.once(
        ("moments", position),
        lambda: np.fromiter(chain.from_iterable(map(moment_of, cells)), float).reshape(-1, 4),
    )
    moments, offsets = found[:, :3], found[:, 3]
    real = ~np.isnan(moments)
    dated = real.any(axis=1)
    allowed = [order in (None, each) for each in ORDERS]
    possible = np.logical_and.accumulate(real | ~dated[:, None]) & allowed
    if not possible[-1].any():
        complaint = "is not a date in the order of the others; see date_order"
        raise table.bad_level(position, codes, cells, ~possible.any(axis=1) & dated, complaint)
    orders = [each for each, fits in zip(ORDERS, possible[-1], strict=True) if fits]
    seconds = moments[:, ORDERS.index(orders[0])]
    if (differing := (np.abs(moments[:, possible[-1]] - seconds[:, None]) > 0).any(axis=1)).any():
        doubt = f"could be {' or '.join(orders)}; set date_order to say"
        raise table.bad_level(position, codes, cells, differing, doubt)
    strays = filled_among(cells, ~dated)
    shown = len(orders) == 1 and (moments != seconds[:, None])[dated].any()
    return Dates(codes, cells, seconds, offsets, strays, orders[0] if shown else order)


def learn_dates(
    table: Table, position: int, order: DateOrder | None, warnings: list[str]
) -> tuple[ColumnForm, DateOrder | None]:
    found = dates_in(table, position, order)
    if np.isnan(found.seconds).all():
        refuse_strays(table, position, found, found.strays, (), _COMPLAINT)
    markers = markers_among(table, position, found, found.strays, "date", warnings)
    offsets = found.offsets[found.codes]
    zones, rows = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
    commonest = zones[np.argsort(-rows, kind="stable")].astype(int).tolist()
    return ColumnForm(markers=markers, offsets=tuple(commonest)), found.order


def read_dates(table: Table, position: int, order: DateOrder | None, form: ColumnForm) -> Array:
    """NaN where a cell is missing."""
    found = dates_in(table, position, order)
    refuse_strays(table, position, found, found.strays, form.markers, _COMPLAINT)
    return (found.seconds + _moved(found.offsets, form.offsets))[found.codes]


def _moved(offsets: Array, known: Sequence[int]) -> Array | int:
    """What turns each time to the training rows' clock.

    A time keeps its own if they had none or many, or if it may be theirs in summer time.
    One in UTC tells no local hour.
    """
    if not known:
        return 0
    ahead = known[0] - offsets
    local = (np.abs(ahead) <= _HOUR) | (max(known) - min(known) > _HOUR)
    kept = np.isin(offsets, known) | np.isnan(offsets) | (local & (offsets != 0) & any(known))
    return np.where(kept, 0, ahead)


PERIODS = {"year": 365.2425 * DAY, "week": 7 * DAY, "day": DAY}


def cycles(seconds: Array, periods: Array) -> Array:
    """The sine and cosine of each column's place in its period."""
    angles = 2 * np.pi * (seconds % periods / periods)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(seconds), -1)
