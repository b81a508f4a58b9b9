"""The routes that add and read pages, and correct their symbols."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Response, UploadFile
from fastapi.responses import JSONResponse

from twincaps.books.web import views
from twincaps.books.web.routes.parameters import (
    Box,
    Correcting,
    Direction,
    Directions,
    EditingPages,
    OneBox,
    Open,
    Pixel,
    Typed,
    done,
)
from twincaps.books.web.views import Json
from twincaps.books.workspace.changes.corrections import Corrector
from twincaps.errors import TwincapsError
from twincaps.images.decoding import encoded
from twincaps.images.planes import Corners
from twincaps.images.shades import for_display

LONGEST_SIDE_SHOWN = 8192

router = APIRouter()


@router.post("/pages")
def add_pages(
    editor: EditingPages, file: UploadFile, name: Typed, direction: Direction = "ltr"
) -> Json:
    return done(editor.manuscript, editor.add(name, file.file.read(), direction))


@router.post("/layouts")
def add_lines(
    editor: EditingPages, file: UploadFile, name: Typed, checked: Annotated[bool, Form()] = True
) -> Json:
    return done(editor.manuscript, editor.add_lines(name, file.file.read(), checked))


@router.get("/pages/{number}")
def read_page(book: Open, number: int) -> Response:
    page = book.contents.page(number)
    return JSONResponse(views.of_snapshot(book, book.snapshot(page), page.direction))


@router.post("/pages/{number}/read")
def only_read(book: Open, number: int) -> None:
    """Before an export, so that there is progress to show."""
    book.snapshot(book.contents.page(number))


@router.post("/pages/{number}/open")
def open_page(book: Open, number: int) -> None:
    """Before a first correction, so that it need not wait for the page's pixels."""
    _ = book.opened(book.contents.page(number)).boxes, book.context.alphabet


@router.post("/pages/{number}/delete")
def delete_page(editor: EditingPages, seen: int, number: int) -> Json:
    return done(editor.manuscript, editor.delete(seen, number))


@router.post("/pages/{number}/direction")
def set_direction(
    editor: EditingPages, seen: int, number: int, direction: Annotated[Directions, Body(embed=True)]
) -> Json:
    return done(editor.manuscript, editor.set_direction(seen, number, direction))


@router.get("/scans/{file}/{part}")
def scan(book: Open, file: str, part: int) -> Response:
    for page in book.contents.pages.values():
        if (page.file, page.part or 1) == (file, part):
            picture = for_display(book.readings.picture(page))
            picture.thumbnail((LONGEST_SIDE_SHOWN, LONGEST_SIDE_SHOWN))
            return Response(encoded(picture, "JPEG"), media_type="image/jpeg")
    raise TwincapsError("That page is not in the workspace any more.")


@router.post("/pages/{number}/confirm")
def confirm(
    corrector: Correcting,
    symbols: Annotated[list[tuple[Box, str]], Body(embed=True, max_length=1000)],
) -> Json:
    return _done(corrector, corrector.confirm(dict(symbols)))


@router.post("/pages/{number}/split")
def split(corrector: Correcting, box: OneBox, at: Annotated[Pixel, Body()]) -> Json:
    return _done(corrector, corrector.split(box, at))


@router.post("/pages/{number}/join")
def join(corrector: Correcting, first: OneBox, second: OneBox) -> Json:
    return _done(corrector, corrector.join(first, second))


@router.post("/pages/{number}/add-box")
def add_box(corrector: Correcting, box: OneBox) -> Json:
    return _done(corrector, corrector.add(box))


@router.post("/pages/{number}/delete-box")
def delete_box(corrector: Correcting, box: OneBox) -> Json:
    return _done(corrector, corrector.delete(box))


@router.post("/pages/{number}/space")
def set_space(corrector: Correcting, box: OneBox, space: Annotated[bool, Body()]) -> Json:
    return _done(corrector, corrector.set_space(box, space))


def _done(corrector: Corrector, boxes: list[Corners]) -> Json:
    return done(corrector.manuscript, corrector.notes, boxes=boxes)
