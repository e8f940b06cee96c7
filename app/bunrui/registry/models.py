"""Models, their versions and their aliases."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, true, update

from bunrui.errors import ConflictError, quote, quote_all
from bunrui.registry.artifacts import Artifact, ArtifactStore
from bunrui.registry.database import Database
from bunrui.registry.paging import page_of
from bunrui.registry.routes import ModelRoutes, no_alias, no_model
from bunrui.registry.signals import Signal
from bunrui.registry.tables import aliases, models, revision, version_counters, versions
from bunrui.schemas.models import AliasInfo, ModelInfo, Page, VersionInfo
from bunrui.schemas.prediction import VersionRef

_VERSIONS = select(versions, models.c.name).join(models)


class Registry:
    def __init__(self, database: Database, artifacts: ArtifactStore, changed: Signal) -> None:
        self.database, self.artifacts, self.changed = database, artifacts, changed

    @contextmanager
    def change(self) -> Iterator[Connection]:
        """A transaction that every process on this host hears of before it returns."""
        with self.database.write() as connection:
            yield connection
            connection.execute(update(revision).values(number=revision.c.number + 1))
        self.changed.bump()

    def revision(self) -> int:
        with self.database.read() as connection:
            return connection.execute(select(revision.c.number)).scalar_one()

    def routes(self) -> tuple[int, dict[str, ModelRoutes]]:
        """Everything that can be served, and the revision that this is true of."""
        with self.database.read() as connection:
            number = connection.execute(select(revision.c.number)).scalar_one()
            return number, _routes(connection, true())

    def add_version(
        self, connection: Connection, name: str, report: str, artifact: Artifact
    ) -> int:
        """Returns the new row's id. `connection` comes from `change`."""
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
        return connection.execute(new_version.returning(versions.c.id)).scalar_one()

    def list_models(self, limit: int, cursor: int | None) -> Page[ModelInfo]:
        with self.database.read() as connection:
            rows, after = page_of(connection, select(models), models.c.id, limit, cursor)
            routes = _routes(connection, models.c.id.in_([row.id for row in rows]))
        return Page(items=[_model_info(row, routes[row.name]) for row in rows], next=after)

    def get_model(self, name: str) -> ModelInfo:
        with self.database.read() as connection:
            return _model_info(*_model(connection, name))

    def list_versions(self, name: str, limit: int, cursor: int | None) -> Page[VersionInfo]:
        with self.database.read() as connection:
            model, _ = _model(connection, name)
            query = _VERSIONS.where(versions.c.model_id == model.id)
            rows, after = page_of(connection, query, versions.c.number, limit, cursor)
            return Page(items=[_version_info(connection, row) for row in rows], next=after)

    def get_version(self, name: str, version: VersionRef) -> VersionInfo:
        with self.database.read() as connection:
            return _version_info(connection, _version(connection, name, version)[0])

    def version_by_id(self, connection: Connection, version_id: int) -> VersionInfo:
        row = connection.execute(_VERSIONS.where(versions.c.id == version_id)).one()
        return _version_info(connection, row)

    def delete_model(self, name: str, force: bool) -> None:
        with self.change() as connection:
            model, routes = _model(connection, name)
            if routes.aliases and not force:
                raise ConflictError(
                    f"Model {quote(name)} has the aliases {quote_all(routes.aliases)}; "
                    "remove them, or add force=true.",
                    code="has_aliases",
                )
            connection.execute(delete(models).where(models.c.id == model.id))
        for artifact in routes.artifacts.values():
            self.artifacts.files.delete(artifact.key)

    def delete_version(self, name: str, version: VersionRef) -> None:
        with self.change() as connection:
            row, routes = _version(connection, name, version)
            if held := [alias for alias, number in routes.aliases.items() if number == row.number]:
                raise ConflictError(
                    f"Version {row.number} has the aliases {quote_all(held)}; "
                    "move or remove them first.",
                    code="has_aliases",
                )
            connection.execute(delete(versions).where(versions.c.id == row.id))
            if len(routes.artifacts) == 1:
                connection.execute(delete(models).where(models.c.id == row.model_id))
        self.artifacts.files.delete(row.artifact)

    def set_alias(self, name: str, alias: str, version: int) -> AliasInfo:
        with self.change() as connection:
            row, _ = _version(connection, name, version)
            _remove_alias(connection, row.model_id, alias)
            connection.execute(
                insert(aliases).values(model_id=row.model_id, name=alias, version_id=row.id)
            )
        return AliasInfo(name=name, alias=alias, version=version)

    def delete_alias(self, name: str, alias: str) -> None:
        with self.change() as connection:
            model, routes = _model(connection, name)
            if alias not in routes.aliases:
                raise no_alias(name, alias)
            _remove_alias(connection, model.id, alias)


def _remove_alias(connection: Connection, model_id: int, alias: str) -> None:
    connection.execute(delete(aliases).filter_by(model_id=model_id, name=alias))


def _routes(connection: Connection, which: ColumnElement[bool]) -> dict[str, ModelRoutes]:
    routes: dict[str, ModelRoutes] = {}
    stored = select(models.c.name, versions.c.number, versions.c.artifact, versions.c.sha256)
    for name, number, key, digest in connection.execute(
        stored.join_from(versions, models).where(which).order_by(versions.c.number)
    ):
        routes.setdefault(name, ModelRoutes(name)).artifacts[number] = Artifact(key, digest)
    named = select(models.c.name, aliases.c.name, versions.c.number).select_from(aliases)
    named = named.join(versions).join(models, models.c.id == aliases.c.model_id)
    for name, alias, number in connection.execute(named.where(which).order_by(aliases.c.name)):
        routes[name].aliases[alias] = number
    return routes


def _model(connection: Connection, name: str) -> tuple[Row[Any], ModelRoutes]:
    row = connection.execute(select(models).where(models.c.name == name)).first()
    if row is None:
        raise no_model(name)
    return row, _routes(connection, models.c.id == row.id)[name]


def _version(
    connection: Connection, name: str, version: VersionRef
) -> tuple[Row[Any], ModelRoutes]:
    model, routes = _model(connection, name)
    query = _VERSIONS.where(models.c.id == model.id, versions.c.number == routes.resolve(version))
    return connection.execute(query).one(), routes


def _model_info(row: Row[Any], routes: ModelRoutes) -> ModelInfo:
    return ModelInfo(
        name=row.name,
        aliases=routes.aliases,
        serving_version=routes.resolve(None),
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
        **orjson.loads(row.report),
    )
