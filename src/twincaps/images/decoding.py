"""Turn a path, a file's bytes or an array into an upright Pillow image."""

import io
import os
import warnings
from importlib.util import find_spec

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError

from twincaps.errors import ImageError
from twincaps.files import PathLike

ImageInput = PathLike | bytes | Image.Image | ArrayLike

MAX_PIXELS = 100_000_000
TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} million pixels; scale it down"
FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM"]

if find_spec("pillow_heif"):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    FORMATS.append("HEIF")


def decode(source: ImageInput) -> Image.Image:
    try:
        # Pillow warns of images that are under our limit, and of metadata that we do not use.
        with warnings.catch_warnings(action="ignore"):
            if isinstance(source, Image.Image):
                return _upright(source)
            if isinstance(source, str | os.PathLike | bytes):
                file = io.BytesIO(source) if isinstance(source, bytes) else source
                with Image.open(file, formats=FORMATS) as image:
                    return _upright(image)
            return _upright(_from_array(np.asarray(source)))
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        extra = "" if "HEIF" in FORMATS else " (HEIC needs the extra `heic`)"
        raise ImageError(f"it is not an image that can be read{extra}") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        raise ImageError(reason) from error


def _upright(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise ImageError(TOO_LARGE)
    return ImageOps.exif_transpose(image)


def _from_array(array: np.ndarray) -> Image.Image:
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
        white = next(level for level in (1, 255, max(65535, array.max())) if array.max() <= level)
        darkest = min(0.0, float(array.min()))
        array = ((array - darkest) / (white - darkest) * 255).round().astype(np.uint8)
    return Image.fromarray(array)
