"""The routes that export."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from twincaps.books.web.routes.parameters import Open
from twincaps.books.workspace import exports

MOST_NAMED = 10  # pages that were left out. A header must stay short.

router = APIRouter()


@router.get("/export/alphabet")
def export_alphabet(book: Open) -> Response:
    return _download("alphabet.safetensors", partial(exports.write_alphabet, book))


@router.get("/export/reader")
def export_reader(book: Open) -> Response:
    return _download("reader.safetensors", partial(exports.write_reader, book))


@router.get("/export/{kind}")
def export_pages(
    book: Open,
    kind: Literal["text", "page", "alto"],
    number: int | None = None,
    plain: bool = False,
    were_read: bool = False,
) -> Response:
    """One page, or all."""
    pages = [book.contents.page(number)] if number else list(book.contents.pages.values())
    export = exports.PagesExport(book, pages, plain, were_read)
    name = exports.stem(pages[0]) if len(pages) == 1 else "pages"
    if kind == "text":
        answer = _download(f"{name}.txt", export.write_text)
    else:
        answer = _download(f"{name}.{kind}.zip", partial(export.write_xml, kind))
    faults = export.left_out + export.unread
    more = [f"more on {len(faults) - MOST_NAMED:,} other pages."] * (len(faults) > MOST_NAMED)
    answer.headers["Left-Out"] = json.dumps([own[:300] for own in faults[:MOST_NAMED]] + more)
    return answer


def _download(name: str, write: Callable[[Path], None]) -> Response:
    folder = TemporaryDirectory()
    write(file := Path(folder.name, "download"))
    return FileResponse(file, filename=name, background=BackgroundTask(folder.cleanup))
