"""The routes of the workspace as a whole."""

import uuid
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from twincaps.images import fonts, listing
from twincaps.web import views
from twincaps.web.guard import MAX_UPLOAD
from twincaps.web.routes.parameters import (
    Collecting,
    OpenDesk,
    done,
)
from twincaps.web.views import Json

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
def workspace(desk: OpenDesk, seen: int | None = None, run: str = "") -> Response:
    """Nothing, if it is as it was `seen` in this run of the server."""
    contents, name = desk.workspace.contents, desk.workspace.folder.absolute().name
    if (seen, run) == (contents.revision, RUN):
        return JSONResponse(None)
    name = name.encode(errors="replace").decode()
    return JSONResponse(
        views.of_workspace(contents) | {"name": name, "run": RUN, "uploads": UPLOADS}
    )


@router.post("/undo")
def undo(desk: OpenDesk, seen: int) -> Json:
    desk.workspace.undo(seen)
    return done(desk)


@router.post("/erase")
def erase(desk: OpenDesk, seen: int) -> Json:
    desk.workspace.erase(seen)
    return done(desk)


@router.post("/example")
def add_example(desk: OpenDesk, collector: Collecting) -> Json:
    chart, page, labels = (EXAMPLE / name for name in ("chart.png", "page.jpg", "labels.txt"))
    collector.add_chart(chart.name, chart.read_bytes(), labels.read_text("utf-8"), "ltr")
    desk.add(page.name, page.read_bytes(), "ltr")
    return done(desk)
