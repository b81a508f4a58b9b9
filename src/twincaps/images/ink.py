"""Find the ink in a picture of a drawing, then centre and scale it.

Weights are only good with the preparation they were trained on. Whoever changes what this
file computes must keep the old behaviour under the old `Preparation.version`.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from twincaps.errors import ImageError

Plane = NDArray[np.float32]

HALF_WIDTH = 2.7  # of the frame, in standard deviations of the ink
MIN_PEN = 0.22  # in the same unit; 95% of Omniglot's training drawings have a wider one
WORKING_SIDE = 384  # larger pictures are searched at about this size
MIN_CONTRAST = 0.02  # of the brightest pixel
FAINT = 0.3  # below this contrast, the ink might be only noise or shade
MIN_SIGNAL_TO_NOISE = 7.0
CROWDED = 0.3  # detail of this share of the range means that ink covers over a tenth
NEIGHBOURS = np.ones((3, 3), dtype=bool)


def centred_ink(image: Image.Image, height: int, width: int) -> Plane:
    """Ink coverage in [0, 1], centred on its centroid and scaled by its spread."""
    ink = _widen_fine_pen(_find_ink(brightness(image)))
    centre, spread = _moments(ink)
    half = HALF_WIDTH * spread * np.array([height, width]) / min(height, width)
    margin = int(half.max()) + 2
    top, left = centre - half + margin
    bottom, right = centre + half + margin
    framed = Image.fromarray(np.pad(ink, margin)).resize(
        (width, height), Image.Resampling.BILINEAR, box=(left, top, right, bottom)
    )
    return np.asarray(framed)


def brightness(image: Image.Image) -> Image.Image:
    """One grey channel at the image's own depth, in which transparency reads as paper."""
    if image.mode.startswith(("I", "F")):
        return image.convert("F")
    if not image.has_transparency_data:
        return image.convert("L")
    grey, alpha = image.convert("RGBA").convert("LA").split()
    opacity = np.asarray(alpha)
    opaque = opacity > opacity.max() // 2
    if opaque.all():
        return grey
    if not opaque.any():
        return alpha
    # What is opaque is either the ink itself or a sheet of paper with ink on it.
    shades = np.asarray(grey)[opaque]
    fills_its_box = opaque.sum() > 0.7 * opaque.any(0).sum() * opaque.any(1).sum()
    if fills_its_box and np.ptp(shades) > 32:
        paper = Image.new("L", grey.size, int(np.median(shades)))
        return Image.composite(grey, paper, alpha)
    return alpha


def _find_ink(grey: Image.Image) -> Plane:
    """Search a reduced copy, and look again more closely while the mark is a small part of it."""
    factor = -(-max(grey.size) // WORKING_SIDE)
    ink = _coverage(np.asarray(grey.reduce(factor), dtype=np.float32))
    rows, columns = np.flatnonzero(ink.any(1)), np.flatnonzero(ink.any(0))
    if factor > 1:
        margin = 4 + max(np.ptp(rows), np.ptp(columns)) // 4
        left, top = (max(0, int(axis[0] - margin) * factor) for axis in (columns, rows))
        right = min(grey.width, int(columns[-1] + margin) * factor)
        bottom = min(grey.height, int(rows[-1] + margin) * factor)
        if max(right - left, bottom - top) < max(grey.size) / 2:
            return _find_ink(grey.crop((left, top, right, bottom)))
    return ink[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _coverage(grey: Plane) -> Plane:
    """How much of each pixel is ink, whatever the paper, the light and the ink's shade."""
    if not np.isfinite(grey).all():
        raise ImageError("some pixels are NaN or infinite")
    if np.ptp(grey) <= MIN_CONTRAST * np.abs(grey).max():
        raise ImageError("it is blank: no ink was found")
    margin = _edge(grey, depth=1 + min(grey.shape) // 50)
    if np.ptp(margin) == 0:
        paper = margin[0]
        ink_is_dark = paper - grey.min() > grey.max() - paper
        contrast = paper - grey if ink_is_dark else grey - paper
    elif _detail(grey).std() > CROWDED * np.ptp(grey):
        contrast = _contrast_in_tight_crop(grey)
    else:
        contrast = _contrast_on_uneven_paper(grey)
    strength = contrast / np.quantile(contrast[contrast > contrast.max() / 2], 0.75)
    strokes = ndimage.binary_dilation(_strokes(strength), NEIGHBOURS)
    # Half strength stays half covered, so a blurred stroke keeps its width.
    return (np.clip(2 * strength - 0.5, 0, 1) * strokes).astype(np.float32)


def _contrast_in_tight_crop(grey: Plane) -> Plane:
    """Thick ink may cover most of the picture, or run along its edge, but seldom does both."""
    ink_is_dark = grey.mean() + _edge(grey, depth=1).mean() > grey.min() + grey.max()
    page = grey if ink_is_dark else -grey
    return np.asarray(np.median(page[page > page.mean()]) - page)


def _contrast_on_uneven_paper(grey: Plane) -> Plane:
    if _noise(grey) > 0.02 * np.ptp(grey):
        grey = ndimage.gaussian_filter(grey, max(0.6, max(grey.shape) / 400))
    # Ink is the rarer shade, so it skews the detail its way. A shadow's edge is symmetric.
    detail = _detail(grey)
    ink_is_dark = np.sum(detail * detail * detail) <= 0
    page = grey if ink_is_dark else -grey
    # Closing paints over strokes but follows shadows. A shadow reaches the picture's edge,
    # so anything darker than all of the edge is a solid shape.
    paper = ndimage.grey_closing(ndimage.uniform_filter(page, 3), _window(page))
    paper = np.maximum(paper, _edge(paper, depth=1).min())
    contrast = paper - page
    contrast -= np.quantile(contrast, 0.3)
    if contrast.max() < FAINT * np.abs(grey).max():
        _refuse_if_only_shade(page)
    # A shadow dims ink and paper alike, so restore the contrast that it took.
    light = np.abs(paper) + 0.15 * np.abs(grey).max()
    return np.asarray(contrast / light, dtype=np.float32)


def _refuse_if_only_shade(page: Plane) -> None:
    """Light that fades towards the edge looks like faint ink there, unless the edge is extended."""
    window = _window(page)
    extended = np.pad(ndimage.uniform_filter(page, 3), window, mode="edge")
    paper = ndimage.grey_closing(extended, window)[window:-window, window:-window]
    contrast = np.maximum(paper, _edge(paper, depth=1).min()) - page
    noise = max(_noise(page, lag=3), 0.003 * np.abs(page).max())
    if contrast.max() - np.quantile(contrast, 0.3) <= MIN_SIGNAL_TO_NOISE * noise:
        raise ImageError("it is blank: no ink stands out from the paper")


def _strokes(strength: Plane) -> NDArray[np.bool_]:
    """The marks that belong to the drawing: not dust, and not a shadow's corner."""
    marks, count = ndimage.label(strength > 0.4, NEIGHBOURS)
    if count == 1:
        return np.asarray(marks > 0)
    rows, columns = np.nonzero(marks)
    owner = marks[rows, columns]
    area = np.bincount(owner, minlength=count + 1)
    keep = area > 0
    faint = np.bincount(owner, strength[rows, columns] > 0.75, count + 1) == 0
    keep[_edge(marks, depth=1)] &= ~faint[_edge(marks, depth=1)]
    keep &= ~(faint & (area < 0.02 * area[keep].max()))
    body = keep & (area >= 0.1 * area[keep].max())
    centre, spread = _moments(body[marks].astype(np.float32))
    distance = np.hypot(rows - centre[0], columns - centre[1])
    near = np.bincount(owner, distance < 5 * spread, count + 1) > 0
    return np.asarray((body | (keep & near))[marks])


def _widen_fine_pen(ink: Plane) -> Plane:
    """A fine line would fade to grey in the frame, and match any other faded drawing."""
    outline = np.hypot(*np.gradient(np.pad(ink, 2))).sum()
    pen = 2 * ink.sum() / outline  # a stroke's area over its length
    reach = float(MIN_PEN * _moments(ink)[1] - pen) / 2
    if reach <= 0:
        return ink
    ink = np.pad(ink, int(reach) + 1)
    distance = ndimage.distance_transform_edt(ink < 0.3)
    return np.asarray(np.clip(reach + 1 - distance, ink, 1), dtype=np.float32)


def _moments(ink: Plane) -> tuple[NDArray[np.float64], float]:
    """The centroid (row, column), and the standard deviation along an axis."""
    centre, variance = np.zeros(2), 0.0
    for axis in (0, 1):
        weights = ink.sum(1 - axis, dtype=np.float64) / ink.sum(dtype=np.float64)
        positions = np.arange(len(weights)) + 0.5
        centre[axis] = weights @ positions
        variance += weights @ (positions - centre[axis]) ** 2 / 2
    return centre, float(np.sqrt(variance + 1 / 12))  # a lone pixel has a width too


def _window(grey: Plane) -> int:
    """Wider than any stroke."""
    return int(max(15, max(grey.shape) // 3) | 1)


def _detail(grey: Plane) -> Plane:
    """What is left without the slow changes of the light."""
    return np.asarray(grey - ndimage.uniform_filter(grey, _window(grey)))


def _noise(grey: Plane, lag: int = 1) -> float:
    """The paper's standard deviation, from the median difference of nearby pixels."""
    flat = grey.ravel()
    return float(np.median(np.abs(flat[lag:] - flat[:-lag]))) if flat.size > lag else 0.0


def _edge(plane: np.ndarray, depth: int) -> np.ndarray:
    sides = plane[:depth], plane[-depth:], plane[:, :depth], plane[:, -depth:]
    return np.concatenate([side.ravel() for side in sides])
