"""Stores data sets."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from bunrui.data.joined_table import joined
from bunrui.data.sources import (
    digest,
    new_table,
    require_one_source,
)
from bunrui.errors import BunruiError, InputError, UnavailableError, count
from bunrui.registry.datasets import DatasetStore, Described, Standing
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
from bunrui.services.datasets.column_tally import NeedsEveryRowError
from bunrui.services.datasets.reading import joint_digest, later_part, manifest_digest, stored_parts
from bunrui.services.datasets.summary import Earlier, summarise
from bunrui.services.datasets.tally import Tally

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
            return self.store.add(request.name, manifest, self._read_whole(manifest))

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
                standing = self.store.standing(dataset_id)
                described = self._extended(dataset_id, standing, part)
                if info := self.store.extend(dataset_id, len(standing.digests), part, described):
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
        except UnavailableError:
            raise  # the commit may have gone through
        except BunruiError:
            self.store.files.delete(key)
            raise

    def _extended(self, dataset_id: str, standing: Standing, part: DatasetPart) -> Described:
        (before, kept), position = standing.described, len(standing.digests)
        if kept is not None:
            tally = Tally.model_validate_json(kept)
            table = later_part(self.store.files, dataset_id, position, part, tally.outline)
            with suppress(NeedsEveryRowError):
                summary = tally.add(before, table, position, TableOptions(**standing.options))
                summary.sha256 = joint_digest([*standing.digests, part.sha256])
                return Described(summary, tally.model_dump_json())
            del table  # it is read again with the others
        manifest = self.store.manifest(dataset_id)
        manifest.parts[position:] = [part]
        return self._read_whole(manifest, before)

    def _read_whole(self, manifest: Manifest, before: DatasetSummary | None = None) -> Described:
        parts, options = stored_parts(self.store.files, manifest), TableOptions(**manifest.options)
        table = joined(parts)
        earlier = None if before is None else Earlier(before, joined(parts[:-1]))
        tally = Tally.begin(parts[0], table)
        summary = summarise(table, options, manifest_digest(manifest), tally, earlier)
        return Described(summary, tally.model_dump_json())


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
        if len({isinstance(row, dict) for row in rows}) > 1:
            raise InputError("Some rows are objects and others are not; send them all one way.")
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
