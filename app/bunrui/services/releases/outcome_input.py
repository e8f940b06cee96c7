"""Ids and their labels, from lists or from a file."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from bunrui.data.json_table import levels_of
from bunrui.data.labels import place_among, read_labels
from bunrui.data.row_ids import id_texts, numbered
from bunrui.data.table import LABEL_NAMES, Levels, Table
from bunrui.errors import InputError, count, quote, quote_all
from bunrui.schemas.fields import Label
from bunrui.schemas.outcomes import IdsRequest, OutcomesRequest
from bunrui.schemas.training import LabelOptions


class Told(NamedTuple):
    outcomes: dict[str, str]
    """For each id, its class as JSON."""
    written: dict[str, Any]
    """Each id as the caller wrote it."""
    warnings: list[str]


def _table(request: IdsRequest, upload: bytes | None, labels: Sequence[object]) -> Table | None:
    if (request.ids is None) == (upload is None):
        raise InputError("Send either ids or a file.", code="no_rows")
    if upload is None:
        return None
    from bunrui.data.readers import Expected, read_file

    names = [name for name in (request.id_column or "id", *labels) if isinstance(name, str)]
    return read_file(upload, request, Expected(names))


def _named(table: Table, names: Sequence[str | None]) -> int | None:
    return next((at for name in names if name and (at := table.find(name)) is not None), None)


def _id_position(request: IdsRequest, table: Table, target: int | None) -> int:
    if request.id_column is not None:
        return table.position(request.id_column, "id_column")
    if (found := table.find("id")) is not None:
        return found
    if table.width <= 2:
        return table.width - 1 if target == 0 else 0
    detail = f"Name the column of ids with id_column; the file has {quote_all(table.names)}."
    raise InputError(detail, code="unknown_column")


def read_ids(request: IdsRequest, upload: bytes | None) -> list[str]:
    if (table := _table(request, upload, ())) is None:
        return id_texts(request.ids or [])
    return id_texts(table.cells(_id_position(request, table, None)), table.where)


def _columns(request: OutcomesRequest, table: Table, usual: str | None) -> tuple[int, int]:
    if request.labels is not None:
        raise InputError("labels goes with ids; name a file's column of labels with target.")
    target = (
        _named(table, [usual, *LABEL_NAMES, "outcome", "labels"])
        if request.target is None
        else table.position(request.target, "target")
    )
    ids = _id_position(request, table, target)
    if target is None and table.width == 2:
        target = 1 - ids
    if target is None or target == ids:
        raise InputError(
            "The file needs a column of labels beside the ids; name it with target, among "
            f"{quote_all(table.names)}.",
            code="unknown_column",
        )
    return ids, target


def read_outcomes(
    request: OutcomesRequest,
    upload: bytes | None,
    classes: list[list[Label]],
    usual_target: str | None,
) -> Told:
    """`classes` has each version's. A label must be a class of at least one."""
    where: Callable[[int], str] = numbered
    if (table := _table(request, upload, [request.target or usual_target, "label"])) is None:
        given, labels = request.ids or [], request.labels or []
        if len(labels) != len(given):
            detail = f"There are {count(len(given), 'id')} and {count(len(labels), 'label')}."
            raise InputError(detail, code="wrong_length")
        levels, from_text, warnings = levels_of(labels), False, []
    else:
        id_at, target = _columns(request, table, usual_target)
        given, levels, where = table.cells(id_at), table.levels(target), table.where
        from_text, warnings = table.is_text, list(table.notes)
    ids = id_texts(given, where)
    meant = _classes_meant(levels, from_text, request, classes, where)
    pairs = [(one, meant[code]) for one, code in zip(ids, levels.codes.tolist(), strict=True)]
    known = [(one, label) for one, label in pairs if label is not None]
    if unlabelled := len(ids) - len(known):
        warnings.append(f"Left out {count(unlabelled, 'row')} with a missing label.")
    outcomes = dict(known)
    if repeats := len(known) - len(outcomes):
        warnings.append(f"Left out {count(repeats, 'row')} whose id comes again; the last counts.")
    return Told(outcomes, dict(zip(ids, given, strict=True)), warnings)


def _classes_meant(
    levels: Levels,
    from_text: bool,
    request: OutcomesRequest,
    classes: list[list[Label]],
    where: Callable[[int], str],
) -> list[str | None]:
    """For each level, and last for an empty cell, its class as JSON."""
    options = LabelOptions(missing_labels=request.missing_labels, label_map=request.label_map)
    places = [(own, place_among(own)) for own in classes]
    every = list(dict.fromkeys(label for own in classes for label in own))
    meant: list[str | None] = [None] * (len(levels.values) + 1)
    codes, first_rows = np.unique(levels.codes, return_index=True)
    for row, code in sorted(zip(first_rows.tolist(), codes.tolist(), strict=True)):
        if code < 0:
            continue
        # One at a time, so that 1 and "1" in one list are one class and not mixed types.
        alone = Levels(np.zeros(1, np.intp), [levels.values[code]])
        for label in read_labels(alone, from_text, options, "the labels", every).classes:
            found = next(
                (own[at] for own, place in places if (at := place(label)) is not None), None
            )
            if found is None:
                raise InputError(
                    f"{where(row)} has the label {quote(label)}, but the model's classes are "
                    f"{quote_all(every)}; rename it with label_map, or leave it out with "
                    "missing_labels.",
                    code="unknown_label",
                )
            meant[code] = orjson.dumps(found).decode()
    return meant
