"""Who asked for the work in hand, for the logs and the audit trail, and how long it may take."""

from contextvars import ContextVar
from math import inf

from bunrui.errors import BunruiError

request_id: ContextVar[bytes | None] = ContextVar("request_id", default=None)
actor: ContextVar[str] = ContextVar("actor", default="local")
most_seconds: ContextVar[float] = ContextVar("most_seconds", default=inf)
"""The longest that the work may be expected to take, where it is running."""
most_items: ContextVar[float] = ContextVar("most_items", default=inf)
"""The most bytes or cells that Python may take one at a time there, holding up other threads."""


class TooLongHereError(BunruiError):
    """The request is to start again in a lane for longer work. Nothing of it has been done."""


def require_time(seconds: float) -> None:
    if seconds > most_seconds.get():
        raise TooLongHereError("This needs a lane for longer work.")


def require_few(items: float) -> None:
    if items > most_items.get():
        raise TooLongHereError("This needs a lane for larger requests.")
