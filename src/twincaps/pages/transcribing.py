"""Transcribe the pages of a file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from twincaps.data.layouts.files import LayoutFile, is_xml, read_layout
from twincaps.errors import ImageError
from twincaps.files import PathLike
from twincaps.formats.network_file import load_network
from twincaps.images import decoding
from twincaps.models.line_finder import LineFinder
from twincaps.pages.layout.page import Page, as_given, check_direction, segment
from twincaps.pages.reading.classifier import FALSE_ACCEPT, Classifier
from twincaps.pages.reading.draft import Draft
from twincaps.pages.reading.orientation import upright_draft
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.records import Line, Transcription
from twincaps.recognition.index import Index
from twincaps.recognition.recognizer import Recognizer, index_of


@dataclass(frozen=True)
class Scan:
    """A page's picture, and the PAGE or ALTO file that named it, if one did."""

    picture: Image.Image
    layout: LayoutFile | None = None


def transcribe(
    recognizer: Recognizer,
    source: decoding.ImageInput,
    direction: str = "ltr",
    false_accept: float = FALSE_ACCEPT,
    line_finder: PathLike | None = None,
) -> list[Transcription]:
    """One for each page of the file. `direction` is ltr, rtl, or ttb (columns from the right)."""
    index = index_of(recognizer)
    segmenter = Segmenter(load_network(LineFinder, line_finder).to(index.model.device), direction)
    reader = PageReader(index, segmenter, false_accept)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    where = path or "The picture"
    try:
        with opened_scans(source, index.model.preparation.version) as scans:
            found = []
            for number, scan in enumerate(scans, 1):
                where = f"{path or 'The picture'}{f', page {number}' * (len(scans) > 1)}"
                found.append(reader.read(scan(), path, number))
            return found
    except ImageError as error:
        raise ImageError(f"{where}: {error}") from error


@contextmanager
def opened_scans(
    source: decoding.ImageInput, version: int = 1
) -> Iterator[list[Callable[[], Scan]]]:
    """A function for each page, which decodes it."""
    layout = None
    if isinstance(source, str | os.PathLike) and is_xml(path := Path(source)):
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


class PageReader:
    def __init__(self, index: Index, segmenter: Segmenter, false_accept: float) -> None:
        self._segmenter, self._classifier = segmenter, Classifier(index, false_accept)
        self.spelling = Spelling(self._classifier.labels, self._classifier.references.meanings)

    def read(self, scan: Scan, path: str | None, number: int) -> Transcription:
        own = self._segmenter
        draft = (
            Draft(own.page(scan))
            if scan.layout
            else upright_draft(scan.picture, own.finder, own.direction, self._classifier)
        )
        lines = draft.read(self._classifier, self.spelling).lines
        warnings = draft.page.warnings + _doubts(lines) * bool(draft.page.lines)
        return Transcription(path, number, lines, draft.page.size, warnings)


def _doubts(lines: list[Line]) -> list[str]:
    doubtful = [symbol.is_doubtful for line in lines for symbol in line.symbols]
    if not doubtful:
        return ["No symbols were found in its lines."]
    if 2 * sum(doubtful) <= len(doubtful):
        return []
    return [
        f"{sum(doubtful) / len(doubtful):.0%} of the symbols are doubtful. The references may be "
        "of another script or hand, the writing joined up, or the direction wrong."
    ]
