"""The routes that add, read and correct pages."""

from typing import Annotated

from fastapi import APIRouter, Body, Response, UploadFile
from fastapi.responses import JSONResponse

from twincaps.errors import TwincapsError
from twincaps.images.decoding import encoded
from twincaps.images.shades import for_display
from twincaps.web import views
from twincaps.web.routes.parameters import (
    Box,
    Correcting,
    Direction,
    OneBox,
    OpenDesk,
    Pixel,
    Typed,
    done,
)
from twincaps.web.views import Json

LONGEST_SIDE_SHOWN = 8192

router = APIRouter()


@router.post("/pages")
def add_pages(desk: OpenDesk, file: UploadFile, name: Typed, direction: Direction = "ltr") -> Json:
    desk.add(name, file.file.read(), direction)
    return done(desk)


@router.get("/pages/{number}")
def read_page(desk: OpenDesk, number: int) -> Response:
    return JSONResponse(views.of_sheet(desk.read(desk.page(number))))


@router.post("/pages/{number}/delete")
def delete_page(desk: OpenDesk, seen: int, number: int) -> Json:
    desk.delete(seen, number)
    return done(desk)


@router.get("/scans/{file}/{part}")
def scan(desk: OpenDesk, file: str, part: int) -> Response:
    for page in desk.workspace.contents.pages.values():
        if (page.file, page.part or 1) == (file, part):
            picture = for_display(desk.picture(page))
            picture.thumbnail((LONGEST_SIDE_SHOWN, LONGEST_SIDE_SHOWN))
            keep = {"Cache-Control": "private, max-age=86400, immutable"}
            return Response(encoded(picture, "JPEG"), headers=keep, media_type="image/jpeg")
    raise TwincapsError("That page is not in the workspace any more.")


@router.post("/pages/{number}/confirm")
def confirm(
    corrector: Correcting,
    symbols: Annotated[list[tuple[Box, str]], Body(embed=True, max_length=1000)],
) -> Json:
    return done(corrector.desk, boxes=corrector.confirm(dict(symbols)))


@router.post("/pages/{number}/split")
def split(corrector: Correcting, box: OneBox, at: Annotated[Pixel, Body()]) -> Json:
    return done(corrector.desk, boxes=corrector.split(box, at))


@router.post("/pages/{number}/join")
def join(corrector: Correcting, first: OneBox, second: OneBox) -> Json:
    return done(corrector.desk, boxes=corrector.join(first, second))


@router.post("/pages/{number}/add-box")
def add_box(corrector: Correcting, box: OneBox) -> Json:
    return done(corrector.desk, boxes=corrector.add(box))


@router.post("/pages/{number}/delete-box")
def delete_box(corrector: Correcting, box: OneBox) -> Json:
    return done(corrector.desk, boxes=corrector.delete(box))


@router.post("/pages/{number}/space")
def set_space(corrector: Correcting, box: OneBox, space: Annotated[bool, Body()]) -> Json:
    return done(corrector.desk, boxes=corrector.set_space(box, space))
