"""A page's layout: its lines in reading order, found by the line finder or taken from a file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from twincaps.books.formats.layout_file import LayoutFile, is_xml, read_layout
from twincaps.books.layout.leftovers import leftovers
from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.order import between_gutters, has_a_table, in_reading_order
from twincaps.books.layout.tracing import find_lines
from twincaps.books.lines import Curve, LinedPage, TextLine, grey_page, settled, usual_line_height
from twincaps.books.network import load_network
from twincaps.books.transcription import Line, Points, Transcription
from twincaps.errors import ImageError, UsageError
from twincaps.files import PathLike, expanded
from twincaps.images import decoding
from twincaps.images.planes import Corners
from twincaps.models.devices import pick_device

DIRECTIONS = ("ltr", "rtl", "ttb")
MUCH_INK = 0.4


@dataclass(frozen=True, eq=False)
class PageLayout:
    """`grey` and `lines` are in a frame where the writing is upright and runs across.

    That is the picture, given `turns` quarter turns to the left, and transposed for `ttb`.
    `initials` has the drop capitals, by the numbers of their lines. `missed` is the share of the
    ink that is in no line. If the lines come from a file, `given` has each as that file has it.
    """

    grey: Image.Image
    size: tuple[int, int]  # of the picture
    direction: str
    turns: int = 0
    lines: list[TextLine] = field(default_factory=list)
    initials: dict[int, TextLine] = field(default_factory=dict)
    missed: float = 0.0
    given: dict[TextLine, TextLine] | None = None
    notes: list[str] = field(default_factory=list)  # on that file

    @property
    def is_transposed(self) -> bool:
        return self.direction == "ttb"

    @cached_property
    def line_height(self) -> float:
        return usual_line_height(self.lines) if self.lines else max(8.0, min(self.size) / 30)

    @property
    def warnings(self) -> list[str]:
        if not self.lines:
            return ["No lines of writing were found."]
        if self.missed > MUCH_INK:
            return [
                f"{self.missed:.0%} of the ink is in no line. It may be a picture, or writing that "
                "was missed. Check the lines with --html."
            ]
        if not self.given and has_a_table(self.lines):
            return [
                "It seems to hold a table, which is read column by column. Check the lines and "
                "their order with --html."
            ]
        return self.notes

    @cached_property
    def _to_picture(self) -> np.ndarray:
        width, height = self.size
        back = [
            [[1, 0, 0], [0, 1, 0]],
            [[0, -1, width], [1, 0, 0]],
            [[-1, 0, width], [0, -1, height]],
            [[0, 1, 0], [-1, 0, height]],
        ]
        return np.array(back[self.turns], float)[:, [1, 0, 2] if self.is_transposed else [0, 1, 2]]

    def to_picture(self, points: Curve) -> Curve:
        return np.asarray(points @ self._to_picture[:, :2].T + self._to_picture[:, 2])

    def from_picture(self, points: Curve) -> Curve:
        return np.asarray((points - self._to_picture[:, 2]) @ self._to_picture[:, :2])

    def pixels(self, points: Curve) -> Points:
        """Each is a pixel of the picture."""
        found = np.rint(self.to_picture(points)).clip(0, np.subtract(self.size, 1))
        return [(x, y) for x, y in found.astype(int).tolist()]

    def box(self, points: Curve) -> Corners:
        return self.boxes(points[None])[0]

    def boxes(self, points: np.ndarray) -> list[Corners]:
        """Round each row of points: in the picture, and at least a pixel wide and high."""
        found = np.rint(self.to_picture(points))
        first = found.min(1).clip(0, np.subtract(self.size, 1))
        return list(
            map(tuple, np.c_[first, found.max(1).clip(first + 1, self.size)].astype(int).tolist())
        )

    def record(self, line: TextLine) -> Line:
        """With no text. In a column, the baseline runs down its middle, as PAGE has it."""
        baseline = line.baseline - (0, (line.ascent - line.descent) / 2 * self.is_transposed)
        baseline = self.given[line].baseline if self.given else baseline
        outline = line.outline
        return Line(
            self.box(outline), "", [], self.pixels(outline), self.pixels(baseline), line.region + 1
        )


def check_direction(direction: str) -> None:
    if direction not in DIRECTIONS:
        raise UsageError(f"The direction is {direction!r}. Use {', '.join(DIRECTIONS)}.")


def unlined(picture: Image.Image, direction: str, turns: int) -> PageLayout:
    grey = grey_page(picture).rotate(90 * turns, expand=True)
    grey = grey.transpose(Image.Transpose.TRANSPOSE) if direction == "ttb" else grey
    return PageLayout(grey, picture.size, direction, turns)


def segment(picture: Image.Image, finder: LineFinder, direction: str, turns: int = 0) -> PageLayout:
    grey = (page := unlined(picture, direction, turns)).grey
    lines = find_lines(finder, grey)
    for _ in range(2):  # once they are drawn out, the parts of a broken line may meet
        page = replace(page, lines=in_reading_order(lines, direction))
        lines, initials, missed = leftovers(grey, page.lines, page.line_height, direction == "rtl")
        if lines == page.lines or len(between_gutters(lines)) >= len(lines):
            break
    return replace(page, lines=lines, initials=initials, missed=missed)


def as_given(picture: Image.Image, file: LayoutFile, direction: str) -> PageLayout:
    if file.is_downwards and direction != "ttb":
        raise ImageError("its lines run down the page. Give the direction ttb")
    given = file.lines(picture, direction == "ttb")
    lines = settled(LinedPage(grey := grey_page(picture, direction == "ttb"), given)).lines
    page = PageLayout(grey, picture.size, direction, 0, lines, notes=file.warnings)
    return replace(page, given=dict(zip(lines, given, strict=True)))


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

    def page(self, scan: Scan) -> PageLayout:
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
