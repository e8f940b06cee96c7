"""Who asked for the work in hand, for the logs and the audit trail."""

from contextvars import ContextVar

request_id: ContextVar[bytes | None] = ContextVar("request_id", default=None)
actor: ContextVar[str] = ContextVar("actor", default="local")
