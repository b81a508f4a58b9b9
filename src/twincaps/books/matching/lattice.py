"""Cut a line too finely, and list every run of neighbouring pieces that may be a symbol."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import ndimage

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.models.search import Numbers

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


class Lattice:
    """Each array has an entry for each run. Lengths are in the pixels of the lines' pictures."""

    def __init__(self, lines: list[LinePicture]) -> None:
        self.pictures, self.pen = lines, lines[0].pen if lines else 1.0
        self.pieces: list[Component] = []
        self.piece_lines: list[int] = []
        measures: list[Any] = [[np.empty(0, kind) for kind in "qqqddddqd??"]]
        for number, line in enumerate(lines):
            if not line.components:
                continue
            pieces = pieces_of(line)
            starts, ends = np.array(list(pieces.runs(line.height))).T
            first = len(self.pieces)
            own = first + starts, first + ends, number, *_measures(line, pieces, starts, ends)
            measures.append(np.broadcast_arrays(*own))
            self.pieces += pieces.components
            self.piece_lines += [number] * len(pieces.components)
        columns = [np.concatenate(column) for column in zip(*measures, strict=True)]
        self._starts, self._ends = columns[:2]
        self._set(columns[2:])
        self._given: list[tuple[Hashable, Component]] = []
        self._is_taken = np.zeros(len(self._starts), dtype=bool)

    def _set(self, columns: list[np.ndarray]) -> None:
        self._columns = columns
        # The drop is below the line's axis. The gap and the cut are before the run.
        self.lines, self.line_heights, self.widths, self.heights, self.drops = columns[:5]
        self.areas, self.gaps, self.is_cut, self.is_cluster = columns[5:]

    def __len__(self) -> int:
        return len(self.lines)

    def with_given(
        self, given: Sequence[tuple[Hashable, Component, LinePicture]], taken: Sequence[int]
    ) -> "Lattice":
        """Every path will pass over the `taken` pieces, and end with the given ink.

        Each of those has a name, and a line, which may be a new one.
        """
        new, rows = copy.copy(self), []
        new.pictures = list(dict.fromkeys([*self.pictures, *(line for *_, line in given)]))
        for _, ink, line in given:
            sizes = ink.width, ink.height, ink.centre[1] - line.axis, ink.area
            rows.append((new.pictures.index(line), line.height, *sizes, np.inf, False, False))
        if rows:
            new._set(list(map(np.append, self._columns, zip(*rows, strict=True))))
        new._given = [(name, component) for name, component, _ in given]
        before = np.r_[0, np.isin(np.arange(len(self.pieces)), taken).cumsum()]
        new._is_taken = before[self._ends] > before[self._starts]
        return new

    def name(self, run: int) -> Hashable:
        """The same in every lattice that comes from this page's."""
        return run if run < len(self._starts) else self._given[run - len(self._starts)][0]

    def picture(self, run: int) -> LinePicture:
        return self.pictures[self.lines[run]]

    def component(self, run: int) -> Component:
        if run >= len(self._starts):
            return self._given[run - len(self._starts)][1]
        return Component.joined(self.pieces[self._starts[run] : self._ends[run]])

    def first_path(self) -> Numbers:
        """Before anything is matched: the clusters, or failing those, as few cuts as can be."""
        clusters = np.flatnonzero(self.is_cluster[: len(self._starts)] & ~self._is_taken)
        if not len(clusters):
            return self.best_path(-self.is_cut.astype(float))
        return np.append(clusters, np.arange(len(self._starts), len(self)))

    def best_path(self, values: np.ndarray) -> Numbers:
        """The runs that cover every piece once, with the greatest sum (Viterbi 1967)."""
        passing = np.where(self._ends - self._starts == 1, 0, -np.inf)
        values = np.where(self._is_taken, passing, values[: len(self._starts)])
        boundary = len(self.pieces)
        best, back = [0.0] + [-np.inf] * boundary, [0] * (boundary + 1)
        runs = zip(self._starts.tolist(), self._ends.tolist(), values.tolist(), strict=True)
        for run, (start, end, value) in enumerate(runs):
            if (total := best[start] + value) > best[end]:
                best[end], back[end] = total, run
        path = []
        while boundary:
            path.append(back[boundary])
            boundary = self._starts[path[-1]]
        free = [run for run in reversed(path) if not self._is_taken[run]]
        return np.array([*free, *range(len(self._starts), len(self))], np.int64)


def _measures(line: LinePicture, pieces: Pieces, starts: Numbers, ends: Numbers) -> tuple[Any, ...]:
    def over_runs(combine: np.ufunc, values: list[int]) -> np.ndarray:
        return combine.reduceat(np.array([*values, 0]), np.ravel([starts, ends], "F"))[::2]

    left = over_runs(np.minimum, [piece.left for piece in pieces.components])
    top = over_runs(np.minimum, [piece.top for piece in pieces.components])
    right = over_runs(np.maximum, [piece.right for piece in pieces.components])
    bottom = over_runs(np.maximum, [piece.bottom for piece in pieces.components])
    areas = over_runs(np.add, [piece.area for piece in pieces.components])
    drops = (top + bottom) / 2 - line.axis
    # A cluster has paper on both sides, and none within.
    is_open = pieces.gaps > 0
    is_cluster = (
        is_open[starts]
        & is_open[ends]
        & (np.diff(is_open.cumsum()[[starts, ends]], axis=0)[0] == 1)
    )
    sizes = right - left, bottom - top, drops, areas
    return line.height, *sizes, pieces.gaps[starts], pieces.is_cut[starts], is_cluster
