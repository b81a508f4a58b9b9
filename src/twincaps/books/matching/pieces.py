"""Cut a line too finely, and list the runs of neighbouring pieces that may be a symbol."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture

MAX_NECK, MIN_PIECE = 2.2, 1.0  # in pens
MAX_WIDTH, MAX_INNER_GAP = 4.0, 0.8  # in heights of the line's usual component
MAX_COMPONENTS, MAX_CUT_PIECES = 8, 5  # in a run of whole components, and in one that ends at a cut


@dataclass(frozen=True)
class Pieces:
    """In the order of their middles. A boundary i lies before piece i.

    `gaps` is the paper at each boundary, or less than 0 where its two sides overlap. `is_cut` says
    whether a component has pieces on both sides of it.
    """

    components: list[Component]
    owners: np.ndarray
    gaps: np.ndarray
    is_cut: np.ndarray

    def runs(self, height: float) -> Iterator[tuple[int, int]]:
        """The first and the last boundary of each."""
        gaps, is_cut = self.gaps.tolist(), self.is_cut.tolist()
        for start, first in enumerate(self.components):
            left, right, owners = first.left, first.right, set()
            for end in range(start + 1, len(self.components) + 1):
                last = self.components[end - 1]
                left, right = min(left, last.left), max(right, last.right)
                owners.add(self.owners[end - 1])
                is_whole = not (is_cut[start] or is_cut[end])
                if len(owners) > MAX_COMPONENTS or (
                    end > start + 1 and right - left > MAX_WIDTH * height
                ):
                    break
                if is_whole or end - start <= MAX_CUT_PIECES:
                    yield start, end
                if gaps[end] > MAX_INNER_GAP * height:
                    break


def pieces_of(line: LinePicture) -> Pieces:
    owned = [
        (piece, owner)
        for owner, component in enumerate(line.components)
        for piece in _cut(component, line.pen)
    ]
    owned.sort(key=lambda each: _place(each[0], line))
    components, owners = [piece for piece, _ in owned], np.array([owner for _, owner in owned])
    reached = np.maximum.accumulate([component.right for component in components])
    ahead = np.minimum.accumulate([component.left for component in components[::-1]])[::-1]
    last = np.zeros(len(line.components), dtype=int)
    np.maximum.at(last, owners, np.arange(len(components)))
    is_cut = np.maximum.accumulate(last[owners]) > np.arange(len(components))
    return Pieces(
        components, owners, np.r_[np.inf, ahead[1:] - reached[:-1], np.inf], np.r_[False, is_cut]
    )


def _place(piece: Component, line: LinePicture) -> float:
    """Its ink near the line's middle counts most, so that a flourish does not move it."""
    away = (piece.rows - line.axis) / line.height
    return float(np.average(piece.columns, weights=1 / (1 + 16 * away**2)))


def _cut(component: Component, pen: float) -> list[Component]:
    """At each neck: a column with little ink, between two with more."""
    from scipy import signal  # it takes most of a second, and a reader does without

    columns = component.columns - component.left
    thickness = ndimage.gaussian_filter1d(np.bincount(columns).astype(float), pen / 6)
    found, _ = signal.find_peaks(-thickness, -MAX_NECK * pen, None, max(1, 1.5 * pen), pen / 2)
    necks = [each for each in found if MIN_PIECE * pen <= each <= component.width - MIN_PIECE * pen]
    if not necks:
        return [component]
    return [
        component.part((start <= columns) & (columns < end))
        for start, end in pairwise([0, *necks, component.width])
    ]
