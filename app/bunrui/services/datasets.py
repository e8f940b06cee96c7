"""Stores data sets, and says how each was read."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bunrui.data.dates import read_dates
from bunrui.data.labels import check_classes
from bunrui.data.selection import choose_columns
from bunrui.data.spelling import MISSING_CATEGORIES, value_text
from bunrui.data.table import Table
from bunrui.data.targets import likely_targets, table_labels, target_position
from bunrui.errors import InputError, count, shorten
from bunrui.numerics.arrays import dense
from bunrui.registry.datasets import DatasetStore
from bunrui.schemas.datasets import (
    AppendRequest,
    ClassCount,
    ColumnSummary,
    DatasetInfo,
    DatasetPart,
    DatasetRequest,
    DatasetSummary,
    Manifest,
)
from bunrui.schemas.rows import ColumnType, ReadOptions
from bunrui.schemas.training import GivenRows, TableOptions
from bunrui.services.tables import digest, manifest_digest, require_one_source, stored_table

_SHOWN_COLUMNS, _SHOWN_SPARSE_COLUMNS, _SHOWN_ROWS = 2000, 200, 10
_TABLE_OPTIONS = {*TableOptions.model_fields} - {*ReadOptions.model_fields, "labels"} | {
    "date_order"
}


class Datasets:
    def __init__(self, store: DatasetStore) -> None:
        self.store = store

    def create(self, request: DatasetRequest, upload: bytes | None) -> DatasetInfo:
        options = request.model_dump(include=_TABLE_OPTIONS, exclude_unset=True)
        if request.labels is not None:
            if request.target is not None:
                raise InputError("Send labels or target, not both.")
            named = request.columns is not None or isinstance((request.rows or [0])[0], dict)
            options["target"] = "label" if named else -1
        with self._new_part(request, upload, "label", None) as part:
            manifest = Manifest(options=options, parts=[part])
            return self.store.add(request.name, manifest, self._summary(manifest))

    def append(self, dataset_id: str, request: AppendRequest, upload: bytes | None) -> DatasetInfo:
        before = self.store.get(dataset_id)
        if request.labels is not None and before.target is None:
            raise InputError("The data set has no target for labels to go in.")
        names = [column.name for column in before.columns]
        place = names.index(before.target) if before.target in names else None
        with self._new_part(request, upload, before.target or "", place) as part:
            while True:
                manifest = self.store.manifest(dataset_id)
                manifest.parts.append(part)
                if info := self.store.extend(dataset_id, manifest, self._summary(manifest, before)):
                    return info

    @contextmanager
    def _new_part(
        self,
        request: DatasetRequest | AppendRequest,
        upload: bytes | None,
        target: str,
        place: int | None,
    ) -> Iterator[DatasetPart]:
        require_one_source(request, upload is not None)
        if upload is not None and request.labels is not None:
            raise InputError("A data set's file must hold its own labels.")
        content = (
            upload
            if upload is not None
            else _with_labels(request, target, place).model_dump_json().encode()
        )
        key, options = (
            uuid.uuid4().hex,
            request.model_dump(include={*ReadOptions.model_fields}, exclude_unset=True),
        )
        self.store.files.write(key, content)
        try:
            yield DatasetPart(
                key=key, sha256=digest(content), is_file=upload is not None, options=options
            )
        except InputError:
            self.store.files.delete(key)
            raise

    def _summary(self, manifest: Manifest, before: DatasetSummary | None = None) -> DatasetSummary:
        table, options = stored_table(self.store.files, manifest), TableOptions(**manifest.options)
        target = target_position(table, options, required=False)
        shown = range(
            min(table.width, _SHOWN_SPARSE_COLUMNS if table.is_sparse else _SHOWN_COLUMNS)
        )
        warnings, classes = list(table.notes), None
        if target is not None or table.own_labels() is not None:
            labels = table_labels(table, options, target)
            counts = np.bincount(labels.targets + 1, minlength=len(labels.classes) + 1)[1:].tolist()
            classes = [
                ClassCount(label=c, rows=n)
                for c, n in zip(labels.classes[:1000], counts, strict=False)
            ]
            try:
                warnings += check_classes(labels)
            except InputError as error:  # more rows may yet cure it
                warnings.append(error.detail)
        plain = table.own_items is None and not any(
            isinstance(c, list | dict) for c in _first_row(table, shown)
        )
        choice = choose_columns(table, options, target, "vector") if plain else None
        known = (
            {column.name: column.type for column in before.columns if column.distinct}
            if before
            else {}
        )
        types: dict[int, ColumnType] = choice.types if choice else {}
        columns = [
            _column(table, at, types.get(at), known.get(table.names[at]), options, warnings)
            if plain
            else ColumnSummary(name=table.names[at], type="text", missing=0, distinct=table.size)
            for at in shown
        ]
        return DatasetSummary(
            rows=table.size,
            sha256=manifest_digest(manifest),
            reading={**table.reading, "header": table.header is not None},
            target=None if target is None else table.names[target],
            likely_targets=[]
            if classes or not plain
            else [table.names[at] for at in likely_targets(table)],
            classes=classes,
            column_count=table.width,
            columns=columns,
            dropped=choice.dropped if choice else [],
            preview=_preview(table, shown),
            warnings=warnings,
        )


def _with_labels(
    request: DatasetRequest | AppendRequest, target: str, place: int | None
) -> GivenRows:
    """The rows with their labels as one more column, at `place` or last."""
    rows: list[Any] = request.rows or []
    columns, labels = request.columns, request.labels
    if labels is not None:
        if len(labels) != len(rows):
            detail = f"There are {count(len(rows), 'row')} and {count(len(labels), 'label')}."
            raise InputError(detail, code="wrong_length")
        if any(isinstance(row, dict) and target in row for row in rows) or target in (
            columns or ()
        ):
            raise InputError("Send labels or a target column, not both.")

        def with_label(row: Any, label: Any) -> Any:
            if isinstance(row, dict):
                return row | {target: label}
            cells = row if isinstance(row, list) else [row]
            return [*cells[:place], label, *cells[len(cells[:place]) :]]

        rows = list(map(with_label, rows, labels))
        columns = columns and with_label(columns, target)
    return GivenRows.model_validate({"rows": rows, "columns": columns})


def _column(
    table: Table,
    position: int,
    chosen: ColumnType | None,
    earlier: ColumnType | None,
    options: TableOptions,
    warnings: list[str],
) -> ColumnSummary:
    """A cell that does not fit is a warning in a new data set, and is refused in an append."""
    name = table.names[position]
    kind = earlier if chosen and earlier in ("number", "date") else chosen or "category"
    assert kind is not None
    if kind in ("number", "date"):
        try:
            if kind == "date":
                values = read_dates(table, position, options.date_order)[0]
            else:
                values = dense(table.numbers([position]))[:, 0]
            present = values[~np.isnan(values)]
            missing = table.size - len(present)
            return ColumnSummary(
                name=name, type=kind, missing=missing, distinct=len(np.unique(present))
            )
        except InputError as error:
            if earlier == kind:
                raise
            warnings.append(error.detail)
    codes, levels = table.levels(position)
    blank = np.array([*(value_text(value) in MISSING_CATEGORIES for value in levels), True])
    kind = "text" if kind == "text" else "category"
    return ColumnSummary(name=name, type=kind, missing=blank[codes].sum(), distinct=(~blank).sum())


def _first_row(table: Table, shown: range) -> list[Any]:
    return [table.first_cells(position, 1)[0] for position in shown]


def _preview(table: Table, shown: range) -> list[list[Any]]:
    def short(cell: Any) -> Any:
        return shorten(str(cell)) if isinstance(cell, str | list | dict) else cell

    columns = [table.first_cells(position, _SHOWN_ROWS) for position in shown]
    return [[short(cell) for cell in row] for row in zip(*columns, strict=True)]
