"""Open the pages of a file, and find their lines."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image

from twincaps.books.formats.layout_file import LayoutFile, is_xml, read_layout
from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.page import Page, as_given, check_direction, segment
from twincaps.books.network import load_network
from twincaps.books.transcription import Transcription
from twincaps.errors import ImageError
from twincaps.files import PathLike, expanded
from twincaps.images import decoding
from twincaps.models.devices import pick_device


@dataclass(frozen=True)
class Scan:
    """A page's picture, and the PAGE or ALTO file that named it, if one did."""

    picture: Image.Image
    layout: LayoutFile | None = None


def name_of(source: decoding.ImageInput) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "The picture"


@contextmanager
def opened_scans(
    source: decoding.ImageInput, version: int = 1
) -> Iterator[list[Callable[[], Scan]]]:
    """A function for each page, which decodes it."""
    layout = None
    if isinstance(source, str | os.PathLike) and is_xml(path := Path(expanded(source))):
        layout = read_layout(path)
    with decoding.opened(layout.picture if layout else source, version) as pages:
        if layout and len(pages) > 1:
            raise ImageError(f"it names {layout.picture.name}, which has {len(pages)} pages")
        yield [lambda page=page: Scan(page(), layout) for page in pages]  # type: ignore[misc]


@dataclass(frozen=True)
class Segmenter:
    finder: LineFinder
    direction: str

    def __post_init__(self) -> None:
        check_direction(self.direction)

    @classmethod
    def load(
        cls, line_finder: PathLike | None, device: str | torch.device | None, direction: str
    ) -> "Segmenter":
        return cls(load_network(LineFinder, line_finder).to(pick_device(device)), direction)

    def page(self, scan: Scan) -> Page:
        if scan.layout:
            return as_given(scan.picture, scan.layout, self.direction)
        return segment(scan.picture, self.finder, self.direction)

    def read(self, scan: Scan, path: str | None, number: int) -> Transcription:
        """With no symbols. A drop capital is a line of its own, as in most ground truth."""
        page = self.page(scan)
        lines = []
        for place, line in enumerate(page.lines):
            lines += [page.record(own) for own in (page.initials.get(place), line) if own]
        return Transcription(path, number, lines, page.size, page.warnings)
