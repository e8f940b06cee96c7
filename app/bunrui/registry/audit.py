"""The trail of changes. Each entry commits with the change that it records."""

import time
from typing import Any

from sqlalchemy import Connection, insert, select

from bunrui import calls
from bunrui.registry.database import Database
from bunrui.registry.paging import page_of
from bunrui.registry.tables import audit
from bunrui.schemas.access import AuditEntry
from bunrui.schemas.models import Page


def record(connection: Connection, action: str, subject: str, **details: Any) -> None:
    request_id = calls.request_id.get()
    connection.execute(
        insert(audit).values(
            at=time.time(),
            actor=calls.actor.get(),
            action=action,
            subject=subject,
            details=details,
            request_id=request_id and request_id.decode(),
        )
    )


def entries(
    database: Database, subject: str | None, limit: int, cursor: int | None
) -> Page[AuditEntry]:
    query = select(audit) if subject is None else select(audit).filter_by(subject=subject)
    with database.read() as connection:
        rows, after = page_of(connection, query, audit.c.number, limit, cursor)
    return Page(items=[AuditEntry(**row._asdict()) for row in rows], next=after)
