"""The routes that type a page's lines, and mend its layout."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import Field

from twincaps.books.web import views
from twincaps.books.web.routes.parameters import EditingLines, OneBox, Open, Pixel, Text, done, png
from twincaps.books.web.views import Json
from twincaps.books.workspace.previews import of_line

Distance = Annotated[float, Field(ge=-1e8, le=1e8)]
Shift = Annotated[tuple[Distance, Distance], Body()]

router = APIRouter()


@router.get("/palette")
def palette(book: Open) -> Json:
    return views.of_palette(book)


@router.get("/pages/{number}/lines/{line}")
def line_picture(book: Open, number: int, line: int) -> Response:
    return png(of_line(book.opened(book.contents.page(number)).picture_of(line)))


@router.post("/pages/{number}/lines/{line}/type")
def type_line(editor: EditingLines, line: int, text: Text) -> Json:
    return done(editor.manuscript, editor.type(line, text))


@router.post("/pages/{number}/lines/{line}/move")
def move_line(editor: EditingLines, line: int, start: Shift, end: Shift) -> Json:
    return done(editor.manuscript, editor.move(line, start, end))


@router.post("/pages/{number}/lines/{line}/delete")
def delete_line(editor: EditingLines, line: int) -> Json:
    return done(editor.manuscript, editor.delete(line))


@router.post("/pages/{number}/add-line")
def add_line(editor: EditingLines, box: OneBox) -> Json:
    return done(editor.manuscript, editor.add(box))


@router.post("/pages/{number}/order")
def order_lines(
    editor: EditingLines, order: Annotated[list[tuple[int, Pixel]], Body(embed=True)]
) -> Json:
    return done(editor.manuscript, editor.order(order))


@router.post("/pages/{number}/regions/{region}")
def leave_out(
    editor: EditingLines, region: int, is_left_out: Annotated[bool, Body(embed=True)]
) -> Json:
    return done(editor.manuscript, editor.leave_out(region, is_left_out))
