"""From colour and transparency to one channel in which the ink shows."""

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from twincaps.images.decoding import from_array

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
SAMPLE_SIDE = 256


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


def best_shade(image: Image.Image) -> Image.Image:
    """The brightness, unless the marks differ from the paper mostly by their hue."""
    if Image.getmodebase(image.mode) == "L" or not _is_opaque(image):
        return brightness(image)
    colour = image if image.mode == "RGB" else image.convert("RGB")  # which would copy it
    sample = np.asarray(colour.reduce(-(-max(colour.size) // SAMPLE_SIDE)), np.float32)
    # Against their surroundings, so that a shadow does not count. The strongest are the ink.
    detail = (sample - ndimage.uniform_filter(sample, (15, 15, 1))).reshape(-1, 3)
    weighted = detail * np.square(detail).sum(1, keepdims=True)
    direction = np.linalg.eigh(weighted.T.astype(float) @ weighted)[1][:, -1]
    if abs(LUMA @ direction) >= 0.25 * np.abs(direction).max() or not detail.any():
        return brightness(image)
    weights = direction * np.sign(direction[np.abs(direction).argmax()]) / np.abs(direction).sum()
    return colour.convert("L", (*weights, -255 * weights.clip(max=0).sum()))


def for_display(image: Image.Image) -> Image.Image:
    """Eight bits of grey or colour, in which the ink shows."""
    if image.mode.startswith(("I", "F")):
        return from_array(np.asarray(image, np.float32), 2).convert("L")
    if not _is_opaque(image):
        grey = brightness(image)
        return grey if np.median(np.asarray(grey)) > 127 else ImageOps.invert(grey)
    return image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")


def _is_opaque(image: Image.Image) -> bool:
    return not image.has_transparency_data or np.asarray(image.convert("RGBA"))[..., 3].min() > 127
