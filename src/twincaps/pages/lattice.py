"""Every run of pieces that may be a symbol, and the best way through each line."""

import copy
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from twincaps.models.search import Numbers
from twincaps.pages.lines import WrittenLine
from twincaps.pages.marks import Mark
from twincaps.pages.pieces import Pieces, pieces_of


class Lattice:
    """Each array has an entry for each run. Lengths are in the scan's pixels."""

    def __init__(self, lines: list[WrittenLine]) -> None:
        self.pen = lines[0].pen
        self.pieces: list[Mark] = []
        measures = []
        for number, line in enumerate(lines):
            pieces = pieces_of(line)
            starts, ends = np.array(list(pieces.runs(line.height))).T
            first = len(self.pieces)
            own = first + starts, first + ends, number, *_measures(line, pieces, starts, ends)
            measures.append(np.broadcast_arrays(*own))
            self.pieces += pieces.marks
        columns = [np.concatenate(column) for column in zip(*measures, strict=True)]
        self._starts, self._ends = columns[:2]
        self._set(columns[2:])
        self._given: list[tuple[Hashable, Mark]] = []
        self._is_taken = np.zeros(len(self._starts), dtype=bool)

    def _set(self, columns: list[np.ndarray]) -> None:
        self._columns = columns
        # The drop is below the line's axis. The gap and the cut are before the run.
        self.lines, self.line_heights, self.widths, self.heights, self.drops = columns[:5]
        self.areas, self.gaps, self.is_cut, self.is_cluster = columns[5:]

    def __len__(self) -> int:
        return len(self.lines)

    def with_given(
        self,
        given: Sequence[tuple[Hashable, Mark, int]],
        taken: Sequence[int],
        lines: Sequence[WrittenLine],
    ) -> "Lattice":
        """Every path will pass over the `taken` pieces, and end with the given marks.

        Each of those has a name, and the number of its line.
        """
        new, rows = copy.copy(self), []
        for _, mark, number in given:
            line, (x, y) = lines[number], mark.centre
            sizes = mark.width, mark.height, y - line.axis(x), mark.area
            rows.append((number, line.height, *sizes, np.inf, False, False))
        if rows:
            new._set(list(map(np.append, self._columns, zip(*rows, strict=True))))
        new._given = [(name, mark) for name, mark, _ in given]
        before = np.r_[0, np.isin(np.arange(len(self.pieces)), taken).cumsum()]
        new._is_taken = before[self._ends] > before[self._starts]
        return new

    def name(self, run: int) -> Hashable:
        """The same in every lattice that comes from this page's."""
        return run if run < len(self._starts) else self._given[run - len(self._starts)][0]

    def mark(self, run: int) -> Mark:
        if run >= len(self._starts):
            return self._given[run - len(self._starts)][1]
        return Mark.joined(self.pieces[self._starts[run] : self._ends[run]])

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


def _measures(line: WrittenLine, pieces: Pieces, starts: Numbers, ends: Numbers) -> tuple[Any, ...]:
    def over_runs(combine: np.ufunc, values: list[int]) -> np.ndarray:
        return combine.reduceat(np.array([*values, 0]), np.ravel([starts, ends], "F"))[::2]

    left = over_runs(np.minimum, [piece.left for piece in pieces.marks])
    top = over_runs(np.minimum, [piece.top for piece in pieces.marks])
    right = over_runs(np.maximum, [piece.right for piece in pieces.marks])
    bottom = over_runs(np.maximum, [piece.bottom for piece in pieces.marks])
    areas = over_runs(np.add, [piece.area for piece in pieces.marks])
    drops = (top + bottom) / 2 - line.axis((left + right) / 2)
    # A cluster has paper on both sides, and none within.
    is_open = pieces.gaps > 0
    is_cluster = (
        is_open[starts]
        & is_open[ends]
        & (np.diff(is_open.cumsum()[[starts, ends]], axis=0)[0] == 1)
    )
    sizes = right - left, bottom - top, drops, areas
    return line.height, *sizes, pieces.gaps[starts], pieces.is_cut[starts], is_cluster
