"""Centre and scale the ink."""

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.images.planes import Plane, bounds, moments, padded, pen_width

HALF_WIDTH = 2.7  # of the frame, in standard deviations of the ink
MIN_PEN = 0.22  # in the same unit; 95% of Omniglot's training drawings have a wider one


def framed(ink: Plane, height: int, width: int, version: int) -> Plane:
    """Centred on its centroid and scaled by its spread. Version 1 cuts off what then sticks out."""
    if not ink.any():  # a box that a person drew may hold none
        return np.zeros((height, width), np.float32)
    centre, spread = moments(ink)
    # A fine line would fade to grey in the frame, and match any other faded drawing.
    if (reach := float(MIN_PEN * spread - np.float32(pen_width(ink))) / 2) > 0:
        ink = _widened(ink, reach)
        centre, spread = moments(ink)
    half = HALF_WIDTH * spread * np.array([height, width]) / min(height, width)
    if version > 1:
        first, last = np.array([[side.start, side.stop] for side in bounds(ink)]).T
        half *= max(1, *((last - first) / 2 / half))
        centre = centre.clip(last - half, first + half)
    margin = int(half.max()) + 2
    top, left = centre - half + margin
    bottom, right = centre + half + margin
    frame = Image.fromarray(padded(ink, margin)).resize(
        (width, height), Image.Resampling.BILINEAR, box=(left, top, right, bottom)
    )
    return np.asarray(frame)


def _widened(ink: Plane, reach: float) -> Plane:
    ink = padded(ink, int(reach) + 1)
    distance = ndimage.distance_transform_edt(ink < 0.3)
    return np.asarray(np.clip(reach + 1 - distance, ink, 1), dtype=np.float32)
