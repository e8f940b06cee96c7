"""Models and their versions."""

import time
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, Row, delete, insert, select, update

from bunrui.errors import ConflictError, quote, quote_all
from bunrui.registry import audit
from bunrui.registry.artifacts import Artifact
from bunrui.registry.lookups import VERSIONS, find_model, find_version, routes_of
from bunrui.registry.moves import record_move
from bunrui.registry.paging import page_of
from bunrui.registry.release_state import require_revision
from bunrui.registry.routes import PRODUCTION, ModelRoutes
from bunrui.registry.storage import Storage
from bunrui.registry.tables import aliases, models, version_counters, versions
from bunrui.schemas.models import ModelInfo, Page, VersionInfo
from bunrui.schemas.prediction import VersionRef
from bunrui.schemas.releases import Removal


class Registry:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.database = storage, storage.database

    def list_models(self, limit: int, cursor: int | None) -> Page[ModelInfo]:
        with self.database.read() as connection:
            rows, after = page_of(connection, select(models), models.c.id, limit, cursor)
            routes = routes_of(connection, models.c.id.in_([row.id for row in rows]))
        return Page(items=[_model_info(row, routes[row.name]) for row in rows], next=after)

    def get_model(self, name: str) -> ModelInfo:
        with self.database.read() as connection:
            return _model_info(*find_model(connection, name))

    def list_versions(self, name: str, limit: int, cursor: int | None) -> Page[VersionInfo]:
        with self.database.read() as connection:
            model, _ = find_model(connection, name)
            query = VERSIONS.where(versions.c.model_id == model.id)
            rows, after = page_of(connection, query, versions.c.number, limit, cursor)
            return Page(items=[_version_info(connection, row) for row in rows], next=after)

    def get_version(self, name: str, version: VersionRef) -> VersionInfo:
        with self.database.read() as connection:
            routes = find_model(connection, name)[1]
            return _version_info(connection, find_version(connection, routes, version))

    def delete_model(self, name: str, force: bool, revision: str | None = None) -> None:
        with self.storage.change(deletes=True) as connection:
            model, routes = find_model(connection, name)
            require_revision(connection, routes, revision)
            if routes.aliases and not force:
                raise ConflictError(
                    f"Model {quote(name)} has the aliases {quote_all(routes.aliases)}; "
                    "remove them, or add force=true.",
                    code="has_aliases",
                )
            connection.execute(delete(models).where(models.c.id == model.id))
            audit.record(connection, "model.delete", name, versions=len(routes.artifacts))
        for artifact in routes.artifacts.values():
            self.storage.files.artifacts.delete(artifact.key)

    def delete_version(
        self, name: str, version: VersionRef, force: bool, revision: str | None = None
    ) -> Removal | None:
        """None unless it was serving, and the model remains."""
        removal = None
        with self.storage.change(deletes=True) as connection:
            routes = find_model(connection, name)[1]
            require_revision(connection, routes, revision)
            row = find_version(connection, routes, version)
            held = [alias for alias, number in routes.aliases.items() if number == row.number]
            held += [alias for alias, trial in routes.trials.items() if trial.version == row.number]
            if held:
                raise ConflictError(
                    f"Version {row.number} has the aliases {quote_all(held)}; "
                    "move or remove them first.",
                    code="has_aliases",
                )
            if row.number == routes.serving and len(routes.artifacts) > 1:
                warnings = record_move(
                    connection, routes, PRODUCTION, "delete_version", routes.heir, force
                )
                removal = Removal(serving_version=routes.heir, warnings=warnings)
            connection.execute(delete(versions).where(versions.c.id == row.id))
            audit.record(connection, "version.delete", name, version=row.number)
            if len(routes.artifacts) == 1:
                connection.execute(delete(models).where(models.c.id == row.model_id))
        self.storage.files.artifacts.delete(row.artifact)
        return removal


def add_version(
    connection: Connection, name: str, report: str, artifact: Artifact, **origin: str
) -> tuple[int, int]:
    """Returns the new row's id and the version's number. `connection` is a `Storage.change`.

    The version is held until `arrivals.admit` has decided on it.
    """
    now, counter = time.time(), version_counters.c
    number = connection.scalar(
        update(version_counters)
        .where(counter.name == name)
        .values(last=counter.last + 1)
        .returning(counter.last)
    )
    if number is None:
        connection.execute(insert(version_counters).values(name=name, last=(number := 1)))
    model_id = connection.scalar(select(models.c.id).where(models.c.name == name))
    if model_id is None:
        new_model = insert(models).values(name=name, created_at=now)
        model_id = connection.scalar(new_model.returning(models.c.id))
    new_version = insert(versions).values(
        model_id=model_id,
        number=number,
        artifact=artifact.key,
        sha256=artifact.sha256,
        report=report,
        created_at=now,
    )
    audit.record(connection, "version.create", name, version=number, **origin)
    return connection.execute(new_version.returning(versions.c.id)).scalar_one(), number


def version_by_id(connection: Connection, version_id: int) -> VersionInfo:
    row = connection.execute(VERSIONS.where(versions.c.id == version_id)).one()
    return _version_info(connection, row)


def _model_info(row: Row[Any], routes: ModelRoutes) -> ModelInfo:
    return ModelInfo(
        name=row.name,
        aliases=routes.aliases,
        serving_version=routes.serving,
        latest_version=max(routes.artifacts),
        version_count=len(routes.artifacts),
        created_at=row.created_at,
    )


def _version_info(connection: Connection, row: Row[Any]) -> VersionInfo:
    held = select(aliases.c.name).where(aliases.c.version_id == row.id).order_by(aliases.c.name)
    return VersionInfo(
        name=row.name,
        version=row.number,
        aliases=list(connection.scalars(held)),
        created_at=row.created_at,
        **from_json(row.report),
    )
