"""Each line as the line reader sees it: 48 rows, with its writing in the middle and at one size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.books.components import INKED, Component
from twincaps.books.layout.straightening import BEYOND, HEIGHT, PAST_THE_END, LinePicture
from twincaps.books.writing.glyphs import BODY, body_of
from twincaps.books.writing.labelled_line import ROWS
from twincaps.images.planes import Plane

ADVANCE = 19.0  # pixels from one plain symbol to the next, at which the network reads best
PAGE_WORTH = 6.0  # line heights of writing: how much the page's size counts in a line's
LINE_NOISE, PAGE_NOISE = 0.15, 0.35  # of the logarithm of a size
CAPITALS_ZOOM, CAPITALS_RISE = 1.3, 5.0  # the rise is in rows


@dataclass(frozen=True, eq=False)
class ScaledLine:
    """A pixel of `picture` becomes `across` by `down`, and its row `middle` goes to the middle."""

    picture: LinePicture
    middle: float
    across: float
    down: float

    @property
    def width(self) -> int:
        return max(1, int(self.picture.strength.shape[1] * self.across))

    @property
    def span(self) -> slice:
        """The pixels along it where its own ink may lie."""
        margin = int((BEYOND - PAST_THE_END) * HEIGHT * self.across)
        return slice(margin, max(margin + 1, self.width - margin))

    def zoomed(self, across: float, down: float) -> "ScaledLine":
        return ScaledLine(self.picture, self.middle, self.across * across, self.down * down)

    def as_capitals(self) -> "ScaledLine":
        """The body of a line of capitals or digits is taller than usual, and stands higher."""
        larger = self.zoomed(CAPITALS_ZOOM, CAPITALS_ZOOM)
        return replace(larger, middle=self.middle + CAPITALS_RISE / larger.down)

    @cached_property
    def ink(self) -> Plane:
        """(48, width). Faint strokes and its neighbours' ink stay, and rules go."""
        strength = self.picture.strength
        if (rules := self.picture.rules) is not None:
            fringe = ndimage.maximum_filter(rules, 5) & (strength < INKED)
            strength = strength * ~(rules | fringe)
        top, bottom = (self.middle + side * ROWS / 2 / self.down for side in (-1, 1))
        margin = int(max(0, -top, bottom - len(strength))) + 1
        padded = Image.fromarray(np.pad(strength, ((margin, margin), (0, 0))))
        right = min(padded.width, self.width / self.across)
        box = 0, top + margin, right, bottom + margin
        return np.array(padded.resize((self.width, ROWS), Image.Resampling.BILINEAR, box))

    @cached_property
    def profile(self) -> np.ndarray:
        """The area of its own ink at each pixel along it."""
        if not self.picture.components:
            return np.zeros(self.width)
        columns = np.concatenate([each.columns for each in self.picture.components])
        before = np.r_[0, np.bincount(columns).cumsum()] * self.across * self.down
        edges = np.arange(self.width + 1) / self.across
        return np.diff(np.interp(edges, np.arange(len(before)), before))

    def measures(self, ink: Component) -> tuple[float, float, float, float]:
        """Its centre along the line, its width and height, and its drop below the middle."""
        x, y = ink.centre
        sides = ink.width * self.across, ink.height * self.down
        return x * self.across, *sides, (y - self.middle) * self.down


def scaled_lines(pictures: Sequence[LinePicture], book: float | None = None) -> list[ScaledLine]:
    """Of one page. `book` is the `usual_body` of the other pages, if it is known.

    A line's size is measured roughly. So it counts only where it clearly differs from the page's,
    and the page's only where it clearly differs from the book's.
    """
    if not pictures:
        return []
    middles, bodies, lengths = _measured(pictures)
    usual = _median(bodies, lengths)
    settled = _drawn_to(book or usual, usual, PAGE_NOISE / np.sqrt(len(pictures)))
    bodies = _drawn_to(usual, bodies, LINE_NOISE) * settled / usual
    scales = BODY / bodies / [each.strip.scale for each in pictures]
    return [
        ScaledLine(picture, float(middle), float(scale), float(scale))
        for picture, middle, scale in zip(pictures, middles, scales, strict=True)
    ]


def usual_body(pages: Sequence[Sequence[LinePicture]]) -> float | None:
    """The height of the band that holds the middle half of a line's ink, in the pages' pixels."""
    measured = [_measured(pictures)[1:] for pictures in pages if pictures]
    return _median(*np.concatenate(measured, 1)) if measured else None


def _measured(pictures: Sequence[LinePicture]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each line's middle row, its body in the page's pixels, and how much writing it has."""
    middles, bodies, lengths = np.array([_body(each) for each in pictures]).T
    # The line finder's heights take no notice of which symbols a line happens to have.
    heights = np.array([each.strip.line.height for each in pictures])
    rows = heights * [each.strip.scale for each in pictures]
    baselines = np.array([each.strip.baseline_row for each in pictures])

    def blended(values: np.ndarray) -> np.ndarray:
        usual = _median(values, lengths)
        return np.asarray((lengths * values + PAGE_WORTH * usual) / (lengths + PAGE_WORTH))

    middles = baselines + rows * blended((middles - baselines) / rows)
    return middles, heights * blended(bodies / rows).clip(min=0.12), lengths


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights + 1e-6, method="inverted_cdf"))


def _drawn_to(usual: float, sizes: float | np.ndarray, noise: float) -> np.ndarray:
    away = np.log(sizes / usual)
    return np.asarray(usual * np.exp(away**5 / (away**4 + noise**4)))


def _body(picture: LinePicture) -> tuple[float, float, float]:
    """The middle and the height of its body, and the length of its writing in line heights."""
    if not picture.components:
        return picture.axis, HEIGHT / 4, 0
    ink = Component.joined(picture.components)
    counts = np.bincount(ink.rows)
    length = np.count_nonzero(np.bincount(ink.columns)) / HEIGHT
    return *body_of(np.arange(len(counts)) + 0.5, counts), length
