"""Newest-first pages whose cursors stay right while rows come and go."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Connection, Row, Select, literal


def page_of(
    connection: Connection, query: Select[Any], order: Column[int], limit: int, cursor: int | None
) -> tuple[Sequence[Row[Any]], str | None]:
    if cursor is not None:
        query = query.where(order < literal(cursor, BigInteger))
    rows = connection.execute(query.order_by(order.desc()).limit(limit + 1)).all()
    return rows[:limit], str(rows[limit - 1]._mapping[order]) if len(rows) > limit else None
