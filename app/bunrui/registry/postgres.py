"""The registry in PostgreSQL, which several hosts can share.

No setting, lock or statement outlasts its transaction: a pooler may give the next another session.
"""

import logging
import os
import re
from typing import Any

from sqlalchemy import Connection, create_engine, event, func, select, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, InterfaceError, OperationalError

from bunrui.errors import InputError, StorageError, UnavailableError, needs_extra
from bunrui.registry.database import Database
from bunrui.registry.tables import metadata

with needs_extra("postgres", "BUNRUI_DATABASE_URL"):
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.errors import ReadOnlySqlTransaction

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
        engine = create_engine(
            "postgresql+psycopg://",
            connect_args=_parameters(address) | {"prepare_threshold": None},
            # At a stricter level, a writer would see the rows as they were before it got the lock.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_size=4,
            max_overflow=6,
            pool_timeout=300,
            hide_parameters=True,
        )
        event.listen(engine, "handle_error", _leave_a_demoted_host)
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
        # After its first line, a statement's error may quote rows. A connection's lists the hosts.
        said = str(error.orig)
        cause = said.partition("\n")[0] if error.statement else " ".join(said.split())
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


def _parameters(address: str) -> dict[str, Any]:
    """As libpq reads the URL, with our defaults."""
    rest = address.partition("://")[2]
    invalid = InputError(
        "BUNRUI_DATABASE_URL is not a URL that libpq reads. Check its ports and the names of its "
        "parameters, and write @, /, % and spaces in a password as %40, %2F, %25 and %20."
    )
    try:
        given = conninfo_to_dict(f"postgresql://{rest}")
    except (ProgrammingError, UnicodeError):  # their messages could quote the password
        raise invalid from None
    # With a bare @ or / in it, pieces of the password would be taken for names, and be logged.
    if re.match(r"[^@/]*[@/][^?]*@", rest) or re.search(r"[^\d,]", str(given.get("port", ""))):
        raise invalid
    has_choice = "," in f"{given.get('host')}{given.get('hostaddr')}"
    if has_choice and "PGTARGETSESSIONATTRS" not in os.environ:
        given.setdefault("target_session_attrs", "read-write")
    return _IMPATIENT | given


def _leave_a_demoted_host(context: ExceptionContext) -> None:
    """New connections will look for the one that takes writes now."""
    if isinstance(context.original_exception, ReadOnlySqlTransaction):
        context.is_disconnect = True


def _without_nul(*arguments: Any) -> tuple[str, Any]:
    """PostgreSQL refuses NUL even in a name to look up. No stored name has it, or a slash."""
    statement, parameters = arguments[2:4]
    if isinstance(parameters, dict):
        parameters = {
            name: value.replace("\0", "/") if isinstance(value, str) else value
            for name, value in parameters.items()
        }
    return statement, parameters
