"""Moves aliases, remembers the moves, and refuses those that would break callers."""

import time
import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Connection, Row, delete, insert, select, update

from bunrui import calls
from bunrui.errors import ConflictError, quote, quote_all
from bunrui.registry import audit
from bunrui.registry.lookups import find_model, find_version
from bunrui.registry.paging import page_of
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
    Promotion,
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
            return _info(connection, name, alias)

    def history(self, name: str, alias: str, limit: int, cursor: int | None) -> Page[AliasMove]:
        with self.storage.database.read() as connection:
            model, routes = find_model(connection, name)
            moves = select(alias_moves).filter_by(model_id=model.id, alias=alias)
            rows, after = page_of(connection, moves, alias_moves.c.number, limit, cursor)
        if not rows and cursor is None and alias not in routes.aliases:
            raise no_alias(name, alias)
        return Page(items=[AliasMove(**row._asdict()) for row in rows], next=after)

    def set(self, name: str, alias: str, request: AliasRequest) -> AliasInfo:
        with self.storage.change() as connection:
            _move(connection, name, alias, request, "set")
            return _info(connection, name, alias)

    def previous(self, name: str, alias: str) -> int:
        with self.storage.database.read() as connection:
            return _last_move(connection, name, alias).previous

    def roll_back(self, name: str, alias: str, force: bool) -> AliasInfo:
        """Undoes the last move that still stands, so that each call goes further back."""
        with self.storage.change() as connection:
            last = _last_move(connection, name, alias)
            request = AliasRequest(version=last.previous, force=force)
            _move(connection, name, alias, request, "rollback")
            undone = update(alias_moves).filter_by(number=last.number).values(undone=True)
            connection.execute(undone)
            return _info(connection, name, alias)

    def delete(self, name: str, alias: str) -> None:
        with self.storage.change() as connection:
            model, routes = find_model(connection, name)
            previous = _current(routes, alias)
            _replace(connection, model.id, alias, "delete", None, previous)
            audit.record(connection, "alias.delete", name, alias=alias, previous=previous)

    def count_agreement(self, by_trial: Mapping[str, Tally]) -> None:
        with self.storage.database.write() as connection:
            for trial_id, tally in by_trial.items():
                sums = {name: trials.c[name] + more for name, more in tally._asdict().items()}
                connection.execute(update(trials).filter_by(id=trial_id).values(sums))


def promote(connection: Connection, name: str, version: int, verdict: Promotion) -> Promotion:
    """Carries out a training's verdict, in the transaction that adds its version."""
    current = find_model(connection, name)[1].aliases.get(PRODUCTION)
    if not verdict.promoted:
        return verdict
    try:
        _move(connection, name, PRODUCTION, AliasRequest(version=version), "promote")
    except ConflictError as refusal:
        verdict = verdict.model_copy(update={"promoted": False, "reason": refusal.detail})
    return verdict.model_copy(update={"production_version": current})


def _current(routes: ModelRoutes, alias: str) -> int:
    if alias not in routes.aliases:
        raise no_alias(routes.name, alias)
    return routes.aliases[alias]


def _last_move(connection: Connection, name: str, alias: str) -> Row[Any]:
    model, routes = find_model(connection, name)
    _current(routes, alias)
    standing = select(alias_moves).filter_by(model_id=model.id, alias=alias, undone=False)
    standing = standing.where(alias_moves.c.action != "rollback")
    last = connection.execute(standing.order_by(alias_moves.c.number.desc()).limit(1)).first()
    if last is None or last.previous is None:
        raise ConflictError(
            f"Alias {quote(alias)} has no earlier version to go back to.", code="no_history"
        )
    if last.previous not in routes.artifacts:
        raise ConflictError(
            f"Alias {quote(alias)} was on version {last.previous} before, which has been deleted; "
            "set it to another.",
            code="no_history",
        )
    return last


def _move(connection: Connection, name: str, alias: str, request: AliasRequest, how: Move) -> None:
    model, routes = find_model(connection, name)
    previous, target = routes.aliases.get(alias), find_version(connection, routes, request.version)
    tried = find_version(connection, routes, request.trial.version) if request.trial else None
    if not request.force:
        if previous is not None:
            _require_same_input(find_version(connection, routes, previous), target)
        if tried is not None:
            _require_same_input(target, tried)
    _replace(connection, model.id, alias, how, target, previous)
    if tried is not None:
        connection.execute(
            insert(trials).values(
                id=uuid.uuid4().hex,
                model_id=model.id,
                alias=alias,
                version_id=tried.id,
                share=request.canary.share if request.canary else 0.0,
                **Tally()._asdict(),
            )
        )
    asked = request.model_dump(exclude_defaults=True)
    audit.record(connection, f"alias.{how}", name, alias=alias, previous=previous, **asked)


def _replace(
    connection: Connection,
    model_id: int,
    alias: str,
    how: Move,
    target: Row[Any] | None,
    previous: int | None,
) -> None:
    connection.execute(delete(trials).filter_by(model_id=model_id, alias=alias))
    connection.execute(delete(aliases).filter_by(model_id=model_id, name=alias))
    if target is not None:
        connection.execute(
            insert(aliases).values(model_id=model_id, name=alias, version_id=target.id)
        )
    if (version := target and target.number) != previous:
        connection.execute(
            insert(alias_moves).values(
                model_id=model_id,
                alias=alias,
                action=how,
                version=version,
                previous=previous,
                undone=False,
                at=time.time(),
                actor=calls.actor.get(),
            )
        )


def _require_same_input(old: Row[Any], new: Row[Any]) -> None:
    if change := _breaking_change(orjson.loads(old.report), orjson.loads(new.report)):
        raise ConflictError(
            f"Version {new.number} would break the callers of version {old.number}: it {change}; "
            "set the alias with force=true to move it anyway.",
            code="incompatible_columns",
        )


def _breaking_change(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """Callers may send vectors, so a column that is gone or has moved breaks them too."""
    if bool(old["classes"]) != bool(new["classes"]):
        return "is a classifier" if new["classes"] else "is a projection"
    if old["input"] != new["input"]:
        return f"takes {new['input']} rows, not {old['input']} rows"
    before, after = ({c["name"]: c["type"] for c in of["columns"]} for of in (old, new))
    for change, names in [
        ("needs the new columns", [name for name in after if name not in before]),
        ("lacks the columns", [name for name in before if name not in after]),
        ("has another type for", [name for name in after if after[name] != before.get(name)]),
        ("has moved the columns", [a for a, b in zip(after, before, strict=False) if a != b]),
    ]:
        if names:
            return f"{change} {quote_all(names)}"
    return None


def _info(connection: Connection, name: str, alias: str) -> AliasInfo:
    routes = find_model(connection, name)[1]
    info = AliasInfo(name=name, alias=alias, version=_current(routes, alias))
    if trial := routes.trials.get(alias):
        row = connection.execute(select(trials).filter_by(id=trial.id)).one()
        rate = row.agreed / row.rows if row.rows else None
        info.agreement = Agreement(rows=row.rows, agreed=row.agreed, failed=row.failed, rate=rate)
        if trial.share:
            info.canary = Canary(version=trial.version, share=trial.share)
        else:
            info.shadow = Shadow(version=trial.version)
    return info
