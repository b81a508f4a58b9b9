"""What the routes take, and what a change answers."""

from typing import Annotated, Literal

from fastapi import Body, Depends, Form, Request
from pydantic import AfterValidator, Field

from twincaps.images.planes import Corners
from twincaps.web.collecting import Collector
from twincaps.web.corrections import Corrector
from twincaps.web.desk import Desk
from twincaps.web.views import Json


def _desk(request: Request) -> Desk:
    return request.app.state.desk


def _collector(desk: "OpenDesk") -> Collector:
    return Collector(desk.workspace, desk.model.preparation)


def _corrector(desk: "OpenDesk", number: int, seen: int) -> Corrector:
    return Corrector(desk, desk.page(number), seen)


def _with_area(box: Corners) -> Corners:
    if box[0] >= box[2] or box[1] >= box[3]:
        raise ValueError("a box is left, top, right and bottom, and has an area")
    return box


OpenDesk = Annotated[Desk, Depends(_desk)]
Collecting = Annotated[Collector, Depends(_collector)]
Correcting = Annotated[Corrector, Depends(_corrector)]
Pixel = Annotated[int, Field(ge=0, le=10**8)]
Box = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], AfterValidator(_with_area)]
OneBox = Annotated[Box, Body(embed=True)]
Text = Annotated[str, Body(embed=True)]
Typed = Annotated[str, Form()]
Direction = Annotated[Literal["ltr", "rtl", "ttb"], Form()]


def done(desk: Desk | Collector, **more: object) -> Json:
    return {"revision": desk.workspace.contents.revision, **more}
