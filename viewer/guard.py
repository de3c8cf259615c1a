"""Keeps other sites and other people out, and keeps the page from reaching any other server."""

import base64
import hashlib
import os
import re
import secrets
from pathlib import Path

import streamlit
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from .peers import is_own_connection
from .settings import LOOPBACK_NAMES, TOKEN_FILE
from .web import with_headers

_TOKEN_ONLY = "This viewer needs its access token. Open the link that it printed."
_OWNER_ONLY = (
    "This viewer answers only the account that started it, and only as localhost. To come through a proxy, add "
    f"?token= and the text of the file {TOKEN_FILE}, beside the verdict store. Or start it with WEBTRAJ_TOKEN set."
)


class Guard:
    """Requests that carry the token pass. With `admits_owner`, so do this account's own requests to localhost."""

    def __init__(self, app: ASGIApp, token: str, admits_owner: bool) -> None:
        self.app, self.token, self.admits_owner = app, token, admits_owner
        # Cookies are shared between ports, so each token has a name of its own.
        self.cookie = "webtraj-" + hashlib.sha256(token.encode()).hexdigest()[:8]
        self.headers = {
            "Content-Security-Policy": _content_policy(),
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        answer: ASGIApp | None = self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            answer = WebSocketClose(1008)
        await (answer or self.app)(scope, receive, with_headers(send, self.headers))

    def _intercept(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if self._is_token(request.query_params.get("token")):
            # The token moves to a cookie, so that links copied from the address bar do not carry it.
            response = RedirectResponse(f"?{request.url.remove_query_params('token').query}", 303)
            response.set_cookie(self.cookie, self.token, httponly=True)
            return response
        if self._is_token(request.cookies.get(self.cookie)) or (self.admits_owner and _is_from_owner(request)):
            return None
        return PlainTextResponse(_OWNER_ONLY if self.admits_owner else _TOKEN_ONLY, 403)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), self.token.encode())


def _is_from_owner(request: HTTPConnection) -> bool:
    # Another site can point its own name at 127.0.0.1, and so use the owner's browser.
    if re.sub(r":\d+$", "", request.headers.get("host", "")).strip("[]").lower() not in LOOPBACK_NAMES:
        return False
    # Unless told not to, as by `webtraj view`, uvicorn replaces the client's address with what this header claims.
    if "x-forwarded-for" in request.headers and os.environ.get("FORWARDED_ALLOW_IPS") != "":
        return False
    return request.client is not None and is_own_connection(request.client, request.scope["server"])


def _content_policy() -> str:
    """Of inline scripts, only those of Streamlit's own page may run."""
    page = (Path(streamlit.__file__).parent / "static" / "index.html").read_text("utf-8")
    digests = (hashlib.sha256(script.encode()).digest() for script in re.findall(r"(?s)<script>(.*?)</script>", page))
    inline = " ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests)
    return (
        f"default-src 'self' data: blob:; script-src 'self' blob: 'wasm-unsafe-eval' {inline}; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'self'"
    )
