"""Chooses a training table's columns, and reads them with its labels."""

from dataclasses import dataclass, field, replace

import numpy as np

from bunrui.data.column_types import column_type
from bunrui.data.columns import learn_column
from bunrui.data.identifiers import why_numbered, why_useless
from bunrui.data.labels import check_classes
from bunrui.data.leaks import leak_warnings
from bunrui.data.relations import Relation, stated_relation
from bunrui.data.row_weights import row_weights
from bunrui.data.schema import Cells, Schema, refuse_items
from bunrui.data.structured import item_columns
from bunrui.data.table import Table
from bunrui.data.targets import refuse_doubtful_labels, table_labels, target_position
from bunrui.errors import InputError, quote
from bunrui.numerics.arrays import Array
from bunrui.schemas.fields import Label
from bunrui.schemas.models import DroppedColumn
from bunrui.schemas.rows import STRUCTURES, ColumnType, InputKind
from bunrui.schemas.training import TableOptions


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
    relation: Relation
    weights: Array | None = None
    repeats_rows: bool = False
    """Whether a fit takes each row as often as it weighs, and not with its weight."""

    @property
    def frequencies(self) -> Array:
        totals = np.bincount(self.targets, self.weights)
        return totals / totals.sum()

    def take(self, rows: Array) -> "LabelledData":
        return replace(
            self,
            cells=self.cells.take(rows),
            targets=self.targets[rows],
            positions=self.positions[rows],
            relation=self.relation.take(rows),
            weights=None if self.weights is None else self.weights[rows],
        )


def select(
    table: Table, options: TableOptions, kind: InputKind, like: Schema | None = None
) -> LabelledData:
    target = target_position(table, options, like)
    labels = table_labels(table, options, target)
    about_labels = check_classes(labels)
    if (weights := row_weights(table, options, labels.targets >= 0)) is not None:
        labels = labels.of_rows(weights > 0)
        check_classes(labels)
    features = select_features(table, options, target, kind, like=like)
    schema = features.schema
    if options.labels is None and options.missing_labels is None:
        refuse_doubtful_labels(table, labels, schema.positions_of("number"))
    everything = np.arange(table.size)
    data = LabelledData(
        **vars(features),
        classes=labels.classes,
        targets=labels.targets,
        positions=everything,
        relation=stated_relation(table, options),
        weights=weights,
    )
    if (labels.targets < 0).any():
        data = data.take(everything[labels.targets >= 0])
    data.warnings.extend(about_labels)
    if kind == "vector":
        data.warnings.extend(leak_warnings(schema, data.cells, data.targets))
    return data


def select_features(
    table: Table,
    options: TableOptions,
    target: int | None,
    kind: InputKind,
    keep_all: bool = False,
    like: Schema | None = None,
) -> Features:
    """With `like`, the columns and their types are that earlier model's."""
    if like is not None and table.decimal is None and (mark := like.reading.get("decimal")):
        table.decimal, table.reading = mark, {**table.reading, "decimal": mark}
    choice = choose_columns(table, options, target, kind, keep_all, like)
    if not choice.types and table.own_items is None:
        why = "".join(f"; {quote(column.name)} is {column.reason}" for column in choice.dropped[:3])
        raise InputError(f"The table has no columns to learn from{why}.", code="no_columns")
    types = choice.types
    warnings = list(table.notes)
    order = options.date_order or next(filter(None, like.date_orders if like else ()), None)
    # A bare matrix, which can be very wide, has no spellings to learn.
    is_matrix = table.is_sparse or (table.header is None and not table.is_text)
    bare = kind in STRUCTURES or (
        is_matrix
        and set(types.values()) == {"number"}
        and (table.is_sparse or table.plain_numbers(list(types)) is not None)
    )
    formed = {} if bare else types
    columns = [
        learn_column(table, at, of, at in choice.exact, order, warnings)
        for at, of in formed.items()
    ]
    schema = Schema(
        kind=kind,
        names=[choice.names.get(position) or table.names[position] for position in types],
        types=list(types.values()),
        levels=[column.levels for column in columns if column.type == "category"],
        date_orders=[column.order for column in columns if column.type == "date"],
        forms=[column.form for column in columns],
        target=None if target is None else table.names[target],
        named=table.header is not None or (like is not None and like.named),
        source_width=table.width,
        source_positions=list(types),
        target_position=target,
        first_index=None if table.own_labels() is None else table.first_index,
        reading=dict(table.reading),
        label_options=options.model_dump(
            include={"label_map", "missing_labels"}, exclude_unset=True
        ),
    )
    cells = schema.read(table, schema.source_positions, warnings, options.date_order)
    return Features(
        schema=schema, cells=cells, table_size=table.size, dropped=choice.dropped, warnings=warnings
    )


@dataclass
class ColumnChoice:
    types: dict[int, ColumnType] = field(default_factory=dict)
    dropped: list[DroppedColumn] = field(default_factory=list)
    names: dict[int, str] = field(default_factory=dict)
    """Where they are not the table's own."""
    exact: set[int] = field(default_factory=set)
    """The categories whose spellings stay apart."""


def set_aside(table: Table, options: TableOptions) -> dict[int, str]:
    """The columns that the request keeps out of the model, and why."""
    forced = {table.position(column, "types") for column in options.types}
    shaping = {"groups": options.groups, "order_by": options.order_by, "weights": options.weights}
    places = {name: table.position(of, name) for name, of in shaping.items() if of is not None}
    reasons = {at: f"used as {name}" for name, at in places.items() if at not in forced}
    return reasons | {
        table.position(column, "ignore"): "listed in ignore" for column in options.ignore
    }


def choose_columns(
    table: Table,
    options: TableOptions,
    target: int | None,
    kind: InputKind,
    keep_all: bool = False,
    like: Schema | None = None,
) -> ColumnChoice:
    asked = {table.position(column, "types"): of for column, of in options.types.items()}
    forced: dict[int, ColumnType] = {
        at: "category" if of == "exact" else of for at, of in asked.items()
    }
    reasons = set_aside(table, options)
    left = [at for at in range(table.width) if at != target and at not in reasons]
    choice = ColumnChoice(exact={at for at, of in asked.items() if of == "exact"})
    if kind not in STRUCTURES:
        refuse_items(table)
    if like is not None and like.names and (kind in STRUCTURES) == (like.kind in STRUCTURES):
        earlier = dict(
            zip(like.line_up(table, target), zip(like.names, like.types, strict=True), strict=False)
        )
        reasons |= {at: "not in the earlier version" for at in left if at not in earlier}
        usable = {at: pair for at, pair in earlier.items() if at != target and at not in reasons}
        choice.types = {at: forced.get(at, of) for at, (_, of) in usable.items()}
        exact = {name for slot, name in enumerate(like.names) if like.form(slot).exact}
        choice.exact |= {
            at for at, (name, _) in usable.items() if name in exact and at not in asked
        }
        choice.names = {at: name for at, (name, _) in usable.items()}
    elif kind in STRUCTURES:
        if table.is_text and table.own_items is None and table.header and kind != "node":
            reasons |= {
                at: why for at in left if len(left) > 1 and (why := why_numbered(table, at))
            }
        chosen = item_columns(table, kind, [at for at in left if at not in reasons])
        choice.types = dict.fromkeys(chosen, "text")
    elif kind != "vector":
        choice.types = dict.fromkeys(left, "number")
    else:
        # Without names, callers send cells by position, so no column may go unasked.
        if not (keep_all or table.header is None or table.is_sparse):
            free = (at for at in left if at not in forced)
            reasons |= {at: why for at in free if (why := why_useless(table, at))}
        choice.types = {
            at: forced.get(at) or column_type(table, at) or "number"
            for at in left
            if at not in reasons
        }
    choice.dropped = [
        DroppedColumn(name=table.names[at], reason=reasons[at]) for at in sorted(reasons)
    ]
    return choice
