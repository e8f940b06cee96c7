"""The domain's exceptions. Each carries one sentence for the user and a stable code."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

MAX_FINDINGS = 20
_MAX_QUOTED_CHARACTERS = 60
_MAX_LISTED = 10


class BunruiError(Exception):
    code = "internal_error"

    def __init__(
        self, detail: str, *, code: str | None = None, findings: Sequence[dict[str, str]] = ()
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.findings = list(findings[:MAX_FINDINGS])


class InputError(BunruiError, ValueError):
    """The caller's data or parameters cannot be used. A ValueError, as scikit-learn expects."""

    code = "invalid_input"


class NotFoundError(BunruiError):
    code = "not_found"


class ConflictError(BunruiError):
    code = "conflict"


class StorageError(BunruiError):
    code = "storage_failed"


class UnavailableError(StorageError):
    """A database, an object store or a cluster is away. Trying again later may work."""

    code = "unavailable"


class WriteError(StorageError):
    """A disk refused a write, most often because it is full. Nothing was changed."""

    code = "write_failed"


class BusyError(BunruiError):
    code = "queue_full"


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs Bunrui's {extra} extra; in its checkout, pip install '.[{extra}]'.",
            code="not_installed",
        ) from error


@contextmanager
def writing_in(place: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        detail = f"The {place} cannot be written: {error.strerror}."
        raise WriteError(detail) from error


def shorten(text: str) -> str:
    return text if len(text) <= _MAX_QUOTED_CHARACTERS else text[:_MAX_QUOTED_CHARACTERS] + "…"


def quote(value: object) -> str:
    """A user's value as it appears in a message: on one line and never long."""
    if isinstance(value, bool):
        return str(value).lower()
    return repr(shorten(value)) if isinstance(value, str) else shorten(str(value))


def quote_all(values: Iterable[object]) -> str:
    first = list(islice(values, _MAX_LISTED + 1))
    listed = ", ".join(quote(value) for value in first[:_MAX_LISTED])
    return listed + " and more" if len(first) > _MAX_LISTED else listed


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def not_in_onnx(what: str) -> InputError:
    return InputError(f"ONNX export cannot express {what}; export a bundle.", code="unsupported")
