"""The console's files, and the one thing that it must learn before it has a key."""

from pathlib import Path

from fastapi import APIRouter, Request, Response

from bunrui.api.security import identify
from bunrui.errors import NotFoundError, quote
from bunrui.schemas.access import AccessInfo
from bunrui.services.access import Access

_FILES = Path(__file__).parents[1] / "console"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def console_routes(access: Access) -> APIRouter:
    router = APIRouter(tags=["Health"])
    files = {
        p.relative_to(_FILES).as_posix(): p for p in _FILES.rglob("*") if p.suffix in _MEDIA_TYPES
    }

    @router.get("/console/{name:path}", include_in_schema=False)
    def file(name: str) -> Response:
        if name not in files:
            raise NotFoundError(f"The console has no file {quote(name)}.")
        return Response(files[name].read_bytes(), 200, _HEADERS, _MEDIA_TYPES[files[name].suffix])

    @router.get("/", include_in_schema=False)
    def page(request: Request) -> Response:
        html = files["index.html"].read_text()
        # Relative links would miss from /prefix, which a proxy may pass on just like /prefix/.
        if root := request.scope.get("root_path"):
            html = html.replace('="console/', f'="{root}/console/')
        return Response(html, 200, _HEADERS, _MEDIA_TYPES[".html"])

    @router.get("/access")
    async def who_am_i(request: Request) -> AccessInfo:
        """Whether the server needs a key, and the scope of the one sent."""
        caller = await identify(access, request)
        return AccessInfo(needs_key=not access.is_open, scope=caller.scope if caller else None)

    return router
