"""The one way from an image to an encoder's input, shared by training and prediction."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from scipy import ndimage

from twincaps.errors import ImageError, TwincapsError, UsageError
from twincaps.images.decoding import ImageInput, decode, from_array
from twincaps.images.ink import find_ink
from twincaps.images.planes import Corners, Plane, bounds, moments, padded, pen_width
from twincaps.images.shades import best_shade, brightness

Pixels = NDArray[np.uint8]
# For each image: its ink's left, top, right and bottom, then its own width and height.
Places = NDArray[np.int32]
PLACE_SIZE = 6

VERSION = 4
KINDS = ("ink", "raw", "photo")
MAX_SIDE = 1024


HALF_WIDTH = 2.7  # of the frame, in standard deviations of the ink
MIN_PEN = 0.22  # in the same unit; 95% of Omniglot's training drawings have a wider one


@dataclass(frozen=True)
class Preparation:
    """`ink` centres and scales a drawing, `raw` keeps its frame, and `photo` keeps colour."""

    kind: str
    height: int
    width: int
    version: int = VERSION

    def __post_init__(self) -> None:
        if type(self.version) is not int or self.version < 1:
            raise UsageError(f"The preparation's version is {self.version!r}. Use 1 to {VERSION}.")
        if self.version > VERSION:
            raise TwincapsError(
                f"The model needs version {self.version} of the image preparation, and this "
                f"twincaps has version {VERSION}. Upgrade twincaps."
            )
        if self.kind not in KINDS:
            raise UsageError(f"Unknown preparation {self.kind!r}. Use one of {', '.join(KINDS)}.")
        if not all(type(side) is int and 8 <= side <= MAX_SIDE for side in self.shape[1:]):
            raise UsageError(
                f"The input is {self.height}×{self.width}. Use sides from 8 to {MAX_SIDE}."
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        return (3 if self.kind == "photo" else 1), self.height, self.width

    def __call__(self, source: ImageInput) -> Pixels:
        """Shape (channels, height, width). In a drawing, paper is 0 and ink is 255."""
        return self.with_place(source)[0]

    def stacked(self, sources: Iterable[ImageInput], first_index: int = 0) -> Pixels:
        return self.with_places(sources, first_index)[0]

    def with_places(
        self, sources: Iterable[ImageInput], first_index: int = 0
    ) -> tuple[Pixels, Places]:
        each = [self.with_place(source, index) for index, source in enumerate(sources, first_index)]
        return (
            np.array([pixels for pixels, _ in each], np.uint8).reshape(-1, *self.shape),
            np.array([place for _, place in each], np.int32).reshape(-1, PLACE_SIZE),
        )

    def with_place(
        self, source: ImageInput, index: int | None = None
    ) -> tuple[Pixels, tuple[int, ...]]:
        """An error names the image by its path, or else by its index."""
        try:
            image = decode(source, self.version)
            planes, corners = self._planes(image)
        except ImageError as error:
            if isinstance(source, str | os.PathLike):
                raise ImageError(f"{os.fspath(source)}: {error}") from error
            if index is not None:
                raise ImageError(f"The image at index {index}: {error}") from error
            raise
        return as_pixels(planes), (*corners, *image.size)

    def _planes(self, image: Image.Image) -> tuple[NDArray[np.float32], Corners]:
        if self.kind == "ink":
            ink, corners = find_ink(self._grey(image), self.version)
            return framed(ink, self.height, self.width, self.version)[None], corners
        return self._photo(image) if self.kind == "photo" else self._raw(image), (0, 0, *image.size)

    def _grey(self, image: Image.Image) -> Image.Image:
        return brightness(image) if self.version == 1 else best_shade(image)

    def _raw(self, image: Image.Image) -> NDArray[np.float32]:
        grey = self._grey(image).resize((self.width, self.height), Image.Resampling.BILINEAR)
        plane = _stretched(grey)
        return (1 - plane if plane.mean() > 0.5 else plane)[None]

    def _photo(self, image: Image.Image) -> NDArray[np.float32]:
        if image.mode.startswith(("I", "F")):  # Pillow would clip these to 8 bits
            deep = np.asarray(image, dtype=np.float32)
            is_full_range = self.version == 1 and image.mode.startswith("I;16")
            image = from_array(deep / 65535 if is_full_range else deep, self.version)
        sheet = Image.new("RGBA", image.size, "white")
        colour = Image.alpha_composite(sheet, image.convert("RGBA")).convert("RGB")
        if all(low == high for low, high in colour.getextrema()):  # type: ignore[misc]
            raise ImageError("it is blank: every pixel has the same colour")
        fitted = ImageOps.fit(colour, (self.width, self.height), Image.Resampling.BILINEAR)
        return np.asarray(fitted, dtype=np.float32).transpose(2, 0, 1) / np.float32(255)


def as_pixels(planes: NDArray[np.float32]) -> Pixels:
    return (planes.clip(0, 1) * 255).round().astype(np.uint8)


def _stretched(grey: Image.Image) -> NDArray[np.float32]:
    plane = np.asarray(grey, dtype=np.float32)
    if not np.ptp(plane) > 0:
        raise ImageError("it is blank: no ink was found")
    return (plane - plane.min()) / np.ptp(plane)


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
