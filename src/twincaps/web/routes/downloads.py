"""The routes that export."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from twincaps.errors import TwincapsError
from twincaps.web import exports
from twincaps.web.routes.parameters import (
    OpenDesk,
)

router = APIRouter()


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
