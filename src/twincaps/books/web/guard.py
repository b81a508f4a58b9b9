"""Answer only our own page, for the person who has the secret.

Any site that is open in the same browser can send to loopback, and so can other users.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # or the browser would keep what is erased here
    "Referrer-Policy": "same-origin",
}
API = "/api"  # what lies outside it is the page's own files, which show no work
COOKIE = f"Path={API}; Max-Age={30 * 24 * 3600}; HttpOnly; SameSite=Strict"
NO_SECRET = "This tab lacks the secret. Open the whole address that `twincaps serve` printed."
MAX_UPLOAD, FORM = 200 * 10**6, 10**6  # bytes: a file, and the fields beside it


class Guard:
    def __init__(self, app: ASGIApp, port: int, secret: str) -> None:
        # A browser sends a cookie to every port, so each server has one of its own.
        self._app, self._secret, self._cookie = app, secret, f"twincaps-{port}"
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {name + suffix for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
                if not answer and self._is_secret(HTTPConnection(scope).query_params.get("token")):
                    cookie = f"{self._cookie}={self._secret}; {COOKIE}"
                    MutableHeaders(scope=message).append("Set-Cookie", cookie)
            await send(message)

        answer = self._refusal(scope) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _is_secret(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._secret.encode())

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = (request := HTTPConnection(scope)).headers
        host, site = headers.get("host", ""), headers.get("sec-fetch-site", "none")
        # Another site's name may resolve to loopback. Its link may open our page, and no more.
        is_ours = (
            host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (site in ("same-origin", "none") or scope["path"] == "/")
        )
        if not is_ours:
            return JSONResponse({"error": "twincaps answers only its own page."}, 403)
        offered = request.cookies.get(self._cookie), request.query_params.get("token")
        if scope["path"].startswith(API) and not any(map(self._is_secret, offered)):
            return JSONResponse({"error": NO_SECRET}, 403)
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "A request must say its length."}, 411)
        if int(headers.get("content-length", 0)) > MAX_UPLOAD + FORM:
            return JSONResponse({"error": f"it is over the limit of {MAX_UPLOAD // 10**6} MB"}, 413)
        return None
