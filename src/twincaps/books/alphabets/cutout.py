"""A symbol as a clean picture of its own, fit to be a reference."""

import numpy as np
from PIL import Image

from twincaps.books.components import Component
from twincaps.images.planes import Plane
from twincaps.images.preparation import as_pixels


def cut_out(
    symbol: Component, strength: Plane, middle: float, height: float, transposed: bool = False
) -> Image.Image:
    """The picture is centred on the line's `middle`, so it keeps the symbol's place in the line."""
    margin = round(height / 4) + 2
    half = round(max(height, middle - symbol.top, symbol.bottom - middle)) + margin
    above = half - (round(middle) - symbol.top)
    below = 2 * half - above - symbol.height
    ink = np.pad(symbol.coverage(strength), ((above, below), (margin, margin)))
    return Image.fromarray(255 - as_pixels(ink.T if transposed else ink))
