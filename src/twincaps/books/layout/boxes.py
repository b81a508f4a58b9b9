"""From a box that a person gives, in the picture's pixels, to the ink that they mean."""

from dataclasses import dataclass

import numpy as np

from twincaps.books.components import INKED, Component
from twincaps.books.layout.page import PageLayout
from twincaps.books.layout.straightening import BEYOND, HEIGHT, LinePicture, line_picture
from twincaps.books.lines import TextLine
from twincaps.errors import TwincapsError
from twincaps.images.planes import Corners

GRAZED = 0.2  # of a piece: with less than this inside, it is a neighbour's
FAINT = 0.25


@dataclass(frozen=True)
class Ink:
    """Some pixels of a line's picture."""

    line: LinePicture
    pixels: Component

    @property
    def box(self) -> Corners:
        return self.line.box(self.pixels)

    def within(self, box: Corners) -> "Ink":
        points = self.line.points(self.pixels)
        is_inside = np.asarray(((points >= box[:2]) & (points < box[2:])).all(1))
        return Ink(self.line, self.pixels.part(is_inside))


class BoxedInk:
    def __init__(self, page: PageLayout, lines: list[LinePicture], pieces: list[Ink]) -> None:
        self._page, self._lines, self._pieces = page, list(lines), pieces
        self._boxes = np.reshape([piece.box for piece in pieces], (-1, 4))
        self._found: dict[Corners, tuple[Ink, list[int]]] = {}

    def ink(self, box: Corners) -> Ink:
        if not (ink := self.find(box)[0]).pixels.area:
            raise TwincapsError("There is no ink in that box. Draw it round a symbol.")
        return ink

    def find(self, box: Corners) -> tuple[Ink, list[int]]:
        """Its ink, which may be none, and the numbers of the pieces that it takes most of."""
        if box not in self._found:
            self._found[box] = self._search(box)
        return self._found[box]

    def middle(self, box: Corners) -> Ink:
        """One pixel, to hold the place of a decided box in which this release finds no ink."""
        line = self.find(box)[0].line
        xs, ys = line.strip.from_page(self._corners(box))
        y, x = np.clip([ys.mean(), xs.mean()], 0, np.subtract(line.strength.shape, 1)).astype(int)
        return Ink(line, Component(np.array([y]), np.array([x])))

    def _search(self, box: Corners) -> tuple[Ink, list[int]]:
        starts, ends = self._boxes[:, :2], self._boxes[:, 2:]
        whole = np.flatnonzero(((starts >= box[:2]) & (ends <= box[2:])).all(1)).tolist()
        # Whole pieces that fill the box are all that is meant, whatever hangs over into it.
        if whole and (*starts[whole].min(0), *ends[whole].max(0)) == box:
            return _of_one_line([self._pieces[number] for number in whole]), whole
        touched = np.flatnonzero(((starts < box[2:]) & (ends > box[:2])).all(1)).tolist()
        parts = {number: self._pieces[number].within(box) for number in touched}
        shares = {n: part.pixels.area / self._pieces[n].pixels.area for n, part in parts.items()}
        kept = [parts[number] for number, share in shares.items() if share > GRAZED]
        taken = [number for number, share in shares.items() if share > 0.5]
        return _of_one_line(kept) if kept else self._stray_ink(box), taken

    def _stray_ink(self, box: Corners) -> Ink:
        """What no line has: it was faint, taken for a rule or a speck, or far from any line."""
        corners = self._corners(box)
        line = self._line_at(corners)
        xs, ys = line.strip.from_page(corners)
        left, right, top, bottom = np.clip([xs.min(), xs.max() + 1, ys.min(), ys.max() + 1], 0, 1e9)
        strength = line.strength[int(top) : int(bottom), int(left) : int(right)]
        rows, columns = np.nonzero(strength > max(FAINT, INKED * min(1, strength.max(initial=0))))
        return Ink(line, Component(rows + int(top), columns + int(left))).within(box)

    def _line_at(self, corners: np.ndarray) -> LinePicture:
        """The nearest line whose picture holds the box, or else a new one."""
        near = {}
        for line in self._lines:
            xs, ys = line.strip.from_page(corners)
            is_along = xs.min() > -BEYOND and xs.max() < line.strength.shape[1]
            if is_along and (away := abs(ys.mean() - line.axis)) < 0.7 * HEIGHT:
                near[line] = away
        if near:
            return min(near, key=near.__getitem__)
        (left, top), (right, bottom) = corners.min(0), corners.max(0)
        height = max(self._page.line_height if self._page.lines else 0, 1.3 * (bottom - top))
        level = min(bottom, (top + bottom + height) / 2)
        baseline = np.array([[left, level], [right, level]])
        self._lines.append(
            line_picture(self._page, TextLine(baseline, 0.75 * height, 0.25 * height))
        )
        return self._lines[-1]

    def _corners(self, box: Corners) -> np.ndarray:
        return self._page.from_picture(
            np.array([(x, y) for x in box[::2] for y in box[1::2]], float)
        )


def _of_one_line(parts: list[Ink]) -> Ink:
    """The line that has most of the ink."""
    line = max(parts, key=lambda one: sum(p.pixels.area for p in parts if p.line is one.line)).line
    return Ink(line, Component.joined([part.pixels for part in parts if part.line is line]))
