"""The registry in PostgreSQL, which several hosts can share."""

import logging
from typing import Any

from sqlalchemy import Connection, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from bunrui.errors import InputError, StorageError, UnavailableError, needs_extra
from bunrui.registry.database import Database
from bunrui.registry.tables import metadata

_WRITE_LOCK = int.from_bytes(b"bunrui")
# A host that vanishes must be noticed in seconds, and not after TCP's own quarter of an hour.
_IMPATIENT = {
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
}
_log = logging.getLogger("bunrui")


class Postgres(Database):
    is_shared = True

    def __init__(self, address: str) -> None:
        try:
            url = make_url(address).set(drivername="postgresql+psycopg")
        except (ArgumentError, ValueError):  # their messages could quote the password
            raise InputError("BUNRUI_DATABASE_URL is not a valid URL.") from None
        with needs_extra("postgres", "BUNRUI_DATABASE_URL"):
            engine = create_engine(
                url.update_query_dict(_IMPATIENT | dict(url.query)),
                pool_pre_ping=True,
                pool_size=4,
                max_overflow=6,
                pool_timeout=300,
                hide_parameters=True,
            )
        event.listen(engine, "before_cursor_execute", _without_nul, retval=True)
        super().__init__(
            engine,
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            # The timeout frees the lock from a replica that froze while holding it.
            "SELECT set_config('idle_in_transaction_session_timeout', '30s', true), "
            f"pg_advisory_xact_lock({_WRITE_LOCK})",
        )
        self._last_failure = ""

    def _failure(self, error: DBAPIError) -> StorageError:
        cause = str(error.orig).partition("\n")[0]
        if not (
            isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated
        ):
            return StorageError(f"The registry cannot be used: {cause}.")
        if cause != self._last_failure:  # it names hosts and users, so only the log gets it
            self._last_failure = cause
            _log.warning("PostgreSQL: %s", cause)
        return UnavailableError("The registry's database is not available; the log has why.")

    def now(self, connection: Connection) -> float:
        return float(connection.scalar(text("SELECT extract(epoch FROM clock_timestamp())")))

    def after_copying_rows(self, connection: Connection) -> None:
        for table in metadata.tables.values():
            if (column := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, column.name)
                last = func.greatest(func.max(column), func.nextval(sequence))
                connection.execute(select(func.setval(sequence, last)))


def _without_nul(*arguments: Any) -> tuple[str, Any]:
    """PostgreSQL refuses NUL even in a name to look up. No stored name has it, or a slash."""
    statement, parameters = arguments[2:4]
    if isinstance(parameters, dict):
        parameters = {
            name: value.replace("\0", "/") if isinstance(value, str) else value
            for name, value in parameters.items()
        }
    return statement, parameters
