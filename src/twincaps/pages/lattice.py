"""Every run of pieces that may be a symbol, and the best way through each line."""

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
        self._pieces: list[Mark] = []
        measures = []
        for number, line in enumerate(lines):
            pieces = pieces_of(line)
            starts, ends = np.array(list(pieces.runs(line.height))).T
            first = len(self._pieces)
            own = first + starts, first + ends, number, *_measures(line, pieces, starts, ends)
            measures.append(np.broadcast_arrays(*own))
            self._pieces += pieces.marks
        columns = [np.concatenate(column) for column in zip(*measures, strict=True)]
        self._starts, self._ends, self.lines, self.line_heights = columns[:4]
        # The drop is below the line's axis. The gap and the cut are before the run.
        self.widths, self.heights, self.drops, self.areas = columns[4:8]
        self.gaps, self.is_cut, self.is_cluster = columns[8:]

    def __len__(self) -> int:
        return len(self.lines)

    def mark(self, run: int) -> Mark:
        return Mark.joined(self._pieces[self._starts[run] : self._ends[run]])

    def best_path(self, values: np.ndarray) -> Numbers:
        """The runs that cover every piece once, with the greatest sum (Viterbi 1967)."""
        boundary = len(self._pieces)
        best, back = [0.0] + [-np.inf] * boundary, [0] * (boundary + 1)
        runs = zip(self._starts.tolist(), self._ends.tolist(), values.tolist(), strict=True)
        for run, (start, end, value) in enumerate(runs):
            if (total := best[start] + value) > best[end]:
                best[end], back[end] = total, run
        path = []
        while boundary:
            path.append(back[boundary])
            boundary = self._starts[path[-1]]
        return np.array(path[::-1])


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
