"""Many rows in one statement, as JSON.

SQLite's driver lets go of the interpreter at every row, and on a busy server then waits to get it
back. Row by row, a second's predictions would take longer than a second to write.
"""

from collections.abc import Sequence
from typing import Any

import orjson
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Select,
    Table,
    Text,
    any_,
    cast,
    func,
    literal,
    select,
    text,
)


def _is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def among(connection: Connection, key: ColumnElement[str], values: Sequence[str]) -> Any:
    listed = orjson.dumps(values).decode()
    if _is_sqlite(connection):
        return key.in_(select(func.json_each(listed).table_valued("value")))
    # As an array and not a join, it goes by the index even while the statistics are stale.
    each = func.json_array_elements_text(cast(literal(listed, Text), JSON))
    return key == any_(func.array(select(each).scalar_subquery()))


def fetch(connection: Connection, query: Select[Any]) -> Sequence[Sequence[Any]]:
    """For columns of integers and text."""
    if not _is_sqlite(connection):
        return connection.execute(query).all()
    rows = func.json_group_array(func.json_array(*query.subquery().c))
    return orjson.loads(connection.execute(select(rows)).scalar_one())


def put(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    """Each row has all the table's columns, and replaces any row with its key."""
    if not rows:
        return
    if _is_sqlite(connection):
        cells = [f"json_extract(value, '$[{at}]')" for at in range(len(table.c))]
        source = "json_each(:rows)"
    else:
        types = [own.type.compile(connection.dialect).partition(" COLLATE")[0] for own in table.c]
        cells = [f"CAST(value ->> {at} AS {kind})" for at, kind in enumerate(types)]
        source = "jsonb_array_elements(CAST(:rows AS jsonb))"
    changes = [f"{own.name} = excluded.{own.name}" for own in table.c if not own.primary_key]
    statement = (
        f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) "
        f"SELECT {', '.join(cells)} FROM {source} WHERE true "
        f"ON CONFLICT ({', '.join(table.primary_key.columns.keys())}) "
        f"DO UPDATE SET {', '.join(changes)}"
    )
    connection.execute(text(statement), {"rows": orjson.dumps(rows, default=tuple).decode()})
