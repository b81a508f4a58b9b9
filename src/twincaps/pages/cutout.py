"""A symbol as a clean picture of its own, fit to be a reference."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from twincaps.images.planes import Corners
from twincaps.images.preparation import as_pixels
from twincaps.pages.marks import Mark
from twincaps.pages.scan import Scan


@dataclass(frozen=True)
class Cutout:
    picture: Image.Image
    box: Corners  # in the page


def cut_out(mark: Mark, scan: Scan, middle: float, height: float) -> Cutout:
    """The picture is centred on the line's `middle`, so it keeps the symbol's place in the line."""
    margin = round(height / 4) + 2
    half = round(max(height, middle - mark.top, mark.bottom - middle)) + margin
    above = half - (round(middle) - mark.top)
    below = 2 * half - above - mark.height
    ink = np.pad(mark.coverage(scan.strength), ((above, below), (margin, margin)))
    picture = Image.fromarray(255 - as_pixels(scan.upright(ink)))
    return Cutout(picture, scan.corners(mark.rows, mark.columns))
