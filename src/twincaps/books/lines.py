"""A line of writing as a baseline with a height, and a page as the line finder sees it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from twincaps.images.planes import Plane
from twincaps.images.shades import best_shade, for_display

Curve = NDArray[np.float64]  # (points, 2): x and y

LINE_HEIGHT = 24  # pixels: the size at which the line finder does best


@dataclass(frozen=True, eq=False)
class TextLine:
    """In a frame where the writing runs across. Its `baseline` goes from left to right."""

    baseline: Curve
    ascent: float
    descent: float
    region: int = 0

    @property
    def height(self) -> float:
        return self.ascent + self.descent

    @property
    def left(self) -> float:
        return float(self.baseline[0, 0])

    @property
    def right(self) -> float:
        return float(self.baseline[-1, 0])

    @property
    def length(self) -> float:
        return self.right - self.left

    @property
    def outline(self) -> Curve:
        above, below = self.baseline - (0, self.ascent), self.baseline + (0, self.descent)  # noqa: RUF005
        return np.concatenate([above, below[::-1]])

    def level(self, x: float | np.ndarray) -> np.ndarray:
        """The baseline's y."""
        return np.asarray(np.interp(x, *self.baseline.T))

    def moved(self, move: Callable[[Curve], Curve], scale: float = 1.0) -> "TextLine":
        points = move(self.baseline)
        points = points if points[0, 0] <= points[-1, 0] else points[::-1]
        return TextLine(points, self.ascent * scale, self.descent * scale, self.region)

    def lowered(self, drop: float) -> "TextLine":
        """The baseline moves, and the outline stays."""
        drop = float(np.clip(drop, -0.7 * self.ascent, self.descent - 0.08 * self.height))
        moved = self.baseline + np.array([0, drop])
        return replace(self, baseline=moved, ascent=self.ascent + drop, descent=self.descent - drop)


@dataclass(frozen=True, eq=False)
class LinedPage:
    grey: Image.Image
    lines: list[TextLine]

    @cached_property
    def paper(self) -> int:
        return paper_shade(self.grey)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """Of each baseline: (lines, 2, 2), the least x and y and then the greatest."""
        each = [(line.baseline.min(0), line.baseline.max(0)) for line in self.lines]
        return np.reshape(each, (-1, 2, 2))

    def lines_near(self, low: np.ndarray, high: np.ndarray) -> list[TextLine]:
        """Those whose baseline may pass through this box."""
        meets = ((self.bounds[:, 0] < high) & (self.bounds[:, 1] > low)).all(1)
        return [self.lines[place] for place in np.flatnonzero(meets)]

    @cached_property
    def line_height(self) -> float:
        return usual_line_height(self.lines) if self.lines else LINE_HEIGHT


def usual_line_height(lines: list[TextLine]) -> float:
    """The median, in which a line counts by how many symbols it could hold."""
    heights = np.array([line.height for line in lines])
    weights = np.array([line.length + 1 for line in lines]) / heights
    return float(np.quantile(heights, 0.5, weights=weights, method="inverted_cdf"))


def grey_page(picture: Image.Image, downwards: bool = False) -> Image.Image:
    """Eight bits. A page that is written downwards is transposed, so that its lines run across."""
    grey = for_display(best_shade(picture))
    return grey.transpose(Image.Transpose.TRANSPOSE) if downwards else grey


def paper_shade(grey: Image.Image) -> int:
    return int(np.searchsorted(np.cumsum(grey.histogram()), grey.width * grey.height / 2))


def contrast(grey: Image.Image, paper: int) -> Plane:
    """0 on the usual paper, and about −1 in black ink. Faint marks stay faint."""
    return (np.asarray(grey, np.float32) - paper) / np.float32(max(paper, 255 - paper))


def settled(page: LinedPage) -> LinedPage:
    """With each baseline at the foot of its letters. Some people draw it through their middle."""
    if not page.lines:
        return page
    shades, drops = np.asarray(page.grey), np.linspace(-0.2, 0.45, 27)
    profile = np.zeros(len(drops))
    for line in page.lines:
        xs = np.arange(line.left, line.right + 1)
        rows = (line.level(xs) + page.line_height * drops[:, None]).astype(int)
        columns = xs.astype(int).clip(0, shades.shape[1] - 1)
        profile += shades[rows.clip(0, len(shades) - 1), columns].sum(1)
    rise = profile[4:] - profile[:-4]
    drop = page.line_height * drops[2:-2][rise.argmax()]
    return LinedPage(page.grey, [line.lowered(drop) for line in page.lines])
