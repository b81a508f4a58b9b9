"""Cut and recognise together: choose the runs that, as a whole, best match the references.

The weights were chosen on the development pages of docs/books/results.md.
"""

import numpy as np

from twincaps.books.components import APART, spread
from twincaps.books.layout.symbols import correlation_bonus
from twincaps.books.matching.lattice import Lattice
from twincaps.books.matching.matches import Matches
from twincaps.images.preparation import Places
from twincaps.models.search import Numbers, Scores

FURTHER_READINGS = 2  # each learns the scale, the type and the spacing from the one before
OPTIMISM = 0.85  # a run that is not yet scored is hoped to do as well as this quantile
MAX_ROUNDS = 25
RUN_REWARD, WEIGHT_OF_A_RUN = 0.5, 0.3
UNKNOWN_COST = 2.5
# The pixels count in full, or not at all, by the usual symbol's best correlation with a reference.
CORRELATION, LIKE_PRINT, LIKE_HANDWRITING = 3.6, 0.92, 0.75
CUT, CUT_WHEN_APART, GAP = 2.5, 4.0, 5.0
# In heights of the line's usual component.
FIRST_SPACING, GAP_SOFTNESS = 0.1, 0.075
GAP_SHARE = 0.5


SIZE, DROP = 1.0, 1.0  # the weights of each side's misfit, and of the drop's
MIN_SIZE_SPREAD, MIN_DROP_SPREAD = 0.1, 0.06
MIN_SYMBOLS = 3


def read(matches: Matches, places: Places) -> tuple[Numbers, Scores]:
    """The chosen runs, and for each of their listed references what is added to its score.

    `places` are the references', in the lines' frame.
    """
    lattice = matches.lattice
    path = lattice.first_path()
    matches.score(path)
    likeness = np.median(matches.correlations[path].max(1))
    pixel_weight = float(np.interp(likeness, [LIKE_HANDWRITING, LIKE_PRINT], [0, CORRELATION]))
    spacing = FIRST_SPACING
    path, sides = _best_reading(matches, path, None, spacing, pixel_weight)
    for _ in range(FURTHER_READINGS):
        read_as = matches.listed[path, (matches.scores[path] + sides).argmax(1)]
        geometry = Geometry(lattice, places, path, read_as)
        if pixel_weight:
            matches.learn_from(path, read_as)
        gaps = (lattice.gaps / lattice.line_heights)[path]
        if (inner := gaps[np.isfinite(gaps)]).size:
            spacing = max(0, float(np.median(inner)))
        path, sides = _best_reading(matches, path, geometry, spacing, pixel_weight)
    return path, sides


def _best_reading(
    matches: Matches,
    path: Numbers,
    geometry: "Geometry | None",
    spacing: float,
    pixel_weight: float,
) -> tuple[Numbers, Scores]:
    """Most runs are never scored: only those that the best path takes while it hopes for them."""
    lattice = matches.lattice

    def sides(runs: Numbers) -> Scores:
        bonuses = pixel_weight * correlation_bonus(matches.correlations[runs])
        return bonuses - (geometry.misfits(runs, matches.listed[runs]) if geometry else 0)

    def fits(runs: Numbers) -> Scores:
        return np.asarray((matches.scores[runs] + sides(runs)).max(1))

    usual, hope = np.quantile(fits(path), [0.5, OPTIMISM])
    fit, scored = np.full(len(lattice), hope), np.flatnonzero(matches.is_scored)
    fit[scored] = fits(scored)
    # By their ink, so that cutting a line into more runs gains nothing by itself.
    weights = lattice.areas / (2 * lattice.pen * lattice.line_heights) + WEIGHT_OF_A_RUN
    apart = spacing / (spacing + APART)
    # Where symbols seldom touch, one that matches nothing stays whole unless its parts match well.
    floors = np.where(lattice.is_cluster, -UNKNOWN_COST / max(apart, 0.01) ** 2, -np.inf)
    boundaries = _boundary_values(lattice, spacing, apart)
    for rounds in range(1, MAX_ROUNDS + 1):
        if rounds == MAX_ROUNDS:
            fit[~matches.is_scored] = -1e4
        path = lattice.best_path(
            weights * (np.maximum(fit - usual, floors) + RUN_REWARD) + boundaries
        )
        if not len(new := path[~matches.is_scored[path]]):
            break
        matches.score(new)
        fit[new] = fits(new)
    return path, sides(path)


def _boundary_values(lattice: Lattice, spacing: float, apart: float) -> np.ndarray:
    """A gap speaks for a boundary and ink against, the more so where symbols stand apart."""
    gaps = np.tanh((lattice.gaps / lattice.line_heights - GAP_SHARE * spacing) / GAP_SOFTNESS)
    return np.asarray(GAP * (0.3 + apart) * gaps - lattice.is_cut * (CUT + CUT_WHEN_APART * apart))


class Geometry:
    """How well a run's size, and its height in the line, suit a reference.

    The scale between the references and the page is learned from an earlier reading, and so is how
    far each measure can be trusted. So references of no common size do no harm.
    `places` are in the lines' frame. A reading took the runs of `path` for these references.
    """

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
