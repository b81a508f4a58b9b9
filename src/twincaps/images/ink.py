"""Find the ink in a picture of a drawing.

Weights are only good with the preparation they were trained on. Whoever changes what is
computed from here must keep the old behaviour under the old `Preparation.version`.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.errors import ImageError
from twincaps.images.planes import (
    NEIGHBOURS,
    Corners,
    Mask,
    Plane,
    bounds,
    dilated,
    edge,
    full_strength,
    moments,
    noise,
    pen_width,
    reach,
)
from twincaps.images.sheet import find_sheet, inside_border, without_surround
from twincaps.images.stationery import without_ruling

WORKING_SIDE = 384  # larger pictures are searched at about this size
MIN_CONTRAST = 0.02  # of the brightest pixel
FAINT = 0.3  # below this contrast, the ink might be only noise or shade
MIN_SIGNAL_TO_NOISE = 7.0
CROWDED = 0.3  # detail of this share of the range means that ink covers over a tenth
CLOSE = 0.19  # and of this share, that the crop is close
CROPPED = 0.75  # of the picture: a symbol that spans so much was cut out of a page
DOUBT = 0.6  # in standard deviations


def find_ink(grey: Image.Image, version: int) -> tuple[Plane, Corners]:
    """Coverage in [0, 1], cut to the ink's bounds, and those bounds in the picture.

    It searches a reduced copy, and looks again more closely while the mark is a small part of it.
    """
    factor = -(-max(grey.size) // WORKING_SIDE)
    ink = _coverage(np.asarray(grey.reduce(factor), dtype=np.float32), version)
    rows, columns = np.flatnonzero(ink.any(1)), np.flatnonzero(ink.any(0))
    if factor > 1:
        margin = 4 + max(np.ptp(rows), np.ptp(columns)) // 4
        left, top = (max(0, int(axis[0] - margin) * factor) for axis in (columns, rows))
        right = min(grey.width, int(columns[-1] + margin) * factor)
        bottom = min(grey.height, int(rows[-1] + margin) * factor)
        if max(right - left, bottom - top) < max(grey.size) / 2:
            ink, (x0, y0, x1, y1) = find_ink(grey.crop((left, top, right, bottom)), version)
            return ink, (left + x0, top + y0, left + x1, top + y1)
    left, top = (int(axis[0]) * factor for axis in (columns, rows))
    right, bottom = (int(axis[-1] + 1) * factor for axis in (columns, rows))
    return ink[bounds(ink)], (left, top, min(grey.width, right), min(grey.height, bottom))


def _coverage(grey: Plane, version: int) -> Plane:
    """How much of each pixel is ink, whatever the paper, the light and the ink's shade."""
    if not np.isfinite(grey).all():
        raise ImageError("some pixels are NaN or infinite")
    sheet = find_sheet(grey) if version > 1 else None
    if version > 2 and sheet is None:
        sheet = inside_border(grey)
    contrast = _contrast(grey if sheet is None else without_surround(grey, sheet), version)
    if version > 1:
        paper = np.ones(grey.shape, dtype=bool) if sheet is None else sheet
        contrast = without_ruling(contrast * paper, paper, version)
    strength = contrast / np.float32(full_strength(contrast))
    strokes = dilated(_strokes(strength, version))
    # Half strength stays half covered, so a blurred stroke keeps its width.
    return (np.clip(2 * strength - 0.5, 0, 1) * strokes).astype(np.float32)


def _contrast(grey: Plane, version: int) -> Plane:
    if np.ptp(grey) <= MIN_CONTRAST * np.abs(grey).max():
        raise ImageError("it is blank: no ink was found")
    if version > 1 and _is_cut_along_a_box(grey):
        return _contrast_in_tight_crop(grey, ink_is_dark=True)
    margin = edge(grey, depth=1 + min(grey.shape) // 50)
    if np.ptp(margin) == 0:
        paper = margin[0]
        ink_is_dark = paper - grey.min() > grey.max() - paper
        return np.asarray(paper - grey if ink_is_dark else grey - paper)
    detail = _detail(grey)
    is_dark = None
    if version > 1 and detail.std() > CLOSE * np.ptp(grey):
        is_dark = _ink_is_dark_in_close_crop(grey, detail)
        if np.ptp(grey) > FAINT * np.abs(grey).max() and _reaches_each_side(grey, is_dark):
            return _contrast_in_tight_crop(grey, is_dark)
    if detail.std() > CROWDED * np.ptp(grey):
        if is_dark is None:
            # Thick ink may cover most of the picture, or run along its edge, but seldom does both.
            is_dark = grey.mean() + edge(grey, depth=1).mean() > grey.min() + grey.max()
        return _contrast_in_tight_crop(grey, is_dark)
    return _contrast_on_uneven_paper(grey, is_dark)


def _ink_is_dark_in_close_crop(grey: Plane, detail: Plane) -> bool:
    """Bold print covers half of its box, so the rarer shade alone does not tell.

    The edge and the corners are mostly paper. In doubt, the ink is dark, as most ink is.
    """
    skew = np.mean(detail * detail * detail) / detail.std() ** 3
    rim = edge(grey, depth=1).mean() + grey[[0, 0, -1, -1], [0, -1, 0, -1]].mean()
    return bool(skew - (rim - 2 * grey.mean()) / grey.std() < DOUBT)


def _reaches_each_side(grey: Plane, ink_is_dark: bool) -> bool:
    ink = (grey.max() - grey if ink_is_dark else grey - grey.min()) / np.ptp(grey)
    return all(side.max() > 0.35 for side in (ink[0], ink[-1], ink[:, 0], ink[:, -1]))


def _is_cut_along_a_box(grey: Plane) -> bool:
    """The edge is dark, but the rest is too light for a chalked board."""
    shade = (grey - grey.min()) / np.ptp(grey)
    return bool(np.mean(edge(shade, depth=1) < 0.25) > 0.8 and np.mean(shade > 0.75) > 0.4)


def _contrast_in_tight_crop(grey: Plane, ink_is_dark: bool) -> Plane:
    page = grey if ink_is_dark else -grey
    return np.asarray(np.median(page[page > page.mean()]) - page)


def _contrast_on_uneven_paper(grey: Plane, ink_is_dark: bool | None) -> Plane:
    """Only for a close crop is the ink's shade known already."""
    if noise(grey) > 0.02 * np.ptp(grey):
        grey = ndimage.gaussian_filter(grey, max(0.6, max(grey.shape) / 400))
    is_close = ink_is_dark is not None
    if not is_close:
        # Ink is the rarer shade, so it skews the detail its way. A shadow's edge is symmetric.
        detail = _detail(grey)
        ink_is_dark = bool(np.sum(detail * detail * detail) <= 0)
    page = grey if ink_is_dark else -grey
    # Closing paints over strokes but follows shadows. A shadow reaches the picture's edge,
    # so anything darker than all of the edge is a solid shape.
    paper = ndimage.grey_closing(ndimage.uniform_filter(page, 3), _window(page))
    paper = np.maximum(paper, edge(paper, depth=1).min())
    contrast = paper - page
    contrast -= np.quantile(contrast, 0.3)
    # In a close crop, the strokes themselves would pass for the paper's grain.
    if (np.ptp(grey) if is_close else contrast.max()) < FAINT * np.abs(grey).max():
        _refuse_if_only_shade(page)
    # A shadow dims ink and paper alike, so restore the contrast that it took.
    light = np.abs(paper) + 0.15 * np.abs(grey).max()
    return np.asarray(contrast / light, dtype=np.float32)


def _refuse_if_only_shade(page: Plane) -> None:
    """Light that fades towards the edge looks like faint ink there, unless the edge is extended."""
    window = _window(page)
    extended = np.pad(ndimage.uniform_filter(page, 3), window, mode="edge")
    paper = ndimage.grey_closing(extended, window)[window:-window, window:-window]
    contrast = np.maximum(paper, edge(paper, depth=1).min()) - page
    grain = max(noise(page, lag=3), 0.003 * np.abs(page).max())
    if contrast.max() - np.quantile(contrast, 0.3) <= MIN_SIGNAL_TO_NOISE * grain:
        raise ImageError("it is blank: no ink stands out from the paper")


def _strokes(strength: Plane, version: int) -> Mask:
    """The marks that belong to the drawing: not dust, and not a shadow's corner."""
    marks, count = ndimage.label(strength > 0.4, NEIGHBOURS)
    if count == 1:
        return np.asarray(marks > 0)
    rows, columns = np.nonzero(marks)
    owner = marks[rows, columns]
    area = np.bincount(owner, minlength=count + 1)
    keep = area > 0
    faint = np.bincount(owner, strength[rows, columns] > 0.75, count + 1) == 0
    keep[edge(marks, depth=1)] &= ~faint[edge(marks, depth=1)]
    keep &= ~(faint & (area < 0.02 * area[keep].max()))
    if version > 1:
        keep &= ~_are_neighbours(marks, area * keep)
    body = keep & (area >= 0.1 * area[keep].max())
    centre, spread = moments(body[marks].astype(np.float32))
    distance = np.hypot(rows - centre[0], columns - centre[1])
    near = np.bincount(owner, distance < 5 * spread, count + 1) > 0
    if version > 1:
        # The frame holds every mark, so a speck must go, and a dot may stand further off.
        inked = body[marks]
        box = bounds(inked)
        size = max(inked[box].shape)
        around = tuple(slice(max(0, side.start - size), side.stop + size) for side in box)
        among, beside, cut_off = (
            np.bincount(part.ravel(), minlength=count + 1) > 0
            for part in (marks[box], marks[around], edge(marks, depth=1))
        )
        is_dot = area > 0.4 * pen_width(inked.astype(np.float32)) ** 2
        near = among | (is_dot & (near | (beside & ~cut_off)))
    return np.asarray((body | (keep & near))[marks])


def _are_neighbours(marks: np.ndarray, area: np.ndarray) -> Mask:
    """A crop that clears its symbol on every side may still cut through the next one."""
    cut_off = np.bincount(edge(marks, depth=1), minlength=len(area)) > 0
    main = area.argmax()
    is_crop = not cut_off[main] and reach(marks == main, marks >= 0) > CROPPED
    return np.asarray(cut_off & is_crop & (area < 0.7 * area[main]))


def _window(grey: Plane) -> int:
    """Wider than any stroke."""
    return int(max(15, max(grey.shape) // 3) | 1)


def _detail(grey: Plane) -> Plane:
    """What is left without the slow changes of the light."""
    return np.asarray(grey - ndimage.uniform_filter(grey, _window(grey)))
