"""API keys. Each is 256 random bits, so a plain SHA-256 is enough to store."""

import hashlib
import secrets
import time
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from bunrui.errors import ConflictError, NotFoundError, quote
from bunrui.registry import audit
from bunrui.registry.storage import Storage
from bunrui.registry.tables import api_keys
from bunrui.schemas.access import KeyInfo, Scope

_IN_USE = api_keys.c.revoked_at.is_(None)


class Caller(NamedTuple):
    name: str
    scope: Scope


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def callers(connection: Connection) -> dict[str, Caller | None]:
    """By their keys' digests. A revoked key has None."""
    return {
        row.sha256: None if row.revoked_at else Caller(f"key:{row.name}", row.scope)
        for row in connection.execute(select(api_keys))
    }


class Keys:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage

    def create(self, name: str, scope: Scope) -> str:
        key = "bunrui_" + secrets.token_urlsafe(32)
        with self.storage.change() as connection:
            if connection.scalar(select(api_keys.c.name).filter_by(name=name).where(_IN_USE)):
                raise ConflictError(f"There is already a key named {quote(name)}.")
            connection.execute(
                insert(api_keys).values(
                    sha256=key_digest(key.encode()),
                    name=name,
                    scope=scope,
                    starts_with=key[:11],
                    created_at=time.time(),
                )
            )
            audit.record(connection, "key.create", name, scope=scope)
        return key

    def revoke(self, name: str) -> None:
        with self.storage.change(deletes=True) as connection:
            named = update(api_keys).filter_by(name=name).where(_IN_USE)
            if not connection.execute(named.values(revoked_at=time.time())).rowcount:
                raise NotFoundError(f"There is no key in use named {quote(name)}.")
            audit.record(connection, "key.revoke", name)

    def list(self) -> list[KeyInfo]:
        with self.storage.database.read() as connection:
            rows = connection.execute(select(api_keys).order_by(api_keys.c.created_at.desc()))
            return [KeyInfo(**row._asdict()) for row in rows]
