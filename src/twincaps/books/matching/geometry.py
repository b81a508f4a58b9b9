"""How well a run's size, and its height in the line, suit a reference.

The scale between the references and the page is learned from a first reading, and so is how far
each measure can be trusted. So references of no common size do no harm.
"""

import numpy as np

from twincaps.books.matching.lattice import Lattice
from twincaps.images.preparation import Places
from twincaps.models.search import Numbers, Scores

SIZE, DROP = 1.0, 1.0  # the weights of each side's misfit, and of the drop's
MIN_SIZE_SPREAD, MIN_DROP_SPREAD = 0.1, 0.06
MIN_SYMBOLS = 3


def spread(values: np.ndarray) -> float:
    """A standard deviation that wrong readings hardly move."""
    return 1.48 * float(np.median(np.abs(values - np.median(values))))


class Geometry:
    """`places` are in the lines' frame. A reading took the runs of `path` for these references."""

    def __init__(self, lattice: Lattice, places: Places, path: Numbers, read_as: Numbers) -> None:
        left, top, right, bottom, _, picture_height = places.T
        self._lattice, self._is_placed = lattice, right > 0
        self._widths, self._heights = np.maximum(right - left, 1), np.maximum(bottom - top, 1)
        self._drops = (top + bottom - picture_height) / 2
        path, read_as = (own[self._is_placed[read_as]] for own in (path, read_as))
        self._weights = np.zeros(3)
        if len(path) < MIN_SYMBOLS:
            return
        sizes = np.hypot(lattice.widths[path], lattice.heights[path])
        ratios = sizes / np.hypot(self._widths[read_as], self._heights[read_as])
        self._scales = np.exp(_by_line(lattice, path, np.log(ratios)))
        self._levels = np.zeros(len(lattice))
        self._levels = _by_line(lattice, path, self._residuals(path, read_as[:, None])[:, 0, 2])
        residuals = self._residuals(path, read_as[:, None])[:, 0]
        self._centres = np.median(residuals, axis=0)
        self._spreads = np.maximum(
            [spread(own) for own in residuals.T], [MIN_SIZE_SPREAD] * 2 + [MIN_DROP_SPREAD]
        )
        # Only a picture that is as high as the line says where in it the symbol stands.
        explains = residuals[:, 2].std() < 1.1 * (lattice.drops / lattice.line_heights)[path].std()
        has_drops = explains and self._drops.std() > 0.04 * np.median(self._heights)
        self._weights = np.array([SIZE, SIZE, DROP * has_drops])

    def misfits(self, runs: Numbers, listed: Numbers) -> Scores:
        """From 0 up: (runs, listed). The tails are heavy, as a blot or a break changes a size."""
        if not self._weights.any():
            return np.zeros(listed.shape, np.float32)
        standard = (self._residuals(runs, listed) - self._centres) / self._spreads
        standard[~self._is_placed[listed]] = 1
        return np.asarray(np.log1p(standard**2 / 2) @ self._weights, np.float32)

    def _residuals(self, runs: Numbers, listed: Numbers) -> np.ndarray:
        """Of the width, the height and the drop: (runs, listed, 3)."""
        lattice, column = self._lattice, (runs, None)
        scales, pen = self._scales[column], lattice.pen
        widths = (lattice.widths[column] + pen) / (self._widths[listed] * scales + pen)
        heights = (lattice.heights[column] + pen) / (self._heights[listed] * scales + pen)
        drops = (lattice.drops[column] - self._drops[listed] * scales) / lattice.line_heights[
            column
        ]
        return np.stack([np.log(widths), np.log(heights), drops - self._levels[column]], -1)


def _by_line(lattice: Lattice, runs: Numbers, values: np.ndarray) -> np.ndarray:
    """For every run, its line's median, drawn towards the page's unless it clearly differs."""
    usual, variance = np.median(values), spread(values) ** 2 + 1e-9
    found = np.full(lattice.lines.max() + 1, usual)
    for line in np.unique(lattice.lines[runs]):
        own = values[lattice.lines[runs] == line]
        difference = (np.median(own) - usual) * (1 - len(own) ** -2)  # one symbol proves nothing
        found[line] += difference**3 / (difference**2 + 4 * variance / len(own))
    return found[lattice.lines]
