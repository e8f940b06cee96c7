"""Data sets: a row for each, and a row and a file for each of its parts."""

import json
import time
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, update

from bunrui.errors import NotFoundError, quote
from bunrui.registry import audit
from bunrui.registry.database import Database
from bunrui.registry.files import FileStore
from bunrui.registry.paging import page_of
from bunrui.registry.tables import dataset_parts, datasets
from bunrui.schemas.datasets import DatasetInfo, DatasetPart, DatasetSummary, Manifest
from bunrui.schemas.models import Page

_SHOWN = [column for column in datasets.c if column is not datasets.c.tally]


class Described(NamedTuple):
    summary: DatasetSummary
    tally: str | None
    """What an append needs to know of the earlier rows. Earlier releases kept none."""


class Standing(NamedTuple):
    """A data set at one moment, as an append finds it."""

    described: Described
    options: dict[str, Any]
    digests: Sequence[str]


class DatasetStore:
    def __init__(self, database: Database, files: FileStore) -> None:
        self.database, self.files = database, files

    def add(self, name: str | None, manifest: Manifest, described: Described) -> DatasetInfo:
        dataset_id, (part,) = uuid.uuid4().hex, manifest.parts
        row = {"id": dataset_id, "name": name, "options": json.dumps(manifest.options)}
        with self.database.write() as connection:
            connection.execute(
                insert(datasets).values(**row, **_state(described), created_at=time.time())
            )
            _add_part(connection, dataset_id, 0, part)
            audit.record(connection, "dataset.create", dataset_id, rows=described.summary.rows)
            return _info(_row(connection, dataset_id))

    def extend(
        self, dataset_id: str, position: int, part: DatasetPart, described: Described
    ) -> DatasetInfo | None:
        """Records one more part. None if another has taken its `position`."""
        last = select(func.max(dataset_parts.c.position)).filter_by(dataset_id=dataset_id)
        with self.database.write() as connection:
            if connection.scalar(last) != position - 1:
                return None
            _add_part(connection, dataset_id, position, part)
            connection.execute(update(datasets).filter_by(id=dataset_id).values(_state(described)))
            audit.record(connection, "dataset.append", dataset_id, rows=described.summary.rows)
            return _info(_row(connection, dataset_id))

    def get(self, dataset_id: str) -> DatasetInfo:
        with self.database.read() as connection:
            return _info(_row(connection, dataset_id))

    def standing(self, dataset_id: str) -> Standing:
        with self.database.read() as connection:
            row = _row(connection, dataset_id)
            tally = connection.scalar(select(datasets.c.tally).filter_by(id=dataset_id))
            digests = connection.scalars(_of_parts(dataset_id, "sha256")).all()
        summary = DatasetSummary.model_validate_json(row.summary)
        return Standing(Described(summary, tally), json.loads(row.options), digests)

    def manifest(self, dataset_id: str) -> Manifest:
        with self.database.read() as connection:
            options = json.loads(_row(connection, dataset_id).options)
            rows = connection.execute(_of_parts(dataset_id, *DatasetPart.model_fields)).all()
        parts = [DatasetPart(**row._asdict()) for row in rows]
        return Manifest(id=dataset_id, options=options, parts=parts)

    def list(self, limit: int, cursor: int | None) -> Page[DatasetInfo]:
        with self.database.read() as connection:
            rows, after = page_of(connection, select(*_SHOWN), datasets.c.number, limit, cursor)
        return Page(items=[_info(row) for row in rows], next=after)

    def delete(self, dataset_id: str) -> None:
        with self.database.write(deletes=True) as connection:
            _row(connection, dataset_id)
            keys = connection.scalars(_of_parts(dataset_id, "key")).all()
            connection.execute(delete(datasets).filter_by(id=dataset_id))
            audit.record(connection, "dataset.delete", dataset_id)
        for key in keys:
            self.files.delete(key)


def _state(described: Described) -> dict[str, str | None]:
    return {"summary": described.summary.model_dump_json(), "tally": described.tally}


def _add_part(connection: Connection, dataset_id: str, position: int, part: DatasetPart) -> None:
    place = {"dataset_id": dataset_id, "position": position}
    connection.execute(insert(dataset_parts).values(place | part.model_dump(mode="json")))


def _of_parts(dataset_id: str, *columns: str) -> Any:
    query = select(*(dataset_parts.c[name] for name in columns))
    return query.filter_by(dataset_id=dataset_id).order_by(dataset_parts.c.position)


def _row(connection: Connection, dataset_id: str) -> Row[Any]:
    row = connection.execute(select(*_SHOWN).filter_by(id=dataset_id)).first()
    if row is None:
        raise NotFoundError(f"There is no data set {quote(dataset_id)}.", code="dataset_not_found")
    return row


def _info(row: Row[Any]) -> DatasetInfo:
    summary = DatasetSummary.model_validate_json(row.summary)
    return DatasetInfo(id=row.id, name=row.name, created_at=row.created_at, **vars(summary))
