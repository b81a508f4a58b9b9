"""Numbers of any depth become an 8-bit picture."""

import numpy as np
from PIL import Image

from twincaps.errors import ImageError

OVERSHOOT = 1.25  # resampling and sharpening leave some pixels above white


def from_array(array: np.ndarray, version: int) -> Image.Image:
    if array.ndim == 3 and array.shape[2] > 4 >= array.shape[0]:
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    has_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if not has_shape or not array.size or array.dtype.kind not in "buif":
        raise ImageError(
            "an array must hold numbers, as (height, width) or with 1 to 4 channels, "
            f"but this is {array.dtype} with shape {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ImageError("some pixels are NaN or infinite")
    if array.dtype != np.uint8:
        white = _white(float(array.max()), version)
        darkest = min(0.0, float(array.min()))
        array = ((array - darkest) / (white - darkest) * 255).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(array)


def _white(brightest: float, version: int) -> float:
    """Sensors give 10, 12 or 14 bits, which files keep in 16."""
    levels, slack = ((1, 255), 1) if version == 1 else ((1, 255, 1023, 4095, 16383), OVERSHOOT)
    return next((level for level in levels if brightest <= slack * level), max(65535, brightest))
