"""Turn a path, a file, its bytes or an array into upright Pillow images, one for each page."""

import io
import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from twincaps.errors import ImageError, PagesLeft
from twincaps.files import PathLike, expanded

ImageInput = PathLike | bytes | BinaryIO | Image.Image | ArrayLike
Page = Callable[[], Image.Image]

MAX_PIXELS = 100_000_000
TOO_LARGE = f"it has more than the limit of {MAX_PIXELS // 10**6} million pixels; scale it down"
FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000"]
WAS_TURNED = "twincaps_turned"  # in a picture's `info`: whether its file stores it another way up
PDF_HEADER_WITHIN = 1024 + 5  # bytes, as PDFium has it
MALFORMED = (OSError, SyntaxError, ValueError, TypeError, EOFError, struct.error)

if find_spec("pillow_heif"):
    from pillow_heif import register_heif_opener

    register_heif_opener()
    FORMATS.append("HEIF")


OVERSHOOT = 1.25  # resampling and sharpening leave some pixels above white


def encoded(picture: Image.Image, kind: str = "PNG") -> bytes:
    content = io.BytesIO()
    picture.save(content, kind, quality=85, compress_level=3)
    return content.getvalue()


def losslessly_encoded(picture: Image.Image) -> bytes:
    """In any mode that a page of a PDF or a TIFF has."""
    content = io.BytesIO()
    picture.save(content, "TIFF", compression="tiff_adobe_deflate")
    return content.getvalue()


def decode(source: ImageInput, version: int = 1) -> Image.Image:
    """The first page, with a warning if there are more.

    `version` is the preparation's, which says what is white in an array.
    """
    with opened(source, version) as pages:
        if len(pages) > 1:
            name = os.fspath(source) if isinstance(source, str | os.PathLike) else "A file"
            left = PagesLeft(f"{name} has {len(pages)} pages. Only the first is used.")
            warnings.warn(left, stacklevel=2)
        return pages[0]()


@contextmanager
def opened(source: ImageInput, version: int = 1) -> Iterator[list[Page]]:
    """A function for each page, which decodes it. One page may fail, and the others still work."""
    with ExitStack() as stack:
        with _faults_named():
            pages = _pages(source, version, stack)
        yield [partial(_upright, page) for page in pages]


def _pages(source: Any, version: int, stack: ExitStack) -> list[Page]:
    if isinstance(source, Image.Image):
        return [lambda: source]
    if not (isinstance(source, str | os.PathLike | bytes) or hasattr(source, "read")):
        return [lambda: from_array(np.asarray(source), version)]
    file = stack.enter_context(_as_file(source))
    file = file if file.seekable() else io.BytesIO(file.read())
    file.seek(0)
    try:
        image = Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        file.seek(0)
        if b"%PDF-" not in file.read(PDF_HEADER_WITHIN):
            raise
        from twincaps.images.pdf import pdf_pages

        return stack.enter_context(pdf_pages(file))
    # Another format's further frames are an animation, or a phone's preview and depth map.
    return _frames(image) if image.format in ("TIFF", "HEIF") else [lambda: image]


def _as_file(source: PathLike | bytes | BinaryIO) -> AbstractContextManager[BinaryIO]:
    if isinstance(source, str | os.PathLike):
        return open(expanded(source), "rb")  # noqa: PTH123 (Path would take "" for ".")
    return nullcontext(io.BytesIO(source) if isinstance(source, bytes) else source)


def _frames(image: Image.Image) -> list[Page]:
    def frame(index: int) -> Image.Image:
        image.seek(index)
        return image

    indices, last = [0], 0
    image.seek(0)  # a HEIF opens at its main picture
    try:
        for last, each in enumerate(ImageSequence.Iterator(image)):
            is_thumbnail = each.getexif().get(ExifTags.Base.NewSubfileType) in (1, 3)
            indices += [last] if last and not is_thumbnail else []
    except MALFORMED:
        indices.append(last + 1)  # it will fail in its turn
    return [partial(frame, index) for index in indices]


def _upright(page: Page) -> Image.Image:
    with _faults_named():
        stored = page()
        if stored.width * stored.height > MAX_PIXELS:
            raise ImageError(TOO_LARGE)
        image = stored.convert("RGB") if stored.mode == "LAB" else stored.copy()
        # Pillow writes the other EXIF fields back as it turns, and fails on a badly typed one.
        image.info = {key: value for key, value in image.info.items() if key == "transparency"}
        with suppress(*MALFORMED):
            tag = ExifTags.Base.Orientation
            image.getexif()[tag] = stored.getexif().get(tag, 1)
        image.info[WAS_TURNED] = image.getexif().get(ExifTags.Base.Orientation, 1) != 1
        ImageOps.exif_transpose(image, in_place=True)
        return image


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_LARGE) from error
    except UnidentifiedImageError as error:
        extra = "" if "HEIF" in FORMATS else " (HEIC needs the extra `heic`)"
        raise ImageError(f"it is not an image that can be read{extra}") from error
    except (*MALFORMED, RuntimeError) as error:  # the last is AVIF's
        reason = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        raise ImageError(reason) from error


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
