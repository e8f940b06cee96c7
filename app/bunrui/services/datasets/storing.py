"""Stores data sets."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bunrui.data.sources import (
    digest,
    new_table,
    require_one_source,
)
from bunrui.errors import InputError, count
from bunrui.registry.datasets import DatasetStore
from bunrui.registry.files import Draft
from bunrui.schemas.datasets import (
    AppendRequest,
    DatasetInfo,
    DatasetPart,
    DatasetRequest,
    DatasetSummary,
    Manifest,
)
from bunrui.schemas.rows import ReadOptions
from bunrui.schemas.training import GivenRows, TableOptions
from bunrui.services.datasets.reading import manifest_digest, stored_table
from bunrui.services.datasets.summary import summarise

_TABLE_OPTIONS = {*TableOptions.model_fields} - {*ReadOptions.model_fields, "labels"} | {
    "date_order"
}


class Datasets:
    def __init__(self, store: DatasetStore) -> None:
        self.store = store

    def create(self, request: DatasetRequest, upload: Draft | None) -> DatasetInfo:
        options = _options(request)
        with self._new_part(request, upload, "label", None) as part:
            manifest = Manifest(options=options, parts=[part])
            return self.store.add(request.name, manifest, self._summary(manifest))

    def preview(self, request: DatasetRequest, upload: bytes | None) -> DatasetSummary:
        """What `create` would say, with nothing stored."""
        options, rows = _options(request), _rows(request, upload is not None, "label", None)
        given = {} if upload is not None else dict(GivenRows.model_validate_json(rows))
        table = new_table(request.model_copy(update=given), upload)
        return summarise(table, TableOptions(**options), digest(upload or rows))

    def append(self, dataset_id: str, request: AppendRequest, upload: Draft | None) -> DatasetInfo:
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
        upload: Draft | None,
        target: str,
        place: int | None,
    ) -> Iterator[DatasetPart]:
        rows = _rows(request, upload is not None, target, place)
        key, options = (
            uuid.uuid4().hex,
            request.model_dump(include={*ReadOptions.model_fields}, exclude_unset=True),
        )
        sha256 = upload.sha256().hex() if upload else digest(rows)
        if upload is None:
            self.store.files.write(key, rows)
        else:
            upload.keep(key)
        try:
            yield DatasetPart(key=key, sha256=sha256, is_file=upload is not None, options=options)
        except InputError:
            self.store.files.delete(key)
            raise

    def _summary(self, manifest: Manifest, before: DatasetSummary | None = None) -> DatasetSummary:
        table, options = stored_table(self.store.files, manifest), TableOptions(**manifest.options)
        return summarise(table, options, manifest_digest(manifest), before)


def _options(request: DatasetRequest) -> dict[str, Any]:
    options = request.model_dump(include=_TABLE_OPTIONS, exclude_unset=True)
    if request.labels is not None:
        if request.target is not None:
            raise InputError("Send labels or target, not both.")
        named = request.columns is not None or isinstance((request.rows or [0])[0], dict)
        options["target"] = "label" if named else -1
    return options


def _rows(
    request: DatasetRequest | AppendRequest, has_file: bool, target: str, place: int | None
) -> bytes:
    """As they are stored. Empty if a file comes in their place."""
    require_one_source(request, has_file)
    if has_file and request.labels is not None:
        raise InputError("A data set's file must hold its own labels.")
    return b"" if has_file else _with_labels(request, target, place).model_dump_json().encode()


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
