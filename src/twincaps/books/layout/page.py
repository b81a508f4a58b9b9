"""A page's layout: its lines in reading order, found by the line finder or taken from a file."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from PIL import Image

from twincaps.books.formats.layout_file import LayoutFile
from twincaps.books.layout.leftovers import leftovers
from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.order import in_reading_order
from twincaps.books.layout.tracing import find_lines
from twincaps.books.lines import Curve, LinedPage, TextLine, grey_page, settled, usual_line_height
from twincaps.books.transcription import Line, Points
from twincaps.errors import ImageError, UsageError
from twincaps.images.planes import Corners

DIRECTIONS = ("ltr", "rtl", "ttb")
MUCH_INK = 0.4


@dataclass(frozen=True, eq=False)
class Page:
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
        """In the picture, and at least a pixel wide and high."""
        found = np.rint(self.to_picture(points))
        first = found.min(0).clip(0, np.subtract(self.size, 1))
        (left, top), (right, bottom) = first, found.max(0).clip(first + 1, self.size)
        return int(left), int(top), int(right), int(bottom)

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


def unlined(picture: Image.Image, direction: str, turns: int) -> Page:
    grey = grey_page(picture).rotate(90 * turns, expand=True)
    grey = grey.transpose(Image.Transpose.TRANSPOSE) if direction == "ttb" else grey
    return Page(grey, picture.size, direction, turns)


def segment(picture: Image.Image, finder: LineFinder, direction: str, turns: int = 0) -> Page:
    grey = (page := unlined(picture, direction, turns)).grey
    page = replace(page, lines=in_reading_order(find_lines(finder, grey), direction))
    lines, initials, missed = leftovers(grey, page.lines, page.line_height, direction == "rtl")
    return replace(page, lines=lines, initials=initials, missed=missed)


def as_given(picture: Image.Image, file: LayoutFile, direction: str) -> Page:
    if file.is_downwards and direction != "ttb":
        raise ImageError("its lines run down the page. Give the direction ttb")
    given = file.lines(picture, direction == "ttb")
    lines = settled(LinedPage(grey := grey_page(picture, direction == "ttb"), given)).lines
    page = Page(grey, picture.size, direction, 0, lines, notes=file.warnings)
    return replace(page, given=dict(zip(lines, given, strict=True)))
