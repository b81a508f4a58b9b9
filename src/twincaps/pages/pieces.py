"""Cut a line too finely, and list the runs of neighbouring pieces that may be a symbol."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from twincaps.pages.lines import WrittenLine
from twincaps.pages.marks import Mark
from twincaps.pages.valleys import valleys

MAX_NECK, MIN_PIECE = 2.2, 1.0  # in pens
MAX_WIDTH, MAX_INNER_GAP = 4.0, 0.8  # in heights of the line's usual mark
MAX_MARKS, MAX_CUT_PIECES = 8, 5  # in a run of whole marks, and in one that ends at a cut


@dataclass(frozen=True)
class Pieces:
    """In the order of their middles. A boundary i lies before piece i.

    `gaps` is the paper at each boundary, or less than 0 where its two sides overlap. `is_cut` says
    whether a mark has pieces on both sides of it.
    """

    marks: list[Mark]
    owners: np.ndarray
    gaps: np.ndarray
    is_cut: np.ndarray

    def runs(self, height: float) -> Iterator[tuple[int, int]]:
        """The first and the last boundary of each."""
        gaps, is_cut = self.gaps.tolist(), self.is_cut.tolist()
        for start, first in enumerate(self.marks):
            left, right, owners = first.left, first.right, set()
            for end in range(start + 1, len(self.marks) + 1):
                last = self.marks[end - 1]
                left, right = min(left, last.left), max(right, last.right)
                owners.add(self.owners[end - 1])
                is_whole = not (is_cut[start] or is_cut[end])
                if len(owners) > MAX_MARKS or (
                    end > start + 1 and right - left > MAX_WIDTH * height
                ):
                    break
                if is_whole or end - start <= MAX_CUT_PIECES:
                    yield start, end
                if gaps[end] > MAX_INNER_GAP * height:
                    break


def pieces_of(line: WrittenLine) -> Pieces:
    owned = [
        (piece, owner) for owner, mark in enumerate(line.marks) for piece in _cut(mark, line.pen)
    ]
    owned.sort(key=lambda each: _place(each[0], line))
    marks, owners = [piece for piece, _ in owned], np.array([owner for _, owner in owned])
    reached = np.maximum.accumulate([mark.right for mark in marks])
    ahead = np.minimum.accumulate([mark.left for mark in marks[::-1]])[::-1]
    last = np.zeros(len(line.marks), dtype=int)
    np.maximum.at(last, owners, np.arange(len(marks)))
    is_cut = np.maximum.accumulate(last[owners]) > np.arange(len(marks))
    return Pieces(
        marks, owners, np.r_[np.inf, ahead[1:] - reached[:-1], np.inf], np.r_[False, is_cut]
    )


def _place(piece: Mark, line: WrittenLine) -> float:
    """Its ink near the line's middle counts most, so that a flourish does not move it."""
    away = (piece.rows - line.axis(piece.centre[0])) / line.height
    return float(np.average(piece.columns, weights=1 / (1 + 16 * away**2)))


def _cut(mark: Mark, pen: float) -> list[Mark]:
    """At each neck: a column with little ink, between two with more."""
    columns = mark.columns - mark.left
    thickness = ndimage.gaussian_filter1d(np.bincount(columns).astype(float), pen / 6)
    found = valleys(thickness, MAX_NECK * pen, pen / 2, max(1, 1.5 * pen))
    necks = [each for each in found if MIN_PIECE * pen <= each <= mark.width - MIN_PIECE * pen]
    if not necks:
        return [mark]
    return [
        mark.part((start <= columns) & (columns < end))
        for start, end in pairwise([0, *necks, mark.width])
    ]
