"""Scripts to compose pages in: a font's letters, or one of a data set's alphabets."""

import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from twincaps.data.image_set import Sample
from twincaps.errors import TwincapsError
from twincaps.files import PathLike
from twincaps.images.decoding import decode
from twincaps.images.fonts import SUFFIXES, held_by

Random = np.random.Generator

MIN_LETTERS = 10
ABOVE, BELOW = 1.4, 0.6  # of the size: a word's picture reaches so far from its baseline


class Script(ABC):
    """`size` is about the height of a capital."""

    is_square = False  # whether its symbols may be written downwards

    @abstractmethod
    def word(self, length: int, size: int, random: Random) -> Image.Image:
        """Light on black, with its baseline at `ABOVE` sizes from the top."""


@dataclass(frozen=True)
class Typeface(Script):
    path: Path
    letters: str
    is_square: bool = False

    def word(self, length: int, size: int, random: Random) -> Image.Image:
        font = _font(self.path, size if self.is_square else round(1.35 * size))
        text = "".join(self.letters[i] for i in random.integers(len(self.letters), size=length))
        text = text.capitalize() if random.random() < 0.15 else text
        text += str(random.choice([".", ","])) if length > 1 and random.random() < 0.12 else ""
        left, _, right, _ = font.getbbox(text, anchor="ls")
        picture = Image.new("L", (int(right - left) + 1, round((ABOVE + BELOW) * size)))
        level = (ABOVE - 0.1 * self.is_square) * size
        ImageDraw.Draw(picture).text((-left, level), text, 255, font, anchor="ls")
        return picture


@dataclass(frozen=True, eq=False)
class Hand(Script):
    samples: list[Sample]
    is_square: bool = True

    def word(self, length: int, size: int, random: Random) -> Image.Image:
        symbols, pen = [], int(random.random() < 0.5)
        for place in random.integers(len(self.samples), size=length):
            ink = _ink(self, int(place), pen)
            scale = size * random.uniform(0.75, 1.3) / max(ink.height, 0.8 * ink.width)
            sides = max(1, round(ink.width * scale)), max(1, round(ink.height * scale))
            symbols.append(ink.resize(sides, Image.Resampling.BOX))
        gaps = np.rint(size * random.uniform(-0.03, 0.45, length)).astype(int)
        starts = np.cumsum([0, *(np.array([each.width for each in symbols]) + gaps)[:-1]])
        width = max(1, starts[-1] + symbols[-1].width)
        picture = Image.new("L", (width, round((ABOVE + BELOW) * size)))
        for start, symbol in zip(starts.tolist(), symbols, strict=True):
            middle = size * (ABOVE - 0.47 + random.normal(0, 0.06))
            picture.paste(255, (start, round(middle - symbol.height / 2)), symbol)
        return picture


def font_files(folders: Iterable[PathLike]) -> list[Path]:
    """Those in the folders, and DejaVu."""
    import matplotlib

    files = list(Path(matplotlib.get_data_path()).glob("fonts/ttf/DejaVu*"))
    for folder in (Path(each).expanduser() for each in folders):
        if not folder.is_dir():
            raise TwincapsError(f"There is no folder {folder}. Check data.fonts.")
        files += folder.rglob("*")
    return sorted(file for file in files if file.suffix.lower() in SUFFIXES)


def typefaces(files: Iterable[Path]) -> dict[str, list[Typeface]]:
    """By the name of their script, so that rare scripts can be drawn as often as Latin."""
    from fontTools.ttLib import TTLibError

    found = defaultdict(list)
    for path in files:
        with suppress(TTLibError, OSError):
            for script, letters in _alphabets(map(chr, held_by(path))):
                found[script].append(Typeface(path, letters, script in ("CJK", "HIRAGANA")))
    return dict(found)


def hands(samples: Iterable[Sample]) -> list[Hand]:
    alphabets = defaultdict(list)
    for sample in samples:
        alphabets[sample.group].append(sample)
    return [Hand(own) for own in alphabets.values()]


def _alphabets(characters: Iterable[str]) -> Iterator[tuple[str, str]]:
    scripts: dict[str, str] = defaultdict(str)
    for letter in characters:
        kind, name = unicodedata.category(letter), unicodedata.name(letter, "?").split()[0]
        if letter.isascii() and letter.isdigit():
            scripts["DIGIT"] += letter
        elif kind in ("Ll", "Lo") and (name != "LATIN" or letter.isascii()):
            scripts[name] += letter
    for name, letters in scripts.items():
        if len(letters) >= MIN_LETTERS:
            yield name, letters[: 5000 if name == "CJK" else 60]


@lru_cache(maxsize=16)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


@lru_cache(maxsize=4096)
def _ink(hand: Hand, place: int, pen: int) -> Image.Image:
    ink = ImageOps.invert(decode(hand.samples[place].read()).convert("L"))
    ink = ink.crop(ink.getbbox())
    return ImageOps.expand(ink, 2).filter(ImageFilter.MaxFilter(3 + 2 * pen))
