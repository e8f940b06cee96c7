"""Chooses a training table's labels and columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bunrui.data.json_table import levels_of
from bunrui.data.labels import Labels, check_classes, read_labels
from bunrui.data.schema import Cells, Schema, refuse_items
from bunrui.data.spelling import MISSING_CATEGORIES, MISSING_NUMBERS, value_text
from bunrui.data.structured import item_columns
from bunrui.data.table import LABEL_NAMES, Levels, Table, loose
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import DroppedColumn
from bunrui.schemas.rows import STRUCTURES, ColumnType, InputKind
from bunrui.schemas.training import TableOptions

_ROWS_TO_TELL_AN_IDENTIFIER = 20
_LIKELY_CLASSES = 30


@dataclass(frozen=True, kw_only=True)
class Features:
    schema: Schema
    cells: Cells
    table_size: int
    dropped: list[DroppedColumn]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class LabelledData(Features):
    classes: list[Label]
    targets: Array
    positions: Array
    """Each row's place in the table."""

    def take(self, rows: Array) -> "LabelledData":
        cells, targets, positions = self.cells.take(rows), self.targets[rows], self.positions[rows]
        return replace(self, cells=cells, targets=targets, positions=positions)


def select(
    table: Table,
    options: TableOptions,
    given_labels: Sequence[Label | None] | None,
    kind: InputKind,
) -> LabelledData:
    if options.target is not None and given_labels is not None:
        raise InputError("Send labels or target, not both.")
    target = target_position(table, options) if given_labels is None else None
    source = "the labels" if target is None else f"the target {quote(table.names[target])}"
    levels = _label_levels(table, target, given_labels)
    from_text = table.is_text and given_labels is None
    labels = read_labels(levels, from_text, options.missing_labels, source)
    about_labels = check_classes(labels, source)
    features = select_features(table, options, target, kind)
    if from_text and options.missing_labels is None:
        _refuse_doubtful_labels(table, labels, features.schema, source)
    features.warnings.extend(about_labels)
    data = LabelledData(
        **vars(features),
        classes=labels.classes,
        targets=labels.targets,
        positions=np.arange(table.size),
    )
    return data if (labels.targets >= 0).all() else data.take(np.flatnonzero(labels.targets >= 0))


def select_features(
    table: Table, options: TableOptions, target: int | None, kind: InputKind, keep_all: bool = False
) -> Features:
    # Without names, callers send cells by position, so no column may go unasked.
    keep_all = keep_all or table.header is None or kind in ("presence", "gram")
    if kind in STRUCTURES:
        types, dropped = _item_types(table, options, target, kind)
    else:
        refuse_items(table)
        types, dropped = _column_types(table, options, target, keep_all)
    if kind in ("presence", "gram"):
        types = dict.fromkeys(types, "number")
    schema = Schema(
        kind=kind,
        names=[table.names[position] for position in types],
        types=list(types.values()),
        levels=[_level_texts(table.levels(at)) for at, of in types.items() if of == "category"],
        target=None if target is None else table.names[target],
        named=table.header is not None,
        source_width=table.width,
        source_positions=list(types),
        target_position=target,
        first_index=None if table.own_labels() is None else table.first_index,
    )
    warnings = list(table.notes)
    cells = schema.read(table, schema.source_positions, warnings)
    return Features(
        schema=schema, cells=cells, table_size=table.size, dropped=dropped, warnings=warnings
    )


def target_position(table: Table, options: TableOptions, required: bool = True) -> int | None:
    if table.own_labels() is not None:
        if options.target is not None:
            raise InputError("This file's format says where its labels are; leave target out.")
        return None
    if options.target is not None:
        return table.position(options.target, "target")
    named = [at for at, name in enumerate(table.names) if loose(name) in LABEL_NAMES]
    if len(named) == 1:
        return named[0]
    if not required:
        return None
    likely = named or _likely_targets(table)
    hint = f"; likely columns are {quote_all(table.names[at] for at in likely)}" if likely else ""
    raise InputError(
        f"Set target to the column that holds the labels, by name or position{hint}.",
        code="missing_target",
    )


def _likely_targets(table: Table) -> list[int]:
    """Columns with a few values that most rows have, the ends of a wide table only."""
    ends = sorted({*range(min(table.width, 50)), *range(max(table.width - 50, 0), table.width)})
    likely = []
    for position in ends:
        codes, values = table.levels(position)
        real = [value_text(value).lower() not in MISSING_NUMBERS for value in values]
        filled = np.array([*real, False])[codes].mean()
        if 2 <= sum(real) <= min(_LIKELY_CLASSES, max(2, table.size // 2)) and filled > 0.9:
            likely.append(position)
    return sorted(likely, key=lambda position: position not in (0, table.width - 1))


def _label_levels(table: Table, target: int | None, given: Sequence[Label | None] | None) -> Levels:
    if given is not None and len(given) != table.size:
        raise InputError(
            f"There are {count(table.size, 'row')} and {count(len(given), 'label')}.",
            code="wrong_length",
        )
    if target is not None:
        return table.levels(target)
    own = table.own_labels()
    return own if given is None and own is not None else levels_of(given or [])


def _refuse_doubtful_labels(table: Table, labels: Labels, schema: Schema, source: str) -> None:
    numbers = [schema.source_positions[slot] for slot in schema.number_slots]
    for label in map(str, labels.classes):
        if label.lower() in MISSING_NUMBERS and table.writes_missing_as(label, numbers):
            raise InputError(
                f"{quote(label)} in {source} could be a class or a missing label, as it is in "
                f'the number columns; set missing_labels to ["{label}"] or to [].',
                code="ambiguous_label",
            )


def _item_types(
    table: Table, options: TableOptions, target: int | None, kind: InputKind
) -> tuple[dict[int, ColumnType], list[DroppedColumn]]:
    reasons = {table.position(column, "ignore"): "listed in ignore" for column in options.ignore}
    left = [at for at in range(table.width) if at != target and at not in reasons]
    if table.is_text and table.own_items is None and len(left) > 1 and kind != "node":
        numbers = [at for at in left if table.guess_type(at) == "number"]
        reasons |= {at: why for at in numbers if (why := _why_useless(table, at, "number"))}
    chosen = item_columns(table, kind, [at for at in left if at not in reasons])
    dropped = [DroppedColumn(name=table.names[at], reason=why) for at, why in reasons.items()]
    return dict.fromkeys(chosen, "text"), dropped


def _column_types(
    table: Table, options: TableOptions, target: int | None, keep_all: bool
) -> tuple[dict[int, ColumnType], list[DroppedColumn]]:
    ignored = {table.position(column, "ignore") for column in options.ignore}
    forced = {table.position(column, "types"): kind for column, kind in options.types.items()}
    types: dict[int, ColumnType] = {}
    dropped = []
    for position, name in enumerate(table.names):
        if position == target:
            continue
        reason = "listed in ignore" if position in ignored else None
        kind = None if reason else forced.get(position) or table.guess_type(position)
        if not reason and not keep_all and position not in forced:
            reason = _why_useless(table, position, kind)
        if reason:
            dropped.append(DroppedColumn(name=name, reason=reason))
        else:
            types[position] = kind or "number"
    if not types:
        why = "".join(f"; {quote(column.name)} is {column.reason}" for column in dropped[:3])
        raise InputError(f"The table has no columns to learn from{why}.", code="no_columns")
    return types, dropped


def _why_useless(table: Table, position: int, kind: ColumnType | None) -> str | None:
    if kind is None:
        return "empty in every row"
    if table.size < _ROWS_TO_TELL_AN_IDENTIFIER:
        return None
    if kind == "category":
        unique = len(table.levels(position).values) == table.size
        return "an identifier: no two rows share a value" if unique else None
    values = table.numbers([position])[:, 0]
    running = table.width > 2 and values[0] % 1 == 0 and (np.diff(values) == 1).all()
    return "an identifier: a running number" if running else None


def _level_texts(levels: Levels) -> list[str]:
    return sorted({value_text(value) for value in levels.values}.difference(MISSING_CATEGORIES))
