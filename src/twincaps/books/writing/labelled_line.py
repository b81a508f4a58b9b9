"""A line to learn from. Its `pixels` are (48, width), in bytes so that thousands fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from twincaps.images.planes import Plane

ROWS = 48  # of a line, as the line reader sees it
FULL_INK = 200  # the byte for an ink of 1, which leaves room for darker
SPACE, UNKNOWN, UNSURE = -1, -2, -3  # for a class: a word space, none of the classes, and anything


def as_pixels(ink: Plane) -> np.ndarray:
    return np.asarray(np.rint(FULL_INK * ink).clip(0, 255), np.uint8)


@dataclass(frozen=True, eq=False)
class LinePixels:
    pixels: np.ndarray

    @property
    def ink(self) -> Plane:
        return self.pixels / np.float32(FULL_INK)

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    def zoomed(self, across: float, down: float) -> Self:
        size = max(1, round(self.width * across)), ROWS
        back = 1 / across, 0, 0, 0, 1 / down, ROWS / 2 * (1 - 1 / down)
        picture = Image.fromarray(self.pixels)
        picture = picture.transform(size, Image.Transform.AFFINE, back, Image.Resampling.BILINEAR)
        return replace(self, pixels=np.array(picture))


@dataclass(frozen=True, eq=False)
class TypedLine(LinePixels):
    text: str


@dataclass(frozen=True, eq=False)
class LabelledLine(LinePixels):
    """Each class has its centre at a pixel along it, or at NaN if only their order is known."""

    centres: np.ndarray
    classes: np.ndarray
    has_spaces: bool = False  # whether its word spaces are labelled
    is_typed: bool = False  # by a person

    @classmethod
    def typed(cls, pixels: np.ndarray, classes: Sequence[int] | np.ndarray) -> "LabelledLine":
        return cls(pixels, np.full(len(classes), np.nan), np.array(classes, int), True, True)

    @classmethod
    def joined(cls, parts: Sequence["LabelledLine"]) -> "LabelledLine":
        starts = np.cumsum([0, *(each.width for each in parts)])
        return cls(
            np.concatenate([each.pixels for each in parts], 1),
            np.concatenate([each.centres + x for each, x in zip(parts, starts, strict=False)]),
            np.concatenate([each.classes for each in parts]),
            all(each.has_spaces for each in parts),
        )

    @property
    def is_placed(self) -> bool:
        return not np.isnan(self.centres[:1]).any()

    def zoomed(self, across: float, down: float) -> Self:
        return replace(super().zoomed(across, down), centres=self.centres * across)

    def renumbered(self, numbers: np.ndarray) -> "LabelledLine":
        classes = np.where(self.classes < 0, self.classes, numbers[self.classes.clip(0)])
        return replace(self, classes=classes)

    def part(self, start: int, end: int) -> "LabelledLine":
        inside = (start <= self.centres) & (self.centres < end)
        labels = self.centres[inside] - start, self.classes[inside]
        return LabelledLine(self.pixels[:, start:end], *labels, self.has_spaces)
