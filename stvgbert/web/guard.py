"""The checks that a request passes before any route sees it."""

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stvgbert.web.access import Access

UPLOAD_PATH = "/api/ground/upload"
MAX_UPLOAD_BYTES = 256 * 2**20
MAX_JSON_BYTES = 16 * 2**20
"""Enough for a label with a box on each frame of four hours."""
COOKIE = "stvgbert-token"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """ASGI middleware. It also gives each response the headers that confine a browser."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        limit, received = MAX_UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else MAX_JSON_BYTES, 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _require_size(received, limit)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        try:
            self._check(request := Request(scope))
            _require_size(int(request.headers.get("content-length", 0)), limit)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            await refusal(scope, receive, send_with_headers)
        else:
            await self.app(scope, receive_within_limit, send_with_headers)

    def _check(self, request: Request) -> None:
        headers, host = request.headers, request.headers.get("host", "")
        if not self.access.knows_host(host):
            raise HTTPException(403, "The server does not go by that name. See --allow-host.")
        # The page's own files hold no data, and it needs them to ask for the token.
        is_api = request.scope["path"].startswith("/api")
        # Browsers state no origin when another site embeds a picture, but they do state this.
        is_embedded = is_api and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_foreign = "origin" in headers and not self.access.knows_origin(headers["origin"], host)
        if is_embedded or is_foreign:
            raise HTTPException(403, "Pages from other sites may not use this server.")
        if is_api and not self.access.admits(token_of(request)):
            message = "Give the server's token, as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


def token_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")


def _require_size(size: int, limit: int) -> None:
    """FastAPI has a limit of its own, but its refusal names neither the limit nor a remedy."""
    if size > limit:
        remedy = "If it holds a video, put that in the server's folder instead."
        raise HTTPException(413, f"The request is larger than {limit >> 20} MiB. {remedy}")
