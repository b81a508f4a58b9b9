"""Every run of pieces that may be a symbol, and the best way through each line."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.matching.pieces import Pieces, pieces_of
from twincaps.models.search import Numbers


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
