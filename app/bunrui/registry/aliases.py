"""Moves aliases, remembers the moves, and refuses those that would break callers."""

import uuid
from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from bunrui.registry import audit
from bunrui.registry.compatibility import check_replacement
from bunrui.registry.lookups import find_model, find_version
from bunrui.registry.moves import last_move, overtake_jobs, record_move, set_standing
from bunrui.registry.paging import page_of
from bunrui.registry.release_state import release_state, require_revision
from bunrui.registry.routes import PRODUCTION, ModelRoutes, no_alias
from bunrui.registry.storage import Storage
from bunrui.registry.tables import alias_moves, aliases, trials
from bunrui.schemas.models import Page
from bunrui.schemas.releases import (
    Agreement,
    AliasInfo,
    AliasMove,
    AliasRequest,
    Canary,
    Move,
    ReleaseState,
    Removal,
    Shadow,
)


class Tally(NamedTuple):
    rows: int = 0
    agreed: int = 0
    failed: int = 0


class Aliases:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def get(self, name: str, alias: str) -> AliasInfo:
        with self.storage.database.read() as connection:
            return _info(connection, name, alias, [])

    def state(self, name: str) -> ReleaseState:
        with self.storage.database.read() as connection:
            return release_state(connection, find_model(connection, name)[1])

    def history(self, name: str, alias: str, limit: int, cursor: int | None) -> Page[AliasMove]:
        with self.storage.database.read() as connection:
            model, routes = find_model(connection, name)
            moves = select(alias_moves).filter_by(model_id=model.id, alias=alias)
            rows, after = page_of(connection, moves, alias_moves.c.number, limit, cursor)
        if not rows and cursor is None and alias not in (PRODUCTION, *routes.aliases):
            raise no_alias(name, alias)
        return Page(items=[AliasMove(**row._asdict()) for row in rows], next=after)

    def set(
        self, name: str, alias: str, request: AliasRequest, revision: str | None = None
    ) -> AliasInfo:
        with self.storage.change() as connection:
            require_revision(connection, find_model(connection, name)[1], revision)
            warnings = move(connection, name, alias, request, "set")
            return _info(connection, name, alias, warnings)

    def previous(self, name: str, alias: str, revision: str | None = None) -> int:
        with self.storage.database.read() as connection:
            routes = find_model(connection, name)[1]
            require_revision(connection, routes, revision)
            return last_move(connection, routes, alias).previous

    def roll_back(
        self, name: str, alias: str, force: bool, revision: str | None = None
    ) -> AliasInfo:
        """Undoes the last move that still stands, so that each call goes further back."""
        with self.storage.change() as connection:
            routes = find_model(connection, name)[1]
            require_revision(connection, routes, revision)
            last = last_move(connection, routes, alias)
            request = AliasRequest(version=last.previous, force=force)
            warnings = move(connection, name, alias, request, "rollback")
            undone = update(alias_moves).filter_by(number=last.number).values(undone=True)
            connection.execute(undone)
            return _info(connection, name, alias, warnings)

    def delete(
        self, name: str, alias: str, force: bool, revision: str | None = None
    ) -> Removal | None:
        """None if callers notice no more than that the alias is gone."""
        with self.storage.change(deletes=True) as connection:
            routes = find_model(connection, name)[1]
            require_revision(connection, routes, revision)
            previous = _current(routes, alias)
            _clear(connection, routes, alias)
            if alias == PRODUCTION:
                set_standing(connection, routes, previous, "eligible")
                overtake_jobs(connection, name, "the removal of the production alias")
            after = find_model(connection, name)[1]
            warnings = record_move(
                connection, routes, alias, "delete", after.answering(alias), force
            )
            warnings += _ended_trial(routes, alias, None)
            audit.record(connection, "alias.delete", name, alias=alias, previous=previous)
        if after.serving == routes.serving and not warnings:
            return None
        return Removal(serving_version=after.serving, warnings=warnings)

    def count_agreement(self, by_trial: Mapping[str, Tally]) -> None:
        with self.storage.database.write() as connection:
            for trial_id, tally in by_trial.items():
                sums = {name: trials.c[name] + more for name, more in tally._asdict().items()}
                connection.execute(update(trials).filter_by(id=trial_id).values(sums))


def move(
    connection: Connection, name: str, alias: str, request: AliasRequest, how: Move
) -> list[str]:
    """Returns the warnings. A refusal has written nothing."""
    routes = find_model(connection, name)[1]
    target = find_version(connection, routes, request.version)
    tried = find_version(connection, routes, request.trial.version) if request.trial else None
    warnings = [] if tried is None else check_replacement(target, tried, request.force)
    if routes.aliases.get(alias) != target.number:
        warnings += record_move(connection, routes, alias, how, target.number, request.force)
    _clear(connection, routes, alias)
    connection.execute(
        insert(aliases).values(model_id=routes.model_id, name=alias, version_id=target.id)
    )
    if tried is not None:
        connection.execute(
            insert(trials).values(
                id=uuid.uuid4().hex,
                model_id=routes.model_id,
                alias=alias,
                version_id=tried.id,
                share=request.canary.share if request.canary else 0.0,
                **Tally()._asdict(),
            )
        )
    if alias == PRODUCTION and how != "promote":
        what = "a rollback" if how == "rollback" else "a move of the production alias"
        overtake_jobs(connection, name, f"{what} to version {target.number}")
    previous, asked = routes.answering(alias), request.model_dump(exclude_defaults=True)
    audit.record(connection, f"alias.{how}", name, alias=alias, previous=previous, **asked)
    return warnings + _ended_trial(routes, alias, request.trial)


def _clear(connection: Connection, routes: ModelRoutes, alias: str) -> None:
    connection.execute(delete(trials).filter_by(model_id=routes.model_id, alias=alias))
    connection.execute(delete(aliases).filter_by(model_id=routes.model_id, name=alias))


def _ended_trial(routes: ModelRoutes, alias: str, following: Shadow | None) -> list[str]:
    trial = routes.trials.get(alias)
    if trial is None or (following and following.version == trial.version):
        return []
    return [f"This ended the {'canary' if trial.share else 'shadow'} of version {trial.version}."]


def _current(routes: ModelRoutes, alias: str) -> int:
    if alias not in routes.aliases:
        raise no_alias(routes.name, alias)
    return routes.aliases[alias]


def _info(connection: Connection, name: str, alias: str, warnings: list[str]) -> AliasInfo:
    routes = find_model(connection, name)[1]
    info = AliasInfo(name=name, alias=alias, version=_current(routes, alias), warnings=warnings)
    if trial := routes.trials.get(alias):
        row = connection.execute(select(trials).filter_by(id=trial.id)).one()
        rate = row.agreed / row.rows if row.rows else None
        info.agreement = Agreement(rows=row.rows, agreed=row.agreed, failed=row.failed, rate=rate)
        if trial.share:
            info.canary = Canary(version=trial.version, share=trial.share)
        else:
            info.shadow = Shadow(version=trial.version)
    return info
