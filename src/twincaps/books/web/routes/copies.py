"""The routes that show and label many symbols at once: a class's copies, and the groups."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from fastapi.responses import JSONResponse

from twincaps.books.web import views
from twincaps.books.web.routes.parameters import Box, Open, done, png
from twincaps.books.web.views import Json
from twincaps.books.workspace.changes import copies
from twincaps.books.workspace.copies import copies_of

MOST_AT_ONCE = 10_000
Members = Annotated[list[tuple[int, Box]], Body(embed=True, min_length=1, max_length=MOST_AT_ONCE)]
Strays = Annotated[tuple[tuple[int, Box], ...], Body(max_length=MOST_AT_ONCE)]

router = APIRouter()


@router.get("/copies")
def list_copies(book: Open, label: str) -> Response:
    return JSONResponse(copies_of(book.readings, book.contents, label))


@router.get("/pages/{number}/symbol")
def symbol_picture(book: Open, number: int, box: Annotated[Box, Query()]) -> Response:
    return png(book.previews.of_symbol(book.contents.page(number), box))


@router.post("/copies/label")
def label_copies(
    book: Open,
    seen: int,
    members: Members,
    label: Annotated[str | None, Body()] = None,
    strays: Strays = (),
) -> Json:
    return done(book, copies.label_copies(book, seen, members, label, strays))


@router.get("/groups")
def list_groups(book: Open) -> Response:
    return JSONResponse(views.of_groups(book))


@router.post("/groups/take-out")
def take_out(book: Open, seen: int, members: Members) -> Json:
    copies.take_out(book, seen, members)
    return done(book)


@router.post("/groups/merge")
def merge_groups(book: Open, seen: int, members: Members) -> Json:
    copies.merge_groups(book, seen, members)
    return done(book)
