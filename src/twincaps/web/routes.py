"""The routes. A change answers with the new revision, once it is on disk."""

import uuid
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Depends, Form, Request, Response, UploadFile
from fastapi import Path as InPath
from fastapi.responses import FileResponse, JSONResponse
from pydantic import AfterValidator, Field
from starlette.background import BackgroundTask

from twincaps.errors import TwincapsError
from twincaps.images import fonts, listing
from twincaps.images.planes import Corners
from twincaps.images.shades import for_display
from twincaps.web import classes, exports, views
from twincaps.web.collecting import Collector
from twincaps.web.corrections import Corrector
from twincaps.web.desk import Desk
from twincaps.web.guard import MAX_UPLOAD
from twincaps.web.pictures import encoded
from twincaps.web.views import Json

EXAMPLE = Path(__file__).with_name("example")
RUN = uuid.uuid4().hex
LONGEST_SIDE_SHOWN = 8192
UPLOADS = {
    "limit": MAX_UPLOAD,
    "fonts": sorted(fonts.SUFFIXES),
    "companions": sorted(listing.COMPANIONS),
    "system": sorted(listing.SYSTEM_FOLDERS),
}

router = APIRouter(prefix="/api")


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


def _done(desk: Desk | Collector, **more: object) -> Json:
    return {"revision": desk.workspace.contents.revision, **more}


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
    return _done(desk)


@router.post("/example")
def add_example(desk: OpenDesk, collector: Collecting) -> Json:
    chart, page, labels = (EXAMPLE / name for name in ("chart.png", "page.jpg", "labels.txt"))
    collector.add_chart(chart.name, chart.read_bytes(), labels.read_text("utf-8"), "ltr")
    desk.add(page.name, page.read_bytes(), "ltr")
    return _done(desk)


@router.post("/alphabet/picture")
def add_picture(collector: Collecting, file: UploadFile, name: Typed) -> Json:
    collector.add_picture(name, file.file.read())
    return _done(collector)


@router.post("/alphabet/drawing")
def add_drawing(collector: Collecting, file: UploadFile, label: Typed = "") -> Json:
    collector.add_drawing(label, file.file.read())
    return _done(collector)


@router.post("/alphabet/chart")
def add_chart(
    collector: Collecting,
    file: UploadFile,
    name: Typed,
    labels: Typed = "",
    direction: Direction = "ltr",
) -> Json:
    collector.add_chart(name, file.file.read(), labels, direction)
    return _done(collector)


@router.post("/alphabet/font")
def add_font(collector: Collecting, file: UploadFile, name: Typed, characters: Typed = "") -> Json:
    collector.add_font(name, file.file.read(), characters)
    return _done(collector)


@router.post("/alphabet/meanings")
def add_meanings(collector: Collecting, file: UploadFile, name: Typed) -> Json:
    collector.add_meanings(name, file.file.read())
    return _done(collector)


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
    return _done(desk)


@router.post("/classes/delete")
def delete_class(desk: OpenDesk, seen: int, label: Text) -> Json:
    classes.delete_class(desk.workspace, seen, label)
    return _done(desk)


@router.post("/pictures/{picture}/delete")
def delete_reference(desk: OpenDesk, seen: int, picture: int) -> Json:
    classes.delete_reference(desk.workspace, seen, picture)
    return _done(desk)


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


@router.post("/pages")
def add_pages(desk: OpenDesk, file: UploadFile, name: Typed, direction: Direction = "ltr") -> Json:
    desk.add(name, file.file.read(), direction)
    return _done(desk)


@router.get("/pages/{number}")
def read_page(desk: OpenDesk, number: int) -> Response:
    return JSONResponse(views.of_sheet(desk.read(desk.page(number))))


@router.post("/pages/{number}/delete")
def delete_page(desk: OpenDesk, seen: int, number: int) -> Json:
    desk.delete(seen, number)
    return _done(desk)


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
    return _done(corrector.desk, boxes=corrector.confirm(dict(symbols)))


@router.post("/pages/{number}/split")
def split(corrector: Correcting, box: OneBox, at: Annotated[Pixel, Body()]) -> Json:
    return _done(corrector.desk, boxes=corrector.split(box, at))


@router.post("/pages/{number}/join")
def join(corrector: Correcting, first: OneBox, second: OneBox) -> Json:
    return _done(corrector.desk, boxes=corrector.join(first, second))


@router.post("/pages/{number}/add-box")
def add_box(corrector: Correcting, box: OneBox) -> Json:
    return _done(corrector.desk, boxes=corrector.add(box))


@router.post("/pages/{number}/delete-box")
def delete_box(corrector: Correcting, box: OneBox) -> Json:
    return _done(corrector.desk, boxes=corrector.delete(box))


@router.post("/pages/{number}/space")
def set_space(corrector: Correcting, box: OneBox, space: Annotated[bool, Body()]) -> Json:
    return _done(corrector.desk, boxes=corrector.set_space(box, space))


@router.get("/export/alphabet")
def export_alphabet(desk: OpenDesk) -> Response:
    return _download("alphabet.safetensors", lambda file: exports.write_alphabet(desk, file))


@router.get("/export/{kind}")
def export_pages(
    desk: OpenDesk, kind: Literal["text", "page", "alto"], number: int | None = None
) -> Response:
    """One page, or all."""
    pages = [desk.page(number)] if number else list(desk.workspace.contents.pages.values())
    if not pages:
        raise TwincapsError("There are no pages. Add some first.")
    name = exports.stem(pages[0]) if len(pages) == 1 else "pages"
    if kind == "text":
        return _download(f"{name}.txt", lambda file: exports.write_text(desk, pages, file))
    return _download(f"{name}.{kind}.zip", lambda file: exports.write_xml(desk, pages, kind, file))


def _download(name: str, write: Callable[[Path], None]) -> Response:
    folder = TemporaryDirectory()
    write(file := Path(folder.name, "download"))
    return FileResponse(file, filename=name, background=BackgroundTask(folder.cleanup))
