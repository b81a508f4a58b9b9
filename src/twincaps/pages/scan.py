"""A page's ink, straightened, with the way back to the picture's own pixels."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_otsu

from twincaps.errors import ImageError
from twincaps.images.planes import Corners, Mask, Plane, noise
from twincaps.images.shades import best_shade

WORKING_PIXELS = 12_000_000  # a larger page is read at a half, or a third, of its size
MIN_CONTRAST, MIN_SIGNAL_TO_NOISE = 0.12, 6
DARKEST_PAPER = 0.35  # of the page's bright paper: what is darker lies round the sheet
MAX_SKEW, MIN_SKEW = 10.0, 0.25  # degrees


@dataclass(frozen=True)
class Scan:
    """`strength` is 0 on paper and about 1 in full ink. Its lines of writing run across.

    So a page that is written downwards has been transposed.
    """

    strength: Plane
    to_picture: NDArray[np.float64]  # (x, y, 1) -> (x, y)
    size: tuple[int, int]
    transposed: bool

    def upright(self, plane: Plane) -> Plane:
        return np.ascontiguousarray(plane.T) if self.transposed else plane

    def points(self, xs: np.ndarray, ys: np.ndarray) -> NDArray[np.float64]:
        """In the picture: (2, points)."""
        found = self.to_picture @ np.array([xs, ys, np.ones(len(xs))])
        return found.clip(0, np.array(self.size)[:, None])

    def corners(self, rows: np.ndarray, columns: np.ndarray) -> Corners:
        """The picture's box round these pixels."""
        centres = self.points(columns + 0.5, rows + 0.5)
        half = np.hypot(*self.to_picture[0, :2]) / 2
        left, top = np.rint(centres.min(1) - half).clip(0).astype(int).tolist()
        right, bottom = np.rint(centres.max(1) + half).clip(1, self.size).astype(int).tolist()
        return left, top, right, bottom

    def is_cut_off(self, rows: np.ndarray, columns: np.ndarray) -> bool:
        """By an edge of the picture that runs along the lines."""
        across = 0 if self.transposed else 1
        first, last = self.corners(rows, columns)[across::2]
        return first <= 1 or last >= self.size[across] - 1


def scan(picture: Image.Image, downwards: bool = False) -> Scan:
    factor = math.ceil(math.sqrt(picture.width * picture.height / WORKING_PIXELS))
    grey = np.asarray(best_shade(picture).reduce(factor), np.float32)
    if not np.isfinite(grey).all():
        raise ImageError("some pixels are NaN or infinite")
    strength, to_picture = _strength(grey), factor * np.eye(2, 3)
    if downwards:
        strength, to_picture = strength.T, to_picture[::-1]
    if abs(angle := _skew(strength)) >= MIN_SKEW:
        strength, back = _turned(strength, angle)
        to_picture = to_picture @ back
    return Scan(np.ascontiguousarray(strength), to_picture, picture.size, downwards)


def _strength(grey: Plane) -> Plane:
    window = max(25, max(grey.shape) // 33) | 1
    grey = grey - min(0, grey.min())
    if _is_light_on_dark(grey, window):
        grey = grey.max() + grey.min() - grey
    # Closing paints over the strokes, and follows the light.
    paper = ndimage.grey_closing(ndimage.uniform_filter(grey, 3), window)
    sheet = paper > DARKEST_PAPER * np.quantile(paper[::4, ::4], 0.9)
    if not sheet.all():
        sheet = ndimage.minimum_filter(sheet, window // 4)
    contrast = np.divide(paper - grey, paper, out=np.zeros_like(grey), where=sheet)
    strength = _normalised(contrast, sheet)
    if sheet.all():
        return strength
    # What is dark and joins the surround, such as a book's cover, is part of it.
    areas = ndimage.label(~sheet | (strength > 0.4))[0]
    is_surround = np.bincount(areas[~sheet], minlength=areas.max() + 1) > 0
    sheet = ndimage.minimum_filter(~is_surround[areas], window // 4)
    return _normalised(contrast * sheet, sheet)


def _normalised(contrast: Plane, sheet: Mask) -> Plane:
    sample = contrast[::2, ::2][sheet[::2, ::2]]
    if not sample.size:
        return np.zeros_like(contrast)
    level = np.quantile(sample, 0.4)
    floor = level + max(MIN_CONTRAST, MIN_SIGNAL_TO_NOISE * noise(sample))
    if sample.max() <= floor:
        return np.zeros_like(contrast)
    # Otsu's threshold over what stands out parts the ink from show-through and its own fringe.
    marked = sample[sample > (level + floor) / 2]
    full = max(floor, np.median(marked[marked >= threshold_otsu(marked)]))
    return np.asarray((contrast - level) / (full - level), np.float32).clip(0, 1.5)


def _is_light_on_dark(grey: Plane, window: int) -> bool:
    """Ink is the rarer shade, so it skews the detail its way."""
    few = grey[::2, ::2]
    detail = few - ndimage.uniform_filter(few, window // 2)
    is_dark = np.median(few) < (few.min() + few.max()) / 2
    return bool(is_dark and np.mean(detail * detail * detail) > 0.5 * detail.std() ** 3)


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


def _turned(strength: Plane, angle: float) -> tuple[Plane, NDArray[np.float64]]:
    """And the map from its points back to the old ones."""
    old = Image.fromarray(strength)
    new = old.rotate(angle, Image.Resampling.BILINEAR, expand=True)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    back = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    back[:2, 2] = np.array(old.size) / 2 - back[:2, :2] @ np.array(new.size) / 2
    return np.asarray(new), back
