"""A glyph is one picture of a symbol, with its size and its place in a line."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
from PIL import Image
from scipy import ndimage

from twincaps.images.planes import Plane

BODY = 11.0  # pixels: the usual height of the band that holds the middle half of a line's ink
DETAIL = 2  # a glyph is kept so many times as large as it is written


@dataclass(frozen=True, eq=False)
class Glyph:
    """Light on black. `left`, `right` and `middle` are in the picture's own pixels.

    Its neighbours stand against `left` and `right`, and the line's middle passes through `middle`,
    give or take `wander` pixels of the line. It is written at `scale` times its size.
    """

    picture: Image.Image
    left: float
    right: float
    middle: float
    scale: float = 1 / DETAIL
    wander: float = 0.0

    @classmethod
    def of_ink(
        cls, ink: Plane, size: tuple[float, float], drop: float, wander: float = 0.0
    ) -> "Glyph":
        """To be written at this width and height, with its own middle `drop` below the line's."""
        width, height = (max(1, round(DETAIL * side)) for side in size)
        picture = Image.fromarray((255 * ink.clip(0, 1)).astype(np.uint8))
        picture = picture.resize((width, height), Image.Resampling.BILINEAR)
        middle = height / 2 - DETAIL * drop
        # What overhangs its neighbours, as the head of an f does, takes up little room.
        band = np.abs(np.arange(height) - middle) < 0.8 * DETAIL * BODY
        core = np.flatnonzero(np.asarray(picture)[band].max(0, initial=0) > 100)
        left, right = (
            (0.8 * core[0], 0.8 * (core[-1] + 1) + 0.2 * width) if len(core) else (0, width)
        )
        return cls(picture, float(left), float(right), middle, wander=wander)

    @property
    def width(self) -> float:
        return (self.right - self.left) * self.scale

    def zoomed(self, across: float, down: float) -> "Glyph":
        stretch, (width, height) = across / down, self.picture.size
        picture = self.picture.resize((max(1, round(width * stretch)), height))
        sides = self.left * stretch, self.right * stretch
        return Glyph(picture, *sides, self.middle, self.scale * down, self.wander * down)

    def turned(self, way: Image.Transpose) -> "Glyph":
        """In a mirror, or on its side or its head, round its own middle."""
        picture = self.picture.transpose(way)
        middle = self.middle + (picture.height - self.picture.height) / 2
        return replace(self, picture=picture, left=0, right=picture.width, middle=middle)

    def unmarked(self) -> "Glyph | None":
        """Less the dots and accents that stand clear above or below it, if it has any."""
        pixels = np.asarray(self.picture)
        bands = ndimage.label(pixels.max(1) > 100)[0]
        inks = np.bincount(bands, pixels.sum(1) * (bands > 0))
        if not 0.65 * inks.sum() < inks.max() < inks.sum():
            return None
        return replace(self, picture=Image.fromarray(pixels * (bands == inks.argmax())[:, None]))

    def marked(self, mark: Image.Image, above: bool) -> "Glyph":
        """With an accent or a dot."""
        (width, height), gap = self.picture.size, round(0.2 * BODY / self.scale)
        rise, spare = mark.height + gap, max(0, mark.width - width + 1) // 2
        picture = Image.new("L", (width + 2 * spare, height + rise))
        picture.paste(self.picture, (spare, rise * above))
        picture.paste(mark, ((picture.width - mark.width) // 2, 0 if above else height + gap))
        left, right, middle = self.left + spare, self.right + spare, self.middle + rise * above
        return replace(self, picture=picture, left=left, right=right, middle=middle)


def with_unmarked(glyphs: Sequence[list[Glyph]], texts: Sequence[str | None]) -> list[list[Glyph]]:
    """An ä without its dots is one more a. Otherwise a difference of hand might tell them apart."""
    names, found = [normalize("NFD", text or "") for text in texts], list(map(list, glyphs))
    numbers = {name: number for number, name in enumerate(names) if glyphs[number]}
    for name, own in zip(names, glyphs, strict=True):
        if plain := [numbers[name[:end]] for end in range(1, len(name)) if name[:end] in numbers]:
            widest = 1.3 * np.median([x.width for x in glyphs[plain[-1]]])  # so it is no ligature
            found[plain[-1]] += filter(None, (x.unmarked() for x in own[:8] if x.width < widest))
    return found


def body_of(rows: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The median row of some ink, and the distance between its quartiles. `rows` rise."""
    shares = (np.cumsum(weights) - weights / 2) / max(weights.sum(), 1e-9)
    top, middle, bottom = np.interp([0.25, 0.5, 0.75], shares, rows)
    return float(middle), max(float(bottom - top), 1.0)


def body_of_glyphs(glyphs: Iterable[Glyph]) -> tuple[float, float]:
    """As `body_of` would find in a line of them, from its middle."""
    rows, weights = [], []
    for each in glyphs:
        rows.append((np.arange(each.picture.height) + 0.5 - each.middle) * each.scale)
        weights.append(np.asarray(each.picture).sum(1) * each.scale**2)
    order = np.argsort(every := np.concatenate(rows))
    return body_of(every[order], np.concatenate(weights)[order])
