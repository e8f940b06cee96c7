"""Finds a model or a version within a transaction."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, true

from bunrui.registry.artifacts import Artifact
from bunrui.registry.routes import ModelRoutes, Trial, no_model
from bunrui.registry.tables import aliases, models, trials, versions
from bunrui.schemas.prediction import VersionRef

VERSIONS = select(versions, models.c.name).join_from(versions, models)


def routes_of(
    connection: Connection, which: ColumnElement[bool] | None = None
) -> dict[str, ModelRoutes]:
    routes: dict[str, ModelRoutes] = {}
    numbered = select(models.c.name, versions.c.number).join_from(versions, models)
    numbered = numbered.where(true() if which is None else which)
    stored = numbered.add_columns(
        models.c.id, versions.c.artifact, versions.c.sha256, versions.c.standing
    ).order_by(versions.c.number)
    for name, number, model_id, key, digest, standing in connection.execute(stored):
        model = routes.setdefault(name, ModelRoutes(name, model_id))
        model.artifacts[number] = Artifact(key, digest)
        if standing == "eligible":
            model.eligible.append(number)
    named = numbered.add_columns(aliases.c.name).join(
        aliases, aliases.c.version_id == versions.c.id
    )
    for name, number, alias in connection.execute(named.order_by(aliases.c.name)):
        routes[name].aliases[alias] = number
    tried = numbered.add_columns(trials.c.alias, trials.c.id, trials.c.share)
    for name, number, alias, trial_id, share in connection.execute(
        tried.join(trials, trials.c.version_id == versions.c.id)
    ):
        routes[name].trials[alias] = Trial(trial_id, number, share)
    return routes


def find_model(connection: Connection, name: str) -> tuple[Row[Any], ModelRoutes]:
    row = connection.execute(select(models).where(models.c.name == name)).first()
    if row is None:
        raise no_model(name)
    return row, routes_of(connection, models.c.id == row.id)[name]


def find_version(connection: Connection, routes: ModelRoutes, version: VersionRef) -> Row[Any]:
    query = VERSIONS.where(
        models.c.name == routes.name, versions.c.number == routes.resolve(version)
    )
    return connection.execute(query).one()
