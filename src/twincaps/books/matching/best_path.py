"""Cut and recognise together: choose the runs that, as a whole, best match the references.

The weights were chosen on the development pages of docs/results.md.
"""

import numpy as np

from twincaps.books.layout.symbols import correlation_bonus
from twincaps.books.matching.geometry import Geometry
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
FIRST_SPACING, APART, GAP_SOFTNESS = 0.1, 0.15, 0.075
GAP_SHARE = 0.5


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
    matches: Matches, path: Numbers, geometry: Geometry | None, spacing: float, pixel_weight: float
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
