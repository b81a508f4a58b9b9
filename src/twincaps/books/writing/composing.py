"""Write glyphs side by side, each a little different, as a hand or a press would."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageDraw

from twincaps.books.writing.glyphs import BODY, Glyph
from twincaps.books.writing.labelled_line import FULL_INK, ROWS, SPACE, LabelledLine

Random = np.random.Generator
BILINEAR = Image.Resampling.BILINEAR


@dataclass(frozen=True)
class Style:
    """Of one line. `gaps` are pixels to draw from, and `unsteadiness` is about 1 for a hand."""

    gaps: np.ndarray = field(default_factory=lambda: np.array([2.0]))
    unsteadiness: float = 1.0
    size: float = 1.0
    stretch: float = 1.0
    space_share: float = 0.17
    is_joined: bool = False


def composed(
    symbols: Iterator[tuple[int, Glyph]], style: Style, width: int, random: Random
) -> LabelledLine:
    """Of as many of these classes and glyphs as fit."""
    line, centres, classes = Image.new("L", (width, ROWS)), [], []
    x, last = (
        random.uniform(-8, 4) if random.random() < 0.85 else random.uniform(0, width / 3),
        None,
    )
    end = width if random.random() < 0.85 else random.uniform(0.6, 1) * width
    space = BODY * style.size * style.stretch * random.uniform(0.6, 1.6)
    while x < end:
        number, glyph = next(symbols)
        noise = random.standard_normal(7)
        size, aspect, turn, shear, drop = (style.unsteadiness * noise[:5]).tolist()
        down = glyph.scale * style.size * math.exp(0.055 * size)
        across = down * style.stretch * math.exp(0.06 * aspect)
        half = (glyph.right - glyph.left) * across / 2
        level = ROWS / 2 + 0.6 * drop + glyph.wander * noise[5]
        _write(line, glyph, (x + half, level), (across, down), 0.04 * turn, 0.06 * shear)
        if style.is_joined and last is not None and random.random() < 0.8:
            _join(line, last, x + min(half, 2), random)
        centres.append(x + half)
        classes.append(number)
        last = x + 2 * half - min(half, 2)
        gap = style.gaps[random.integers(len(style.gaps))] * style.size
        x += max(2 * half + gap + 0.5 * style.unsteadiness * noise[6], 1.2 * half, 3)
        if random.random() < style.space_share:
            extra = space * random.uniform(0.7, 1.4)
            centres.append(x + (extra - gap) / 2)
            classes.append(SPACE)
            x, last = x + extra, None
    if classes and classes[-1] == SPACE:
        del centres[-1], classes[-1]
    return LabelledLine(np.array(line), np.array(centres), np.array(classes, int))


def _write(
    line: Image.Image,
    glyph: Glyph,
    place: tuple[float, float],
    scales: tuple[float, float],
    turn: float,
    shear: float,
) -> None:
    (x, y), (across, down), (width, height) = place, scales, glyph.picture.size
    centre = (glyph.left + glyph.right) / 2
    left, top = math.floor(x - centre * across) - 2, math.floor(y - glyph.middle * down) - 2
    size = round(width * across) + 6, round(height * down) + 6
    # It turns and leans about the middle of its picture.
    x, y = x + (width / 2 - centre) * across - left, y + (height / 2 - glyph.middle) * down - top
    a, b, d, e = 1 / across, (turn + shear) / across, -turn / down, 1 / down
    back = a, b, width / 2 - a * x - b * y, d, e, height / 2 - d * x - e * y
    mask = glyph.picture.transform(size, Image.Transform.AFFINE, back, BILINEAR)
    line.paste(FULL_INK, (left, top), mask)


def _join(line: Image.Image, start: float, end: float, random: Random) -> None:
    """The hairline by which a running hand goes on to the next letter."""
    low, high, shade = random.uniform([0.3, -0.6, 95], [0.65, 0.4, FULL_INK]).tolist()
    low, high = ROWS / 2 + BODY * low, ROWS / 2 + BODY * high
    points = [(start, low), ((start + end) / 2, 0.75 * low + 0.25 * high), (end, high)]
    ImageDraw.Draw(line).line(points, round(shade))
