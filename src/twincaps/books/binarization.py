"""How strongly each pixel is inked, whatever the paper and the light."""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from twincaps.images.planes import Mask, Plane, median, noise, quantile, widened

MIN_CONTRAST, MIN_SIGNAL_TO_NOISE = 0.12, 6
DARKEST_PAPER = 0.35  # of the bright paper: what is darker lies round the sheet


def ink_strength(grey: Plane, window: int, written: Mask | None = None) -> Plane:
    """0 on paper and about 1 in full ink. No stroke is as wide as `window`, which is odd.

    The ink's shade is learned where it is `written`, or else from the whole picture.
    """
    if _is_light_on_dark(grey, window, written):
        grey = grey.max() + grey.min() - grey
    # Closing paints over the strokes, and follows the light.
    paper = -widened(-widened(_smoothed(grey), window, 0, 1), window, 0, 1)
    bright = quantile(paper[::4, ::4] if written is None else paper[written][::7], 0.9)
    sheet = paper > DARKEST_PAPER * bright
    if not sheet.all():
        sheet = ndimage.minimum_filter(sheet, window // 4)
    contrast = np.divide(paper - grey, paper, out=np.zeros_like(grey), where=sheet)
    written = sheet if written is None else written
    strength = _normalised(contrast, written & sheet)
    if sheet.all():
        return strength
    # What is dark and joins the surround, such as a book's cover, is part of it.
    areas = ndimage.label(~sheet | (strength > 0.4))[0]
    is_surround = np.bincount(areas[~sheet], minlength=areas.max() + 1) > 0
    sheet = ndimage.minimum_filter(~is_surround[areas], window // 4)
    return _normalised(contrast * sheet, written & sheet)


def _smoothed(grey: Plane) -> Plane:
    """The mean of nine pixels. SciPy's filter is slower."""
    wide = np.pad(grey, 1, "edge")
    rows = wide[:-2] + wide[1:-1] + wide[2:]
    return np.asarray((rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]) / 9)


def _normalised(contrast: Plane, written: Mask) -> Plane:
    sample = contrast[::2, ::2][written[::2, ::2]]
    if not sample.size:
        return np.zeros_like(contrast)
    level = quantile(sample, 0.3)
    floor = level + max(MIN_CONTRAST, MIN_SIGNAL_TO_NOISE * noise(sample[sample < median(sample)]))
    if sample.max() <= floor:
        return np.zeros_like(contrast)
    # Otsu's threshold over what stands out parts the ink from show-through and its own fringe.
    marked = sample[sample > (level + floor) / 2]
    full = max(floor, median(marked[marked >= threshold_otsu(marked)]))
    return np.asarray((contrast - level) / (full - level), np.float32).clip(0, 1.5)


def _is_light_on_dark(grey: Plane, window: int, written: Mask | None) -> bool:
    """Ink is the rarer shade, so it skews the detail its way."""
    few = grey[::2, ::2] if written is None else grey[written]
    if median(few) >= (few.min() + few.max()) / 2:
        return False
    detail = few - (ndimage.uniform_filter(few, window // 2) if written is None else few.mean())
    return bool(np.mean(detail * detail * detail) > 0.5 * detail.std() ** 3)
