"""The ways in which a table's rows might depend on each other, as far as is quickly seen."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bunrui.data.column_types import column_type
from bunrui.data.relations import Relation, moments_in
from bunrui.data.selection import LabelledData
from bunrui.data.table import Table
from bunrui.errors import InputError
from bunrui.numerics.arrays import Array, dense
from bunrui.schemas.rows import DateOrder

_BEYOND_CHANCE = 3.3
"""Standard errors. A table has many suspects, and each one that passes costs some fits."""
_MOST_COLUMNS, _MOST_OF_A_KIND, _GLANCED_ROWS, _STRETCHES = 200, 3, 5000, 8
_FEW_NAMED_ENTITIES, _FEW_ENTITIES, _MOST_ROWS_EACH = 8, 30, 50

_ENTITY = re.compile(
    r"(?:^| )(?:(?:cust(?:omer)?|client|patient|subject|user|member|account|acct|person|speaker"
    r"|participant|respondent|employee|student|household|family|author|writer|player|driver"
    r"|borrower|visitor|session|device|machine|vehicle|animal|individual|entity|kunde)"
    r" ?(?:id|no|nr|nbr|num|number|code|key|name|ref)?)$"
    r"|^(?:u?u?id)$|^(?:顧客|患者|会員|被験者|ユーザー?)(?:id|番号|名)?$"
)
_CLOCK = re.compile(r"(?:^| )(?:date|time|timestamp|ts|t|epoch|step|day|week|month|year|period)s?$")
_BIRTH = re.compile(r"birth|born|\bdob\b|生年")


class Entity(NamedTuple):
    position: int
    codes: Array
    """Each row's, or −1."""
    is_named: bool
    """If not, it may be a category whose levels come again, and only other columns can tell."""
    strength: float


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().split())


def names_an_entity(name: str) -> bool:
    return _ENTITY.search(_words(name)) is not None


def _positions(table: Table, data: LabelledData) -> list[int]:
    if table.is_sparse or (table.header is None and table.width > _MOST_COLUMNS):
        return []
    ends = {*range(table.width)[: _MOST_COLUMNS // 2], *range(table.width)[-_MOST_COLUMNS // 2 :]}
    usable = ends - {data.schema.target_position}
    return sorted(at for at in usable if not table.holds_lists(at) and column_type(table, at))


def _sorted(values: Array) -> Array:
    """With ties at random, or the file's own order would make their rows look alike."""
    shuffled = np.random.default_rng(0).permutation(len(values))
    return shuffled[np.argsort(values[shuffled])]


def _agreement(
    targets: Array, order: Array, pairs: Array | slice, chance: float
) -> tuple[float, float]:
    """By how much these neighbours share a label beyond chance: in all, and in standard errors."""
    alike = (targets[order[1:]] == targets[order[:-1]])[pairs]
    if not len(alike) or chance >= 1:
        return 0.0, 0.0
    shares = np.bincount(targets) / len(targets)
    # Neighbouring pairs have a row in common, which matters where the classes are uneven.
    spread = chance * (1 - chance) + 2 * max((shares**3).sum() - (shares**2).sum() ** 2, 0)
    excess = float(alike.mean()) - chance
    return excess, excess * (len(alike) / max(spread, 1e-9)) ** 0.5


def entities(table: Table, data: LabelledData) -> list[Entity]:
    """Columns of many repeated values whose rows share their labels."""
    found = (_entity(table, data, position) for position in _positions(table, data))
    return sorted(filter(None, found), key=lambda one: -one.strength)[:_MOST_OF_A_KIND]


def _entity(table: Table, data: LabelledData, position: int) -> Entity | None:
    name, kind, size = table.names[position], column_type(table, position), len(data.targets)
    named = names_an_entity(name) or position not in data.schema.source_positions
    least = _FEW_NAMED_ENTITIES if named else max(_FEW_ENTITIES, size // _MOST_ROWS_EACH)
    plain = table.plain_numbers([position]) if kind == "number" else None
    values = table.levels(position).codes if plain is None else dense(plain)[:, 0]
    glance = values[:: 1 + len(values) // _GLANCED_ROWS]
    if kind == "date" or (np.floor(glance) < glance).any():
        return None
    if len(np.unique(glance)) < min(least, _GLANCED_ROWS // 5):
        return None
    values = values[data.positions]
    order = _sorted(values)
    blank = np.isnan(values) if plain is not None else ~table.filled(position)[values]
    same = (np.diff(values[order]) == 0) & ~blank[order[1:]]
    if size - blank.sum() - same.sum() < least or same.sum() < size / 10:
        return None
    chance = float(((np.bincount(data.targets) / size) ** 2).sum())
    if kind == "number" and not named:  # a measurement's next value is as alike as its own
        chance += max(_agreement(data.targets, order, ~same, chance)[0], 0)
    strength = _agreement(data.targets, order, same, chance)[1]
    if names_an_entity(name):  # a patient's last visit, say, is unlike the others
        strength = abs(strength) + _BEYOND_CHANCE
    if strength < _BEYOND_CHANCE or not (named or _look_alike(data, position, order, same)):
        return None
    codes = np.empty(size, np.intp)
    codes[order] = np.append(0, np.cumsum(~same))
    return Entity(position, np.where(blank, -1, codes), named, strength * (1 + named))


def _look_alike(data: LabelledData, position: int, order: Array, same: Array) -> bool:
    """Whether the other columns could tell which rows go together."""
    pairs = np.flatnonzero(same)[:: 1 + same.sum() // 1000]
    first, second = (data.cells.take(order[pairs + step]) for step in (0, 1))
    if any(
        (a.multiply(b).nnz > 2 * a.multiply(b[::-1]).nnz)
        for a, b in zip(first.texts, second.texts, strict=True)
    ):
        return True
    a, b = (np.column_stack([dense(cells.numbers), cells.codes]) for cells in (first, second))
    slots = [*data.schema.numeric_slots, *data.schema.category_slots]
    others = np.array(data.schema.source_positions)[slots] != position
    strangers = np.roll(b, len(b) // 2, axis=0)
    near, far = (
        (np.abs(a - x) < np.abs(a - y)).mean(axis=0) for x, y in [(b, strangers), (strangers, b)]
    )
    return bool(((near - far)[others] > max(0.3, _BEYOND_CHANCE / len(a) ** 0.5)).any())


def timelines(table: Table, data: LabelledData, order: DateOrder | None) -> list[Relation]:
    """Orders in which neighbours share their labels, or in which the classes' features move."""
    found = []
    for names, moments in _orders(table, data, order):
        if (gaps := np.isnan(moments)).mean() <= 0.2:
            moments = np.where(gaps, np.nanmin(moments), moments)
            if (strength := _unsteadiness(data, moments)) >= _BEYOND_CHANCE:
                found.append((strength, Relation(moments=moments, order_columns=names)))
    return [relation for _, relation in sorted(found, key=lambda pair: -pair[0])][:_MOST_OF_A_KIND]


def _orders(
    table: Table, data: LabelledData, order: DateOrder | None
) -> Iterator[tuple[tuple[str, ...], Array]]:
    words = {at: _words(table.names[at]) for at in _positions(table, data)}
    places, follows_file = {name: at for at, name in words.items()}, False
    for at, name in words.items():
        columns = [at]
        if column_type(table, at) == "number" and re.search(r"\byear\b|^年$", name):
            month, day = (
                name.replace("year", a).replace("年", b)
                for a, b in [("month", "月"), ("day", "日")]
            )
            days = [places[n] for n in (day, day.replace("day", "day of month")) if n in places]
            columns += [places[month], *days[:1]] if month in places else []
        elif column_type(table, at) != "date" and not _CLOCK.fullmatch(name):
            continue
        if _BIRTH.search(name) or column_type(table, at) not in ("number", "date"):
            continue
        try:
            moments = moments_in(table, columns, order)[data.positions]
        except InputError:  # an ignored column need not be readable
            continue
        is_time = len(columns) > 1 or column_type(table, at) == "date" or name == "year"
        # Weeks and days of a year come round again; a count of steps does not.
        if len(np.unique(moments[:: 1 + len(moments) // _GLANCED_ROWS])) > (5 if is_time else 366):
            follows_file = follows_file or _is_sorted(moments)
            yield tuple(table.names[column] for column in columns), moments
    if not follows_file and (own := _file_order(data)) is not None:
        yield (), own


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _file_order(data: LabelledData) -> Array | None:
    """None in a file sorted by a measurement. If by a category, the order within each."""
    cells, schema, size = data.cells, data.schema, len(data.targets)
    glance = cells.take(slice(None, None, 1 + size // _GLANCED_ROWS))
    if isinstance(numbers := glance.numbers, np.ndarray):
        steps = np.diff(numbers, axis=0)
        one_way = ~((steps < 0).any(axis=0) & (steps > 0).any(axis=0))
        for at in np.flatnonzero(one_way & (np.count_nonzero(np.abs(steps) > 0, axis=0) > 2)):
            if not _CLOCK.search(_words(schema.names[schema.numeric_slots[at]])):
                return None
    for column, levels in enumerate(schema.levels):
        if 0 < np.count_nonzero(np.diff(glance.codes[:, column])) < len(levels):
            block = np.append(0, np.cumsum(np.diff(cells.codes[:, column]) != 0))
            return (np.arange(size) - np.searchsorted(block, block)) / np.bincount(block)[block]
    return np.arange(size, dtype=float)


def _unsteadiness(data: LabelledData, moments: Array) -> float:
    """In standard errors. Nothing for rows that are merely sorted by class."""
    order, targets, classes = _sorted(moments), data.targets, len(data.classes)
    if np.count_nonzero(np.diff(targets[order])) < 2 * classes:
        return 0.0
    shares = np.bincount(targets) / len(targets)
    alike = _agreement(targets, order, slice(None), float((shares**2).sum()))[1]
    rows = order[:: 1 + len(order) // _GLANCED_ROWS]
    return max(alike, _movement(data, rows))


def _movement(data: LabelledData, rows: Array) -> float:
    """Whether what sets the largest class apart differs between stretches of these rows."""
    cells, targets = data.cells.take(rows), data.targets[rows]
    numbers = cells.numbers[:, : min(len(data.schema.of_type("number")), _MOST_COLUMNS)]
    given = np.column_stack([dense(numbers), cells.codes[:, :_MOST_COLUMNS] % 2])
    given = given[:, ~np.isnan(given).all(axis=0)]
    sides = np.where(np.isnan(given), 0, np.sign(given - np.nanmean(given, axis=0)))
    largest = targets == np.bincount(targets).argmax()
    terms = np.column_stack([sides - sides.mean(axis=0), np.ones(len(rows))])
    terms *= (largest - largest.mean())[:, None]
    terms = (terms - terms.mean(axis=0))[:, terms.std(axis=0) > 1e-9]
    if not terms.shape[1]:
        return 0.0
    starts = np.arange(_STRETCHES) * len(rows) // _STRETCHES
    sums = np.add.reduceat(terms, starts) / terms.std(axis=0)
    chi_square, freedom = (sums**2).sum(axis=0).max() * _STRETCHES / len(rows), _STRETCHES - 1
    # Wilson and Hilferty's normal form, less what the largest of so many reaches by chance.
    normal = ((chi_square / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) * (4.5 * freedom) ** 0.5
    return float(normal - 0.25 * np.log(terms.shape[1]))
