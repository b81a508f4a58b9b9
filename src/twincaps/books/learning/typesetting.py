"""Set the words of plain texts in the fonts that have their letters, shaped as a printer would."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from twincaps.books.formats.typed_lines import tidied
from twincaps.books.spelling import Spelling, runs_from_the_right
from twincaps.books.writing.composing import BILINEAR, Random
from twincaps.books.writing.glyphs import BODY, body_of
from twincaps.books.writing.labelled_line import FULL_INK, ROWS
from twincaps.data.spreadsheet import read_text
from twincaps.errors import TwincapsError
from twincaps.images.fonts import held_by

EM, MOST_WORDS = 44, 30_000
SIGNS = ".,.,;:-!?()0123456789"
RARE, COVERED = 3e-5, 0.97  # shares of a text: a stray character's, and what a font must have


class Specimen(NamedTuple):
    """A line's pixels, its code points from the left with None for a space, and its book's."""

    pixels: np.ndarray
    codes: Sequence[int | str | None]
    alphabet: Sequence[int]


@dataclass(frozen=True)
class Language:
    words: list[str]
    fonts: list[Path]
    spelling: Spelling
    direction: str


class Typesetter:
    """Each `.txt` file in `folder` is a language, and all come equally often."""

    def __init__(self, folder: Path, fonts: Sequence[Path]) -> None:
        self.files, self._fonts = sorted(folder.glob("*.txt")), fonts
        if not self.files:
            raise TwincapsError(f"{folder} has no .txt files. Check data.texts.")
        if not features.check("raqm"):
            raise TwincapsError(
                "data.texts needs Pillow's text shaper, Raqm, which finds no FriBiDi library here. "
                "Install that: fribidi in Homebrew and conda-forge, libfribidi0 in Debian."
            )

    @property
    def characters(self) -> list[int]:
        return [ord(label) for own in self._languages for label in own.spelling.texts]

    def line(self, width: int, random: Random) -> Specimen:
        """Of about this width."""
        while True:
            language = self._languages[random.integers(len(self._languages))]
            font = language.fonts[random.integers(len(language.fonts))]
            with suppress(OSError):  # some glyphs' hinting programs fail
                if found := _set(language, font, width, random):
                    return found

    @cached_property
    def _languages(self) -> list[Language]:
        return list(map(self._language, self.files))

    def _language(self, file: Path) -> Language:
        words = read_text(file).split()
        words = list(filter(None, map(tidied, words[:: len(words) // MOST_WORDS + 1])))
        counts = Counter("".join(words))
        usual = {letter for letter, count in counts.items() if count > RARE * counts.total()}
        words = [word for word in words if usual.issuperset(word)]
        fonts = [
            font
            for font in self._fonts
            if sum(counts[x] for x in usual & _held(font)) > COVERED * counts.total()
            and _can_draw(font, counts.most_common(1)[0][0])
        ]
        if not fonts:
            raise TwincapsError(f"No font has the letters of {file}. Add one to data.fonts.")
        direction = "rtl" if runs_from_the_right(words) else "ltr"
        return Language(words, fonts, Spelling.of_texts([*usual, SIGNS]), direction)


def _set(language: Language, path: Path, width: int, random: Random) -> Specimen | None:
    words: list[str] = []
    room = width / random.uniform(14, 23) - 3
    for place in random.integers(len(language.words), size=width // 8):
        word, chance = language.words[place], random.random()
        if chance < 0.18:
            sign = SIGNS[random.integers(len(SIGNS))]
            word = f"({word})" if sign in "()" else word + sign
            word = str(random.integers(10 ** random.integers(1, 5))) if sign.isdigit() else word
        if _held(path).issuperset(word):
            words.append(word)
            if (room := room - 1 - sum(unicodedata.category(x) != "Mn" for x in word)) < 0:
                break
    text = (" " * random.choice([1, 1, 1, 2])).join(words)
    picture = Image.new("L", (EM * (len(text) + 2), 3 * EM))
    ImageDraw.Draw(picture).text(
        (EM, 2 * EM), text, FULL_INK, _font(path), "ls", direction=language.direction
    )
    if not (box := picture.getbbox()):
        return None
    picture = picture.crop((box[0] - EM // 2, -4 * EM, box[2] + EM // 2, 7 * EM))
    rows = np.asarray(picture.resize((1, picture.height), Image.Resampling.BOX), float)[:, 0]
    middle, body = body_of(np.arange(len(rows)) + 0.5, rows)
    down = min(BODY / body, 1.1 * ROWS / (box[3] - box[1])) * math.exp(random.uniform(-0.15, 0.2))
    size = round(np.clip(width, 0.55 * down * picture.width, 1.8 * down * picture.width)), ROWS
    if size[0] > 1.3 * width or not 0 < (reach := ROWS / 2 / down) < 4 * EM:
        return None
    ink = picture.resize(size, BILINEAR, (0, middle - reach, picture.width, middle + reach))
    codes = [x and ord(x) for x in language.spelling.as_written(text, language.direction)]
    return Specimen(np.array(ink), codes, list(map(ord, language.spelling.texts)))


def _can_draw(path: Path, letter: str) -> bool:
    """A font may list letters that it leaves blank."""
    with suppress(OSError):
        return bool(_font(path).getmask(letter).getbbox())
    return False


@cache
def _font(path: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, EM)


@cache
def _held(path: Path) -> frozenset[str]:
    from fontTools.ttLib import TTLibError

    with suppress(TTLibError, OSError):
        return frozenset(map(chr, held_by(path)))
    return frozenset()
