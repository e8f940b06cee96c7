"""A command talks to a server, or to the same application run in its own process."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias, TypeVar

import typer

from bunrui.cli.options import act_as_this_user, require_registry, settings_from
from bunrui.errors import BunruiError, InputError, quote

if TYPE_CHECKING:
    from bunrui.client import AsyncClient
    from bunrui.settings import Settings

Purpose: TypeAlias = Literal["use", "add", "train"]
Result = TypeVar("Result")
Url: TypeAlias = Annotated[
    str | None,
    typer.Option(help="A server (or BUNRUI_URL), in place of the data directory."),
]
Fields: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--set", "-s", metavar="FIELD=VALUE", help="Any other field of the HTTP API."),
]
InputFile: TypeAlias = Annotated[
    Path,
    typer.Argument(
        exists=True, dir_okay=False, allow_dash=True, help="A file, or - for standard input."
    ),
]


def content_of(file: Path) -> bytes:
    return typer.get_binary_stream("stdin").read() if file == Path("-") else file.read_bytes()


def assignments(given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise InputError(f"{quote(text)} is not NAME=VALUE.")
    return dict(text.split("=", 1) for text in given or ())


def nested_values(given: list[str] | None) -> dict[str, Any]:
    """`kernel.gamma=1` goes inside `kernel`. A value is JSON, or else text."""
    values: dict[str, Any] = {}
    for path, text in sorted(assignments(given).items()):
        *parents, name = path.split(".")
        place = values
        for parent in parents:
            inner = place.get(parent, {})
            place[parent] = inner if isinstance(inner, dict) else {"type": inner}
            place = place[parent]
        try:
            place[name] = json.loads(text)
        except ValueError:
            place[name] = text
    return values


def local_settings(url: str | None, data_dir: Path | None, purpose: Purpose) -> "Settings | None":
    """None if the command is for a server."""
    if url and data_dir:
        raise InputError("Give --url or --data-dir, not both.")
    if url or (data_dir is None and os.environ.get("BUNRUI_URL")):
        return None
    settings = settings_from(data_dir=data_dir)
    if purpose == "use":
        require_registry(settings)
    act_as_this_user()
    return settings


def call(
    url: str | None,
    data_dir: Path | None,
    action: Callable[["AsyncClient"], Awaitable[Result]],
    purpose: Purpose = "use",
) -> Result:
    from bunrui.client import AsyncClient

    if (settings := local_settings(url, data_dir, purpose)) is None:
        return asyncio.run(_with(AsyncClient(url), action))

    import httpx

    from bunrui.bootstrap import local_app

    with local_app(settings, trains=purpose == "train") as app:
        client = AsyncClient("localhost", transport=httpx.ASGITransport(app), trust_env=False)
        return asyncio.run(_with(client, action))


async def _with(
    client: "AsyncClient", action: Callable[["AsyncClient"], Awaitable[Result]]
) -> Result:
    from bunrui.client import ClientError, JobFailedError, ServerError

    try:
        async with client:
            return await action(client)
    except ClientError as error:
        refused = isinstance(error, ServerError) and error.status < 500 and error.status != 429
        refused |= error.code == "no_serving_version"
        bad_input = (
            isinstance(error, JobFailedError)
            and error.job.error
            and error.job.error.cause == "input"
        )
        raise (InputError if refused or bad_input else BunruiError)(
            error.detail, code=error.code
        ) from error
