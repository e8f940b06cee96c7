"""Finds a table's labels."""

from collections.abc import Sequence

import numpy as np

from bunrui.data.json_table import levels_of
from bunrui.data.labels import Labels, read_labels
from bunrui.data.schema import Schema
from bunrui.data.spelling import MISSING_NUMBERS, is_missing
from bunrui.data.table import LABEL_NAMES, Table, loose
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.schemas.fields import Label
from bunrui.schemas.training import LabelOptions

_LIKELY_CLASSES = 30
_NUMBERS_TOO_VARIED = 10_000


def target_position(
    table: Table, options: LabelOptions, like: Schema | None = None, required: bool = True
) -> int | None:
    """None if the labels come apart from the columns. `like` is an earlier model's schema."""
    if options.labels is not None:
        if options.target is not None:
            raise InputError("Send labels or target, not both.")
        return None
    if table.own_labels() is not None:
        if options.target is not None:
            raise InputError("This file's format says where its labels are; leave target out.")
        return None
    if options.target is not None:
        return table.position(options.target, "target")
    if like is not None and (position := like.target_in(table)) is not None:
        return position
    if table.label_column is not None:
        return table.label_column
    named = [at for at, name in enumerate(table.names) if loose(name) in LABEL_NAMES]
    if len(named) == 1 or not required:
        return named[0] if len(named) == 1 else None
    likely = named or likely_targets(table)
    hint = f"; likely columns are {quote_all(table.names[at] for at in likely)}" if likely else ""
    raise InputError(
        f"Set target to the column that holds the labels, by name or position{hint}.",
        code="missing_target",
    )


def likely_targets(table: Table) -> list[int]:
    """Columns with a few values that most rows have, the ends of a wide or long table only."""
    reach = 50 if table.size * table.width < 4_000_000 else 1
    ends = {*range(min(table.width, reach)), *range(max(table.width - reach, 0), table.width)}
    likely = []
    for position in sorted(at for at in ends if not table.holds_lists(at)):
        codes, values = table.levels(position)
        real = [not is_missing(value) for value in values[:_NUMBERS_TOO_VARIED]]
        few = 2 <= sum(real) <= min(_LIKELY_CLASSES, max(2, table.size // 2))
        if few and np.array([*real, False])[codes].mean() > 0.9:
            likely.append(position)
    return sorted(likely, key=lambda position: position not in (0, table.width - 1))


def table_labels(
    table: Table, options: LabelOptions, target: int | None, known: Sequence[Label] = ()
) -> Labels:
    given: Sequence[Label | None] | None = options.labels
    if given is not None and len(given) != table.size:
        raise InputError(
            f"There are {count(table.size, 'row')} and {count(len(given), 'label')}.",
            code="wrong_length",
        )
    if target is not None:
        source = f"the target {quote(table.names[target])}"
        return read_labels(table.levels(target), table.is_text, options, source, known)
    own = table.own_labels() if given is None else None
    return read_labels(own or levels_of(given or []), own is not None, options, "the labels", known)


def refuse_doubtful_labels(table: Table, labels: Labels, numbers: Sequence[int]) -> None:
    for label in map(str, labels.classes):
        if label.lower() in MISSING_NUMBERS and table.writes_missing_as(label, numbers):
            raise InputError(
                f"{quote(label)} in {labels.source} could be a class or a missing label, as it is "
                f'in the number columns; set missing_labels to ["{label}"] or to [].',
                code="ambiguous_label",
            )
