"""Serves the application under a proxy's prefix, whether or not the proxy strips it."""

from urllib.parse import unquote_to_bytes

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_PAGES_WITH_LINKS = frozenset({"/", "/docs", "/openapi.json"})


def under_root_path(app: ASGIApp, root: str) -> ASGIApp:
    """The layers within see paths without `root`, and write `Location` without it."""
    if not root:
        return app
    folder, raw_root = f"{root}/", root.encode()

    async def layer(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        if f"{scope['path']}/".startswith(folder):
            scope["path"] = scope["path"].removeprefix(root) or "/"
            scope["raw_path"] = _without(raw_root, scope["raw_path"]) or b"/"
        # Told of a root, the router expects it in the path, and its mounts fail without.
        if scope["path"] in _PAGES_WITH_LINKS:
            scope["root_path"] = root

        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    (name, raw_root + value if name == b"location" and value[:1] == b"/" else value)
                    for name, value in message["headers"]
                ]
            await send(message)

        await app(scope, receive, sending)

    return layer


def _without(root: bytes, raw_path: bytes) -> bytes:
    """A client may have escaped characters of the root that need no escape."""
    end = len(root)
    while end < len(raw_path) and unquote_to_bytes(raw_path[:end]) != root:
        end += 1
    return raw_path[end:]
