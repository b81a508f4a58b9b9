"""From a box that a person gives, in the picture's pixels, to the ink that they mean."""

import numpy as np

from twincaps.errors import TwincapsError
from twincaps.images.planes import Corners
from twincaps.pages.marks import INKED, Mark
from twincaps.pages.scan import Scan

GRAZED = 0.2  # of a piece: with less than this inside, it is a neighbour's
FAINT = 0.25


class BoxedInk:
    def __init__(self, pieces: list[Mark], scan: Scan) -> None:
        self._pieces, self._scan = pieces, scan
        self._boxes = np.array([scan.corners(piece.rows, piece.columns) for piece in pieces])
        self._found: dict[Corners, tuple[Mark | None, list[int]]] = {}

    def ink(self, box: Corners) -> Mark:
        if (mark := self.find(box)[0]) is None:
            raise TwincapsError("There is no ink in that box. Draw it round a symbol.")
        return mark

    def find(self, box: Corners) -> tuple[Mark | None, list[int]]:
        """Its ink, and the numbers of the pieces that it takes most of."""
        if box not in self._found:
            self._found[box] = self._search(box)
        return self._found[box]

    def middle(self, box: Corners) -> Mark:
        """One pixel, to hold the place of a decided box in which this release finds no ink."""
        x, y = self._corners_in_scan(box).mean(1, keepdims=True).astype(int)
        height, width = self._scan.strength.shape
        return Mark(y.clip(0, height - 1), x.clip(0, width - 1))

    def tight(self, mark: Mark) -> Corners:
        return self._scan.corners(mark.rows, mark.columns)

    def within(self, mark: Mark, box: Corners) -> Mark:
        x, y = self._scan.points(mark.columns + 0.5, mark.rows + 0.5)
        return mark.part((box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3]))

    def _search(self, box: Corners) -> tuple[Mark | None, list[int]]:
        starts, ends = self._boxes[:, :2], self._boxes[:, 2:]
        whole = np.flatnonzero(((starts >= box[:2]) & (ends <= box[2:])).all(1)).tolist()
        # Whole pieces that fill the box are all that is meant, whatever hangs over into it.
        if whole and (*starts[whole].min(0), *ends[whole].max(0)) == box:
            return Mark.joined([self._pieces[number] for number in whole]), whole
        touched = np.flatnonzero(((starts < box[2:]) & (ends > box[:2])).all(1)).tolist()
        parts = {number: self.within(self._pieces[number], box) for number in touched}
        shares = {number: part.area / self._pieces[number].area for number, part in parts.items()}
        kept = [parts[number] for number, share in shares.items() if share > GRAZED]
        taken = [number for number, share in shares.items() if share > 0.5]
        return Mark.joined(kept) if kept else self._stray_ink(box), taken

    def _stray_ink(self, box: Corners) -> Mark | None:
        """What no line has: it was faint, or taken for a rule or a speck."""
        corners = self._corners_in_scan(box)
        (left, top), (right, bottom) = (
            own.clip(0).astype(int) for own in (corners.min(1), corners.max(1) + 1)
        )
        strength = self._scan.strength[top:bottom, left:right]
        rows, columns = np.nonzero(strength > max(FAINT, INKED * min(1, strength.max(initial=0))))
        mark = self.within(Mark(rows + top, columns + left), box)
        return mark if mark.area else None

    def _corners_in_scan(self, box: Corners) -> np.ndarray:
        to_scan = np.linalg.inv(np.vstack([self._scan.to_picture, [0, 0, 1]]))[:2]
        return to_scan @ np.array([(x, y, 1) for x in box[::2] for y in box[1::2]]).T
