"""`transcribe --html`: each line above its reading, with the doubtful symbols marked."""

from pathlib import Path
from typing import Any

from PIL import Image

from twincaps.cli.answers import Query
from twincaps.images.shades import best_shade, for_display
from twincaps.pages.records import Line, Transcription
from twincaps.reporting.html import picture_address, write_page

LONGEST_SIDE, MARGIN = 1600, 6


class ProofPage:
    def __init__(self, path: Path, direction: str, joint: str) -> None:
        self._path, self._layout = path, {"direction": direction, "joint": joint}
        self._pages: list[dict[str, Any]] = []

    def add(self, query: Query, page: Transcription, picture: Image.Image) -> None:
        grey = for_display(best_shade(picture))
        self._pages.append({"name": str(query), "lines": [_shown(own, grey) for own in page.lines]})

    def write(self) -> None:
        write_page(
            self._path, "proof.html", title="Transcription", pages=self._pages, **self._layout
        )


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
