"""The application: the routes, the page's files, the guard, and errors as messages."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from twincaps.books.web.guard import API, Guard
from twincaps.books.web.routes import alphabet, copies, downloads, lines, pages, workspace
from twincaps.books.workspace.background.process import Background
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.storage.workspace import StaleView
from twincaps.errors import TwincapsError

STATIC = Path(__file__).with_name("static")
# Windows' registry may give others, and a browser runs no script that comes as plain text.
TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}


def application(manuscript: Manuscript, background: Background, port: int, secret: str) -> FastAPI:
    app = FastAPI(openapi_url=None)  # whose pages would fetch their scripts from the network
    app.state.manuscript, app.state.background = manuscript, background
    app.add_middleware(Guard, port=port, secret=secret)
    for routes in (workspace, alphabet, pages, lines, copies, downloads):
        app.include_router(routes.router, prefix=API)
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    app.mount("/", StaticFiles(directory=STATIC, html=True))

    @app.exception_handler(TwincapsError)
    def refused(request: Request, error: TwincapsError) -> Response:
        return _message(str(error), 409 if isinstance(error, StaleView) else 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return _message("; ".join(faults), 422)

    return app


def _message(text: str, status: int) -> Response:
    return JSONResponse({"error": text.encode(errors="backslashreplace").decode()[:2000]}, status)
