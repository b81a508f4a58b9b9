"""What the routes take, and what a change answers."""

from collections.abc import Sequence
from typing import Annotated, Literal

from fastapi import Body, Depends, Form, Query, Request, Response
from pydantic import AfterValidator, Field

from twincaps.books.web.views import Json
from twincaps.books.workspace.changes.collecting import Collector
from twincaps.books.workspace.changes.corrections import Corrector
from twincaps.books.workspace.changes.lines import LineEditor
from twincaps.books.workspace.changes.pages import PageEditor
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.storage.workspace import Gesture
from twincaps.images.planes import Corners

Short = Annotated[str, Query(max_length=300)]


def _manuscript(request: Request) -> Manuscript:
    return request.app.state.manuscript


def _gesture(gesture: Short = "", action: Short = "") -> Gesture | None:
    return Gesture(gesture, action) if gesture else None


Open = Annotated[Manuscript, Depends(_manuscript)]
InGesture = Annotated[Gesture | None, Depends(_gesture)]


def _collector(manuscript: Open, gesture: InGesture) -> Collector:
    return Collector(manuscript.workspace, manuscript.model.preparation, gesture)


def _page_editor(manuscript: Open, gesture: InGesture) -> PageEditor:
    return PageEditor(manuscript, gesture)


def _corrector(manuscript: Open, number: int, seen: int) -> Corrector:
    return Corrector(manuscript, manuscript.contents.page(number), seen)


def _line_editor(manuscript: Open, number: int, seen: int) -> LineEditor:
    return LineEditor(manuscript, manuscript.contents.page(number), seen)


def _with_area(box: Corners) -> Corners:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is left, top, right and bottom, and has an area")
    return box


Collecting = Annotated[Collector, Depends(_collector)]
EditingPages = Annotated[PageEditor, Depends(_page_editor)]
Correcting = Annotated[Corrector, Depends(_corrector)]
EditingLines = Annotated[LineEditor, Depends(_line_editor)]
Pixel = Annotated[int, Field(ge=0, le=10**8)]
Box = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], AfterValidator(_with_area)]
OneBox = Annotated[Box, Body(embed=True)]
Text = Annotated[str, Body(embed=True)]
Typed = Annotated[str, Form()]
Directions = Literal["ltr", "rtl", "ttb"]
Direction = Annotated[Directions, Form()]


def done(manuscript: Manuscript, notes: Sequence[str] = (), **more: object) -> Json:
    return {"revision": manuscript.contents.revision, "notes": notes, **more}


def png(content: bytes) -> Response:
    return Response(content, media_type="image/png")
