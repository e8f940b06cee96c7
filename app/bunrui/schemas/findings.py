"""Turns pydantic's reports into one sentence and a short list of findings."""

from collections.abc import Mapping, Sequence
from typing import Any

from bunrui.errors import MAX_FINDINGS, InputError, quote, shorten

# pydantic puts the names of a union's members in an error's location; users never wrote them.
_TYPE_NAMES = (
    "list[",
    "dict[",
    "tuple[",
    "function-",
    "constrained-",
    "literal[",
    "union[",
    "nullable[",
)
_SCALAR_NAMES = {"str", "int", "float", "bool", "Target"}


def invalid(errors: Sequence[Mapping[str, Any]], within: str | None = None) -> InputError:
    """The error for a failed validation of the request, or of its field `within`."""
    # Of a union's members, the one that got deepest into the input is the one that was meant.
    located = [(_path(error, within), error) for error in errors[: 50 * MAX_FINDINGS]]
    parents = {path[:length] for path, _ in located for length in range(1, len(path))}
    messages: dict[tuple[str | int, ...], list[str]] = {}
    for path, error in located:
        if path not in parents:
            messages.setdefault(path, []).append(_message(error))
    findings = [{"field": _dotted(path), "message": _either(of)} for path, of in messages.items()]
    field, message = findings[0]["field"], findings[0]["message"]
    detail = f"Invalid {field}: {message}." if field else f"Invalid request: {message}."
    code = "invalid_json" if errors[0]["type"] == "json_invalid" else "invalid_request"
    return InputError(detail, code=code, findings=findings)


def _path(error: Mapping[str, Any], within: str | None) -> tuple[str | int, ...]:
    path = [
        step
        for step in error["loc"]
        if not (isinstance(step, str) and (step in _SCALAR_NAMES or step.startswith(_TYPE_NAMES)))
    ]
    if error["type"] == "extra_forbidden":
        path = [*path[: len(error["loc"]) - 1], error["loc"][-1]][: len(error["loc"])]
    return (within, *path) if within else tuple(path)


def _dotted(path: tuple[str | int, ...]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{shorten(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def _message(error: Mapping[str, Any]) -> str:
    match error["type"]:
        case "extra_forbidden" | "unexpected_keyword_argument":
            return "there is no such field"
        case "missing":
            return "this field is required"
        case "json_invalid":
            return f"the body is not valid JSON ({error['ctx']['error']})"
        case "union_tag_invalid":
            context = error["ctx"]
            return f"{quote(context['tag'])} is not one of {context['expected_tags']}"
    message = error["msg"].removeprefix("Value error, ")
    return message[0].lower() + message[1:]


def _either(messages: list[str]) -> str:
    """One message for the members of a union that all refused the same value."""
    finite = [message for message in messages if "finite" in message]
    first, *others = dict.fromkeys(finite or messages)
    return " or ".join([first, *(other.removeprefix("input should be ") for other in others)])
