"""Compose pages whose lines are known, of the kinds that real training pages lack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from twincaps.books.lines import LinedPage, TextLine
from twincaps.books.writing.typefaces import ABOVE, Hand, Random, Script, Typeface

SIDE = 576
BLANK, GRID, SPARSE = 0.05, 0.07, 0.2  # shares of the pages


@dataclass(frozen=True)
class PageStyle:
    """Lengths are in sizes. With no `space`, words are not parted."""

    script: Script
    size: int
    pitch: float
    space: float
    spacing: float  # between symbols, if each is set by itself
    breadth: float
    is_transposed: bool
    is_justified: bool
    underlining: float


@dataclass
class _Canvas:
    """`ink` and `rules` are light on black. Within `bands`, the page is light on dark."""

    random: Random
    ink: Image.Image = field(default_factory=lambda: Image.new("L", (SIDE, SIDE)))
    rules: Image.Image = field(default_factory=lambda: Image.new("L", (SIDE, SIDE)))
    bands: Image.Image = field(default_factory=lambda: Image.new("L", (SIDE, SIDE)))
    lines: list[TextLine] = field(default_factory=list)

    def chance(self, share: float) -> bool:
        return bool(self.random.random() < share)

    def rule(self, *points: float) -> None:
        ImageDraw.Draw(self.rules).line(points, 255, int(self.random.choice([1, 1, 2, 3])))

    def write(self, style: PageStyle, left: float, right: float, level: float, region: int) -> None:
        words: list[tuple[Image.Image, float]] = []
        size, room = style.size, right - left
        while len(words) < 200:
            word = self._word(style, 8)
            for longest in (4, 2, 1) if style.is_justified else ():  # so that the edge is straight
                word = word if word.width <= room else self._word(style, longest)
            gap = size * (style.spacing or style.space) * self.random.uniform(0.8, 1.2)
            gap += size * style.space * (bool(style.spacing) and self.chance(0.2))
            gap += size * self.random.uniform(0.3, 1.2) * self.chance(0.04)
            if (room := room - word.width) < 0:
                break
            words.append((word, gap))
            room -= gap
        if not words:
            return
        slack = right - left - sum(word.width + gap for word, gap in words) + words[-1][1]
        stretch = min(0.9 * size, slack / max(1, len(words) - 1)) * style.is_justified
        shade = int(self.random.uniform(110, 220)) if self.chance(0.12) else 255  # a second ink
        x = left
        for word, gap in words:
            self.ink.paste(shade, (round(x), round(level - ABOVE * size)), word)
            end = x + word.width
            if self.chance(style.underlining):
                self.rule(x, level + 0.15 * size, end, level + 0.15 * size)
            x = end + gap + stretch
        if self.chance(0.025):
            band = left - size, level - 1.3 * size, right + size, level + 0.5 * size
            ImageDraw.Draw(self.bands).rectangle(band, 255)
        baseline = np.array([[left, level], [end, level]], float)
        self.lines.append(TextLine(baseline, 1.2 * size, 0.42 * size, region))

    def _word(self, style: PageStyle, longest: int) -> Image.Image:
        length = 1 if style.spacing else int(self.random.integers(1, longest + 1))
        word = style.script.word(length, style.size, self.random)
        if style.breadth != 1:
            word = word.resize((max(1, round(word.width * style.breadth)), word.height))
        if style.is_transposed and (box := word.getbbox()):
            symbol = word.crop(box).transpose(Image.Transpose.TRANSPOSE)
            word = Image.new("L", (symbol.width, word.height))
            word.paste(symbol, (0, round((ABOVE - 0.5) * style.size - symbol.height / 2)))
        return word


@dataclass(frozen=True)
class Composer:
    typefaces: Mapping[str, Sequence[Typeface]]
    hands: Sequence[Hand]

    def page(self, random: Random) -> LinedPage:
        canvas, style, kind = _Canvas(random), self._style(random), random.random()
        if kind < GRID:
            _grid(canvas, style)
        elif kind < GRID + SPARSE:
            _sparse(canvas, style)
        elif kind < 1 - BLANK:
            self._columns(canvas, style)
        elif canvas.chance(0.4):
            for level in np.arange(20, SIDE, style.pitch * style.size):
                canvas.rule(0, level, SIDE, level)
        return LinedPage(_on_paper(canvas), canvas.lines)

    def _script(self, random: Random) -> Script:
        kind, names = random.random(), sorted(self.typefaces)
        if kind < 0.33 or not names:
            return self.hands[int(random.integers(len(self.hands)))]
        common = "LATIN" if kind < 0.52 else "CJK" if kind < 0.67 else "ARABIC"
        common = "DIGIT" if 0.75 < kind < 0.8 else common
        name = common if kind < 0.8 and common in names else names[random.integers(len(names))]
        return self.typefaces[name][int(random.integers(len(self.typefaces[name])))]

    def _style(self, random: Random) -> PageStyle:
        script = self._script(random)
        is_transposed = script.is_square and random.random() < 0.5
        is_spaced = is_transposed or random.random() < 0.2
        return PageStyle(
            script,
            size=int(random.integers(13, 25)),
            pitch=float(np.exp(random.uniform(np.log(1.25), np.log(2.9)))),
            space=0 if is_spaced and random.random() < 0.6 else random.uniform(0.35, 1.1),
            spacing=random.uniform(0.05, 0.65) * is_spaced,
            breadth=random.uniform(0.6, 2.4) if not is_transposed and random.random() < 0.15 else 1,
            is_transposed=is_transposed,
            is_justified=random.random() < 0.6,
            underlining=0.3 * (random.random() < 0.12),
        )

    def _columns(self, canvas: _Canvas, style: PageStyle) -> None:
        random, size = canvas.random, style.size
        left, top, right, bottom = random.uniform(5, 70, 4) * [1, 1, -1, -1] + [0, 0, SIDE, SIDE]
        if canvas.chance(0.35):
            large = replace(self._style(random), size=int(size * random.uniform(1.1, 3.2)))
            inset, top = random.uniform(0, 150), top + 1.2 * large.size
            canvas.write(large, left + inset, right - inset, top, 0)
            top += large.size * random.uniform(0.5, 1.2)
        elif canvas.chance(0.4):  # a page number
            start, top = random.uniform(left, right - 3 * size), top + size
            canvas.write(replace(style, is_justified=False), start, start + 2.5 * size, top, 0)
            top += size * random.uniform(0.4, 1.5)
        for _ in range(random.integers(1, 4) * canvas.chance(0.3)):  # lines that span the columns
            canvas.write(style, left, right, top + 1.2 * size, 0)
            top += style.pitch * size
        if canvas.chance(0.25):  # notes in the margin
            small, wide = replace(style, size=max(8, int(0.7 * size))), random.uniform(60, 110)
            step = small.size * style.pitch
            for start in np.arange(top + random.uniform(20, 90), bottom, 6 * step):
                for level in start + step * np.arange(random.integers(5)):
                    canvas.write(small, right - wide, right, level, 9)
            right -= wide + size * random.uniform(0.5, 1.8)
        count, is_ruled = int(random.choice([1, 2, 2, 2, 3])), canvas.chance(0.25)
        is_parted = canvas.chance(0.25)
        least = 0.2 if is_parted or style.is_justified else 0.6
        gutter = size * (style.spacing + style.space + least + random.exponential(0.7))
        width = (right - left + gutter) / count - gutter
        for column in range(count):
            start = left + column * (width + gutter)
            own_top = top + size * random.uniform(0, 1.5) * canvas.chance(0.4)
            _column(canvas, style, (start, own_top, start + width, bottom), 1 + column, is_ruled)
            if is_parted and column:
                canvas.rule(start - gutter / 2, top, start - gutter / 2, bottom)
        if canvas.chance(0.7 if is_ruled else 0.1):
            margin = size * random.uniform(0.15, 1)
            frame = left - margin, top - margin, right + margin, bottom + margin
            ImageDraw.Draw(canvas.rules).rectangle(frame, None, 255, int(random.integers(1, 7)))


def _column(
    canvas: _Canvas, style: PageStyle, box: Sequence[float], region: int, is_ruled: bool
) -> None:
    (left, top, right, bottom), random, size = box, canvas.random, style.size
    pitch, indent, indented = style.pitch * size, 0.0, 0
    drop = 0.05 * size if canvas.chance(0.35) and not style.is_transposed else (pitch - size) / 2
    for level in np.arange(top + 1.2 * size, bottom, pitch):
        if is_ruled:
            canvas.rule(left - size / 2, level + drop, right + size / 2, level + drop)
        if indented <= 0 and canvas.chance(0.05) and bottom - level > 3 * pitch:
            indented = int(random.integers(2, 5))
            height = int((indented - 1) * pitch + size)
            is_initial = canvas.chance(0.6)
            ink = style.script.word(1, height, random) if is_initial else _picture(height, random)
            ink = ImageOps.contain(ink.crop(ink.getbbox()), (int((right - left) / 2), height))
            canvas.ink.paste(255, (round(left), round(level - size)), ink)
            indent = ink.width + size * random.uniform(0.1, 0.8)
        start = left + indent * (indented > 0) + size * 1.5 * canvas.chance(0.08)
        end = (
            random.uniform(start + size, max(right, start + size)) if canvas.chance(0.18) else right
        )
        indented -= 1
        if not canvas.chance(0.2 if is_ruled else 0.05):
            canvas.write(style, start, min(end, right), level, region)


def _sparse(canvas: _Canvas, style: PageStyle) -> None:
    """A few short lines or lone symbols, as on a label, a title page or a leaf of ruled columns."""
    random, size, is_ruled = (
        canvas.random,
        style.size,
        canvas.chance(0.5 if style.is_transposed else 0.1),
    )
    level, left = random.uniform(30, 120), random.uniform(10, 200)
    while level < SIDE - size:
        start = left if canvas.chance(0.6) else random.uniform(10, SIDE - 4 * size)
        length = size * np.exp(random.uniform(np.log(1.2), np.log(16)))
        canvas.write(replace(style, is_justified=False), start, min(SIDE, start + length), level, 0)
        pitch = size * style.pitch
        if is_ruled:
            canvas.rule(0, level + (pitch - size) / 2, SIDE, level + (pitch - size) / 2)
        level += pitch * (1 if is_ruled or canvas.chance(0.55) else random.uniform(1.5, 5))


def _grid(canvas: _Canvas, style: PageStyle) -> None:
    """Symbols in ranks and files. Each rank is a line."""
    random, size, is_ruled = canvas.random, style.size, canvas.chance(0.5)
    wide, high = size * random.uniform(1.4, 2.8, 2)
    (left, top), (right, bottom) = random.uniform(15, 120, 2), SIDE - random.uniform(15, 120, 2)
    xs, ys = np.arange(left, right, wide), np.arange(top, bottom, high)
    for y in ys[:-1]:
        level, spans = y + (high + size) / 2, []
        for x in xs[:-1]:
            symbol = style.script.word(1, size, random)
            start = x + (wide - symbol.width) / 2
            canvas.ink.paste(255, (round(start), round(level - ABOVE * size)), symbol)
            spans += [start, start + symbol.width]
        baseline = np.array([[spans[0], level], [spans[-1], level]])
        canvas.lines.append(TextLine(baseline, 1.2 * size, 0.42 * size))
    for x in xs if is_ruled else []:
        canvas.rule(x, ys[0], x, ys[-1])
    for y in ys if is_ruled else []:
        canvas.rule(xs[0], y, xs[-1], y)


def _picture(height: int, random: Random) -> Image.Image:
    """Something like a woodcut: outlines, hatching and solid shapes."""
    picture = Image.new("L", (int(height * random.uniform(0.8, 2)), height))
    pen = ImageDraw.Draw(picture)
    for _ in range(random.integers(8, 40)):
        points = (random.random((random.integers(3, 6), 2)) * picture.size).ravel().tolist()
        pen.polygon(points, int(random.choice([0, 0, 120, 255])), 255, int(random.integers(1, 3)))
    return picture


def _on_paper(canvas: _Canvas) -> Image.Image:
    random = canvas.random
    dust = ImageDraw.Draw(canvas.ink)
    for _ in range(random.integers(60) if canvas.chance(0.5 if canvas.lines else 0.9) else 0):
        corner = random.uniform(0, SIDE, 2)
        dust.ellipse(
            [*corner, *(corner + random.exponential(1.6) * random.uniform(0.6, 1.4, 2))], 255
        )
    ink = canvas.ink
    if canvas.chance(0.25):  # ink that has spread, or a worn face
        level = random.uniform(50, 120)
        ink = ink.filter(ImageFilter.GaussianBlur(0.8))
        ink = ink.point(lambda shade: min(255, max(0, int(4 * (shade - level) + 128))))
    cover = np.maximum(np.asarray(ink), np.asarray(canvas.rules) * random.uniform(0.25, 1)) / 255
    cover = np.where(np.asarray(canvas.bands), 1 - cover, cover)
    paper = 255.0 if canvas.chance(0.3) else random.uniform(170, 250)
    dark = 0 if canvas.chance(0.3) else random.uniform(0, 0.45) * paper
    return Image.fromarray((paper + (dark - paper) * cover).round().astype(np.uint8))
