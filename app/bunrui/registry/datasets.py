"""Data sets: a row that lists their parts, and a file for each part."""

import time
import uuid
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from bunrui.errors import NotFoundError, quote
from bunrui.registry import audit
from bunrui.registry.database import Database
from bunrui.registry.files import FileStore
from bunrui.registry.paging import page_of
from bunrui.registry.tables import datasets
from bunrui.schemas.datasets import DatasetInfo, DatasetSummary, Manifest
from bunrui.schemas.models import Page


class DatasetStore:
    def __init__(self, database: Database, files: FileStore) -> None:
        self.database, self.files = database, files

    def add(self, name: str | None, manifest: Manifest, summary: DatasetSummary) -> DatasetInfo:
        dataset_id = uuid.uuid4().hex
        row = {
            "id": dataset_id,
            "name": name,
            "created_at": time.time(),
            **_state(manifest, summary),
        }
        with self.database.write() as connection:
            connection.execute(insert(datasets).values(row))
            audit.record(connection, "dataset.create", dataset_id, rows=summary.rows)
            return _info(_row(connection, dataset_id))

    def extend(
        self, dataset_id: str, manifest: Manifest, summary: DatasetSummary
    ) -> DatasetInfo | None:
        """Records one more part. None if another was added since `manifest` was read."""
        with self.database.write() as connection:
            if _manifest(_row(connection, dataset_id)).parts != manifest.parts[:-1]:
                return None
            connection.execute(
                update(datasets).filter_by(id=dataset_id).values(_state(manifest, summary))
            )
            audit.record(connection, "dataset.append", dataset_id, rows=summary.rows)
            return _info(_row(connection, dataset_id))

    def get(self, dataset_id: str) -> DatasetInfo:
        with self.database.read() as connection:
            return _info(_row(connection, dataset_id))

    def manifest(self, dataset_id: str) -> Manifest:
        with self.database.read() as connection:
            return _manifest(_row(connection, dataset_id))

    def list(self, limit: int, cursor: int | None) -> Page[DatasetInfo]:
        with self.database.read() as connection:
            rows, after = page_of(connection, select(datasets), datasets.c.number, limit, cursor)
        return Page(items=[_info(row) for row in rows], next=after)

    def delete(self, dataset_id: str) -> None:
        with self.database.write() as connection:
            manifest = _manifest(_row(connection, dataset_id))
            connection.execute(delete(datasets).filter_by(id=dataset_id))
            audit.record(connection, "dataset.delete", dataset_id)
        for part in manifest.parts:
            self.files.delete(part.key)


def _state(manifest: Manifest, summary: DatasetSummary) -> dict[str, str]:
    return {"manifest": manifest.model_dump_json(), "summary": summary.model_dump_json()}


def _row(connection: Connection, dataset_id: str) -> Row[Any]:
    row = connection.execute(select(datasets).filter_by(id=dataset_id)).first()
    if row is None:
        raise NotFoundError(f"There is no data set {quote(dataset_id)}.", code="dataset_not_found")
    return row


def _manifest(row: Row[Any]) -> Manifest:
    return Manifest.model_validate_json(row.manifest)


def _info(row: Row[Any]) -> DatasetInfo:
    summary = DatasetSummary.model_validate_json(row.summary)
    return DatasetInfo(id=row.id, name=row.name, created_at=row.created_at, **vars(summary))
