"""The routes that build the alphabet, and try a symbol against it."""

from typing import Annotated

from fastapi import APIRouter, Body, Response, UploadFile
from fastapi import Path as InPath

from twincaps.web import classes, views
from twincaps.web.routes.parameters import (
    Collecting,
    Direction,
    OpenDesk,
    Text,
    Typed,
    done,
)
from twincaps.web.views import Json

router = APIRouter()


@router.post("/alphabet/picture")
def add_picture(collector: Collecting, file: UploadFile, name: Typed) -> Json:
    collector.add_picture(name, file.file.read())
    return done(collector)


@router.post("/alphabet/drawing")
def add_drawing(collector: Collecting, file: UploadFile, label: Typed = "") -> Json:
    collector.add_drawing(label, file.file.read())
    return done(collector)


@router.post("/alphabet/chart")
def add_chart(
    collector: Collecting,
    file: UploadFile,
    name: Typed,
    labels: Typed = "",
    direction: Direction = "ltr",
) -> Json:
    collector.add_chart(name, file.file.read(), labels, direction)
    return done(collector)


@router.post("/alphabet/font")
def add_font(collector: Collecting, file: UploadFile, name: Typed, characters: Typed = "") -> Json:
    collector.add_font(name, file.file.read(), characters)
    return done(collector)


@router.post("/alphabet/meanings")
def add_meanings(collector: Collecting, file: UploadFile, name: Typed) -> Json:
    collector.add_meanings(name, file.file.read())
    return done(collector)


@router.post("/classes/edit")
def edit_class(
    desk: OpenDesk,
    seen: int,
    old: Text,
    label: Text,
    text: Text = "",
    ignore: Annotated[bool, Body()] = False,
) -> Json:
    classes.edit_class(desk.workspace, seen, old, label, None if ignore else text)
    return done(desk)


@router.post("/classes/delete")
def delete_class(desk: OpenDesk, seen: int, label: Text) -> Json:
    classes.delete_class(desk.workspace, seen, label)
    return done(desk)


@router.post("/pictures/{picture}/delete")
def delete_reference(desk: OpenDesk, seen: int, picture: int) -> Json:
    classes.delete_reference(desk.workspace, seen, picture)
    return done(desk)


@router.get("/pictures/{picture}")
def thumbnail(desk: OpenDesk, picture: Annotated[int, InPath(gt=0, lt=2**63)]) -> Response:
    return Response(desk.workspace.thumbnail(picture), media_type="image/png")


@router.post("/ready")
def make_ready(desk: OpenDesk) -> None:
    """Before a first stroke, so that its answer need not wait for the references."""
    if (alphabet := desk.alphabet).records:
        alphabet.index.made_ready()


@router.post("/try")
def try_symbol(desk: OpenDesk, file: UploadFile) -> Json:
    return views.of_query(desk, file.file.read())
