"""The routes of the workspace as a whole."""

import uuid
from dataclasses import asdict
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from twincaps.books.web import views
from twincaps.books.web.guard import MAX_UPLOAD
from twincaps.books.web.routes.parameters import Open, done
from twincaps.books.web.views import Json
from twincaps.books.workspace.changes import erasing
from twincaps.books.workspace.changes.collecting import Collector
from twincaps.books.workspace.changes.pages import PageEditor
from twincaps.books.workspace.storage.workspace import Gesture
from twincaps.images import fonts, listing

EXAMPLE = Path(__file__).parents[1] / "example"
RUN = uuid.uuid4().hex
UPLOADS = {
    "limit": MAX_UPLOAD,
    "fonts": sorted(fonts.SUFFIXES),
    "companions": sorted(listing.COMPANIONS),
    "system": sorted(listing.SYSTEM_FOLDERS),
}

router = APIRouter()


@router.get("/workspace")
def workspace(book: Open, request: Request, seen: int | None = None, run: str = "") -> Response:
    """Only what goes on in the background, if it is as it was `seen` in this run of the server."""
    contents, status = book.contents, asdict(request.app.state.background.status)
    found = {"run": RUN, "background": status, "readWith": book.context.source}
    if (seen, run) != (contents.revision, RUN):
        name = book.workspace.folder.path.absolute().name.encode(errors="replace").decode()
        found |= views.of_workspace(contents) | {"name": name, "uploads": UPLOADS}
    return JSONResponse(found)


@router.get("/book")
def overview(book: Open) -> Response:
    return JSONResponse(views.of_book(book))


@router.post("/undo")
def undo(book: Open, seen: int) -> Json:
    return done(book, **views.of_touched(*book.workspace.take_back(seen, False), book.contents))


@router.post("/redo")
def redo(book: Open, seen: int) -> Json:
    return done(book, **views.of_touched(*book.workspace.take_back(seen, True), book.contents))


@router.post("/erase")
def erase(book: Open, request: Request, seen: int) -> Json:
    with request.app.state.background.paused():  # or it might write what is being erased
        erasing.erase(book, seen)
    return done(book)


@router.post("/example")
def add_example(book: Open) -> Json:
    chart, page, labels = (EXAMPLE / name for name in ("chart.png", "page.jpg", "labels.txt"))
    gesture = Gesture(uuid.uuid4().hex, "add the example")
    collector = Collector(book.workspace, book.model.preparation, gesture)
    collector.add_chart(chart.name, chart.read_bytes(), labels.read_text("utf-8"), "ltr")
    PageEditor(book, gesture).add(page.name, page.read_bytes(), "ltr")
    return done(book)
