"""`--html` of `transcribe`, with each line above its reading, and of `segment`."""

from typing import Any

import numpy as np
from PIL import Image

from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Line, Transcription
from twincaps.cli.answers import Query
from twincaps.formats.outputs import OutputFile
from twincaps.images.shades import best_shade, for_display
from twincaps.privacy import names_in_common_folder
from twincaps.reporting.html import picture_address, web_page

LONGEST_SIDE, MARGIN = 1600, 6


class ProofPage:
    """With no `spelling`, it draws the lines on the whole page."""

    def __init__(
        self, file: OutputFile, paths: list[str], direction: str, spelling: Spelling | None
    ) -> None:
        self._names = names_in_common_folder(paths)
        self._file, self._direction, self._spelling = file, direction, spelling
        self._pages: list[dict[str, Any]] = []

    def add(self, query: Query, page: Transcription, picture: Image.Image) -> None:
        shown: dict[str, Any] = {"name": query.named(self._names), "warnings": page.warnings}
        if self._spelling:
            grey = for_display(best_shade(picture))
            shown["lines"] = [_shown(own, grey) for own in page.lines]
        else:
            (whole := for_display(picture)).thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            sides = [min(np.subtract(own.box[2:], own.box[:2])) for own in page.lines]
            shown |= {
                "lines": page.lines,
                "size": page.size,
                "picture": picture_address(whole, "JPEG"),
            }
            shown["type_size"] = min(np.median(sides or [1]) / 2, max(page.size) / 40)
        self._pages.append(shown)

    def write(self, is_whole: bool) -> None:
        if not self._pages:
            return
        values = {"pages": self._pages, "direction": self._direction}
        if self._spelling:
            page = web_page(
                "proof.html",
                __package__,
                title="Transcription",
                joint=self._spelling.joint,
                **values,
            )
        else:
            page = web_page("layout.html", __package__, title="Lines", **values)
        self._file.write(page, part=0 if is_whole else len(self._pages))


def _shown(line: Line, grey: Image.Image) -> dict[str, Any]:
    left, top = (max(0, side - MARGIN) for side in line.box[:2])
    right, bottom = (
        min(most, side + MARGIN) for side, most in zip(line.box[2:], grey.size, strict=True)
    )
    crop = grey.crop((left, top, right, bottom))
    width, height = crop.size
    crop.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return {
        "line": line,
        "picture": picture_address(crop, "JPEG"),
        "place": (left, top, width, height),
    }
