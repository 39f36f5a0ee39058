"""Keeps other web sites from using the server through the user's browser, and bounds a request."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
"""With any port, since an SSH tunnel may change it."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class SameOrigin:
    """Checks Host against DNS rebinding, and Origin against requests from other pages."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("Only the search page on this computer may ask.", 403)
        app = self._app if _is_own(Headers(scope=scope), scope["path"]) else refusal
        await app(scope, receive, send_guarded)


def _is_own(headers: Headers, path: str) -> bool:
    host = headers.get("host", "")
    # A link from elsewhere, as in a notebook, may open the page itself.
    is_link = path == "/" and headers.get("sec-fetch-mode") == "navigate"
    return (
        bool(_LOCAL_HOST.fullmatch(host))
        and headers.get("origin") in (None, f"http://{host}")
        and (is_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
    )


async def body_of(request: Request, most_bytes: int, refusal: str) -> bytes:
    """No more than the limit is ever held, whatever length the request declares."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise HTTPException(413, refusal)
    return bytes(body)
