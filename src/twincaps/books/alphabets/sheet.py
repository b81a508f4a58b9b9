"""The ink of a whole picture that has no lines to go by, such as a chart."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.books.binarization import ink_strength
from twincaps.books.components import INKED, RULE_IN_PENS, Component, find_components
from twincaps.books.lines import grey_page
from twincaps.books.rules import find_rules, pen_of
from twincaps.images.planes import Mask, Plane

WORKING_PIXELS = 12_000_000  # a larger picture is read at a half, or a third, of its size
MAX_SKEW, MIN_SKEW = 10.0, 0.25  # degrees
RULE_OF_SHEET = 0.2  # a rule is longer than this too
CELL_IN_PENS = 15


@dataclass(frozen=True)
class Sheet:
    """Deskewed, and less its rules."""

    strength: Plane
    components: list[Component]
    upright_rules: Mask

    @classmethod
    def of(cls, picture: Image.Image) -> "Sheet":
        factor = math.ceil(math.sqrt(picture.width * picture.height / WORKING_PIXELS))
        grey = np.asarray(grey_page(picture).reduce(factor), np.float32)
        strength = ink_strength(grey, max(25, max(grey.shape) // 33) | 1)
        if abs(angle := _skew(strength)) >= MIN_SKEW:
            turned = Image.fromarray(strength).rotate(angle, Image.Resampling.BILINEAR, expand=True)
            strength = np.asarray(turned)
        across, upright = _table_rules(strength > INKED)
        return cls(strength, find_components(strength, across, upright)[0], upright)


def _table_rules(inked: Mask) -> tuple[Mask, Mask]:
    """A side of a lone cell is short, but it joins the table."""
    pen = pen_of(inked)
    length = int(max(RULE_IN_PENS * pen, RULE_OF_SHEET * max(inked.shape)))
    (across, upright), shorter = (
        (find_rules(inked, own), find_rules(inked.T, own).T)
        for own in (length, int(CELL_IN_PENS * pen))
    )
    lattice = ndimage.maximum_filter(shorter[0] | shorter[1], 7)
    joined = ndimage.binary_propagation((across | upright) & lattice, mask=lattice)
    return across | (shorter[0] & joined), upright | (shorter[1] & joined)


def _skew(strength: Plane) -> float:
    """The angle along which the ink piles up most sharply (Postl 1986)."""
    rows, columns = np.nonzero(strength > 0.5)
    if not len(rows):
        return 0
    kept = np.random.default_rng(0).integers(len(rows), size=40_000)
    rows, columns = rows[kept], columns[kept]
    step = max(2, np.ptp(columns) / 400)

    def sharpness(angle: float) -> float:
        turned = (rows - columns * math.tan(math.radians(angle))) / step
        counts = np.bincount((turned - turned.min()).astype(int)).astype(float)
        return float(np.square(ndimage.gaussian_filter1d(counts, 1, mode="constant")).sum())

    coarse = max(np.arange(-MAX_SKEW, MAX_SKEW + 0.1, 0.5), key=sharpness)
    best = max(coarse + np.arange(-0.4, 0.41, 0.1), key=sharpness)
    # A few symbols pile up best at some angle by chance.
    return float(best) if sharpness(best) > 1.03 * sharpness(0) else 0
