"""The routes that build the alphabet, and try a symbol against it."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body, Response, UploadFile
from fastapi import Path as InPath

from twincaps.books.alphabets.chart import has_many_symbols
from twincaps.books.web import views
from twincaps.books.web.routes.parameters import Collecting, Direction, Open, Text, Typed, done, png
from twincaps.books.web.views import Json
from twincaps.books.workspace.changes import classes
from twincaps.books.workspace.changes.importing import Importer
from twincaps.errors import ImageError
from twincaps.images.decoding import opened

router = APIRouter()


@router.post("/inspect")
def inspect(file: UploadFile) -> Json:
    """Whether a picture may be a chart or a page."""
    with suppress(ImageError), opened(file.file.read()) as pages:  # adding it will say why
        return {"hasMany": has_many_symbols(pages[0]())}
    return {"hasMany": False}


@router.post("/alphabet/picture")
def add_picture(book: Open, adder: Collecting, file: UploadFile, name: Typed, label: Typed) -> Json:
    return done(book, adder.add_picture(name, file.file.read(), label))


@router.post("/alphabet/drawing")
def add_drawing(book: Open, adder: Collecting, file: UploadFile, label: Typed = "") -> Json:
    return done(book, adder.add_drawing(label, file.file.read()))


@router.post("/alphabet/chart")
def add_chart(
    book: Open,
    adder: Collecting,
    file: UploadFile,
    name: Typed,
    labels: Typed = "",
    direction: Direction = "ltr",
) -> Json:
    return done(book, adder.add_chart(name, file.file.read(), labels, direction))


@router.post("/alphabet/font")
def add_font(
    book: Open, adder: Collecting, file: UploadFile, name: Typed, characters: Typed = ""
) -> Json:
    return done(book, adder.add_font(name, file.file.read(), characters))


@router.post("/alphabet/meanings")
def add_meanings(book: Open, adder: Collecting, file: UploadFile, name: Typed) -> Json:
    return done(book, adder.add_meanings(name, file.file.read()))


@router.post("/alphabet/exported")
def add_exported(book: Open, adder: Collecting, file: UploadFile, name: Typed) -> Json:
    return done(book, Importer(adder).add(name, file.file.read()))


@router.post("/classes/edit")
def edit_class(
    book: Open,
    seen: int,
    old: Text,
    label: Text,
    text: Text = "",
    ignore: Annotated[bool, Body()] = False,
) -> Json:
    classes.edit_class(book.workspace, seen, old, label, None if ignore else text)
    return done(book)


@router.post("/classes/delete")
def delete_class(book: Open, seen: int, label: Text) -> Json:
    classes.delete_class(book.workspace, seen, label)
    return done(book, [f"Deleted the class {label}. Undo brings it back."])


@router.post("/pictures/{picture}/delete")
def delete_reference(book: Open, seen: int, picture: int) -> Json:
    classes.delete_reference(book.workspace, seen, picture)
    return done(book)


@router.get("/pictures/{picture}")
def thumbnail(book: Open, picture: Annotated[int, InPath(gt=0, lt=2**63)]) -> Response:
    return png(book.workspace.picture(picture).thumbnail)


@router.post("/ready")
def make_ready(book: Open) -> None:
    """Before a first stroke, so that its answer need not wait for the references."""
    if (alphabet := book.context.alphabet).records:
        alphabet.index.made_ready()


@router.post("/try")
def try_symbol(book: Open, file: UploadFile) -> Json:
    return views.of_query(book, file.file.read())
