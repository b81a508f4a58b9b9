"""Sort a page's marks into its lines of writing."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.errors import ImageError
from twincaps.images.planes import NEIGHBOURS
from twincaps.images.shades import best_shade
from twincaps.pages.marks import Mark, find_marks, side_by_side, usual
from twincaps.pages.scan import Scan, scan

DOT_GAP = 2  # pens
MANY_SYMBOLS = 8  # in a line: more than one symbol has parts
MIN_HEIGHT = 6  # pixels: lower marks are specks
# The other lengths are in heights of the page's usual mark.
BLUR = (0.3, 2.5)  # down and across
BODY, MIN_PITCH, MAX_REACH, MAX_HEIGHT = 0.45, 0.8, 1.5, 6


@dataclass(frozen=True)
class Axis:
    """The middle of a line."""

    level: float
    slope: float

    def __call__(self, x: Any) -> Any:
        return self.level + self.slope * x


@dataclass(frozen=True)
class WrittenLine:
    marks: list[Mark]
    axis: Axis
    height: float  # of its usual mark
    pen: float


def usual_height(marks: list[Mark]) -> float:
    """A blot or a picture counts no more than a large symbol."""
    areas = np.array([mark.area for mark in marks])
    return usual([mark.height for mark in marks], areas.clip(max=np.quantile(areas, 0.9)), 0.6)


def find_lines(scan: Scan) -> list[WrittenLine]:
    """From the top down."""
    found = find_marks(scan.strength)
    marks = found.marks
    if not marks or (height := usual_height(marks)) < MIN_HEIGHT:
        return []
    marks = [mark for mark in marks if not _is_no_writing(mark, height)]
    axes = sorted(
        _axes(marks, scan, height), key=lambda axis: float(axis(scan.strength.shape[1] / 2))
    )
    members: list[list[Mark]] = [[] for _ in axes]
    strays: list[tuple[Mark, list[Mark]]] = []
    levels, slopes = np.array([[axis.level, axis.slope] for axis in axes]).reshape(-1, 2).T
    for mark in marks if axes else []:
        x, y = mark.centre
        middles = levels + slopes * x
        crossed = np.flatnonzero((mark.top < middles) & (middles < mark.bottom))
        if len(crossed) > 1:  # two lines touch
            nearest = np.abs(mark.rows[:, None] - middles[crossed]).argmin(1)
            for place in np.unique(nearest):
                members[crossed[place]].append(mark.part(nearest == place))
        elif len(crossed):
            members[crossed[0]].append(mark)
        elif (distances := np.abs(middles - y)).min() < MAX_REACH * height:
            strays.append((mark, members[distances.argmin()]))
    # The picture's edge cuts through neighbouring lines, but in a tight crop it touches dots too.
    kept = [
        (mark, line)
        for mark, line in strays
        if not scan.is_cut_off(mark.rows, mark.columns)
        or any(_is_dot_of(mark, other, found.pen) for other in line)
    ]
    for mark, line in kept:
        line.append(mark)
    return [
        WrittenLine(own, axis, max(usual_height(own), 0.6 * height), found.pen)
        for own, axis in zip(members, axes, strict=True)
        if own
    ]


def line_of(mark: Mark, lines: list[WrittenLine]) -> tuple[int, WrittenLine]:
    """The nearest line and its number, or a new one after the last if none is near."""
    x, y = mark.centre
    number, line = min(enumerate(lines), key=lambda each: abs(each[1].axis(x) - y))
    if abs(drop := y - line.axis(x)) < MAX_REACH * line.height:
        return number, line
    return len(lines), replace(line, marks=[], axis=Axis(line.axis.level + drop, line.axis.slope))


def has_many_symbols(picture: Image.Image) -> bool:
    """A quick look at a small copy."""
    small = best_shade(picture).reduce(-(-max(picture.size) // 800))
    with suppress(ImageError):
        lines = find_lines(scan(small))
        rows = [[mark for mark in line.marks if mark.height > line.height / 2] for line in lines]
        return any(len(side_by_side(row, 0)) >= MANY_SYMBOLS for row in rows)
    return False


def _is_dot_of(mark: Mark, body: Mark, pen: float) -> bool:
    """Or its accent, or a comma after it."""
    across = max(mark.left - body.right, body.left - mark.right)
    down = max(mark.top - body.bottom, body.top - mark.bottom)
    is_over = body.left <= mark.centre[0] <= body.right
    is_comma = body.centre[1] < mark.top < body.bottom and 0 < across < 2 * DOT_GAP * pen
    return (is_over and 0 <= down < DOT_GAP * pen) or is_comma


def _is_no_writing(mark: Mark, height: float) -> bool:
    """A picture or a border, or what is left of a rule."""
    return mark.height > MAX_HEIGHT * height or (mark.width > 5 * height > 8 * mark.height)


def _axes(marks: list[Mark], scan: Scan, height: float) -> list[Axis]:
    """A ridge of the blurred ink is a line if it runs through marks that no heavier one does."""
    bodies = [mark for mark in marks if mark.height >= BODY * height]
    left, right, top, bottom, area = (
        np.array([(m.left, m.right, m.top, m.bottom, m.area) for m in bodies]).reshape(-1, 5).T
    )
    is_whole = np.array([not scan.is_cut_off(mark.rows, mark.columns) for mark in bodies], bool)
    is_whole |= bottom - top > 0.9 * height
    axes: list[Axis] = []
    free = np.ones(len(bodies), dtype=bool)
    for axis, first, last in _ridges(bodies, scan.strength.shape, height):
        middles, middle = axis((left + right) / 2), (first + last) / 2
        crossed = (top < middles) & (middles < bottom)
        here = crossed & (right > first) & (left < last)
        own = here & free & (is_whole | (not axes))
        is_apart = all(abs(axis(middle) - other(middle)) > MIN_PITCH * height for other in axes)
        if is_apart and area[own].sum() > area[here].sum() / 2:
            axes.append(axis)
            free &= ~crossed
    return axes


def _ridges(
    marks: list[Mark], shape: tuple[int, ...], height: float
) -> list[tuple[Axis, float, float]]:
    """Each with its first and last x, the heaviest first."""
    if not marks:
        return []
    cell, ink = max(1, int(height / 8)), Mark.joined(marks)
    density = np.zeros([side // cell + 1 for side in shape], np.float32)
    np.add.at(density, (ink.rows // cell, ink.columns // cell), np.float32(1 / cell**2))
    blurred = ndimage.gaussian_filter(density, np.array(BLUR) * height / cell, mode="constant")
    peaks = (blurred == ndimage.maximum_filter1d(blurred, 3, axis=0)) & (blurred > 0.002)
    ridges = []
    for rows, columns in ndimage.value_indices(
        ndimage.label(peaks, NEIGHBOURS)[0], ignore_value=0
    ).values():
        weights, xs, ys = blurred[rows, columns], (columns + 0.5) * cell, (rows + 0.5) * cell
        x, y = np.average([xs, ys], axis=1, weights=weights)
        # A short ridge says little of its slope, and the page has been straightened.
        spread = np.average((xs - x) ** 2, weights=weights) + (3 * height) ** 2
        slope = np.average((xs - x) * (ys - y), weights=weights) / spread
        ridges.append((weights.sum(), (Axis(y - slope * x, slope), xs.min(), xs.max())))
    return [ridge for _, ridge in sorted(ridges, key=lambda each: -each[0])]
