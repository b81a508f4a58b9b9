"""Answer only our own page. Any site that is open in the same browser can send to loopback."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
MAX_UPLOAD, FORM = 200 * 10**6, 10**6  # bytes: a file, and the fields beside it


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        suffix = "" if port == 80 else f":{port}"
        self._hosts = {name + suffix for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = self._refusal(scope) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        host, site = headers.get("host", ""), headers.get("sec-fetch-site", "none")
        # Another site's name may resolve to loopback. Its link may open our page, and no more.
        is_ours = (
            host in self._hosts
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and (site in ("same-origin", "none") or scope["path"] == "/")
        )
        if not is_ours:
            return JSONResponse({"error": "twincaps answers only its own page."}, 403)
        if "transfer-encoding" in headers:
            return JSONResponse({"error": "A request must say its length."}, 411)
        if int(headers.get("content-length", 0)) > MAX_UPLOAD + FORM:
            return JSONResponse({"error": f"it is over the limit of {MAX_UPLOAD // 10**6} MB"}, 413)
        return None
