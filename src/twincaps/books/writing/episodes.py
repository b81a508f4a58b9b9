"""The line reader's pretraining: a few lines of one alphabet, each in another font or hand."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from twincaps.books.writing.composing import Random, Style, composed
from twincaps.books.writing.glyphs import BODY, DETAIL, Glyph, body_of_glyphs
from twincaps.books.writing.labelled_line import LabelledLine
from twincaps.books.writing.typefaces import Typeface, font_files, typefaces
from twincaps.data.image_set import Sample
from twincaps.data.source import DataSource
from twincaps.data.sources.omniglot import Omniglot
from twincaps.files import PathLike, expanded
from twincaps.images.decoding import decode
from twincaps.images.fonts import held_by

Item = TypeVar("Item")
Writer = Callable[[int], Glyph | None]  # a font or a hand: its glyph for a class, if it has one

CLASSES, EM, HELD_OUT_FONT = 36, 60, 12
HANDS_SHARE, MARKED_SHARE, MOST_MARKED = 0.4, 0.3, 12
# Of the episodes from fonts. Other scripts share the rest, by how many fonts they have.
SHARES = {"LATIN": 0.3, "CJK": 0.14, "ARABIC": 0.04, "DIGIT": 0.06, "GREEK": 0.04}
CAPITALS_AND_SIGNS = (
    "ABCDEFGHIJKLMNOPQRSTUVWXYZ..,,--:;'!?()&éèàüöõã\N{LATIN SMALL LETTER LONG S}ßæ0123456789"
)
# A letter's joined forms, which a font gives with no text shaper.
ARABIC_FORMS = "".join(map(chr, range(0xFE8D, 0xFEF5)))
MARKS = ".-^~'"


class Alphabets:
    """The alphabets of `symbols`, and those of the fonts in the folders `fonts`.

    `path` has a folder of typed lines for each book. `texts` has plain texts to set in the fonts.
    """

    def __init__(
        self,
        symbols: DataSource | None = None,
        fonts: Sequence[PathLike] = (),
        path: PathLike | None = None,
        texts: PathLike | None = None,
    ) -> None:
        self.path, self.texts = (Path(expanded(own)) if own else None for own in (path, texts))
        self._symbols, self.font_files = symbols or Omniglot(), font_files(fonts)
        self._hands, self._scripts = cache(self._read_hands), cache(self._sorted_fonts)

    def episode(self, split: str, lines: int, width: int, random: Random) -> list[LabelledLine]:
        """Its classes are numbered from 0 to `CLASSES` - 1."""
        is_by_hand = random.random() < HANDS_SHARE
        new_writer = (self._some_hands if is_by_hand else self._some_fonts)(split, random)
        # Some classes differ from another only by a dot or an accent.
        marked = random.integers(4, MOST_MARKED) if random.random() < MARKED_SHARE else 0
        marks = {
            CLASSES - 1 - place: (place // 2, _mark(mark // 2), bool(mark % 2))
            for place, mark in enumerate(np.resize(random.permutation(2 * len(MARKS)), marked))
        }
        size, made = math.exp(random.uniform(-0.22, 0.3)), []
        for _ in range(lines):
            style = _any_style(size, is_by_hand, random)
            line = composed(_symbols(new_writer(), marks, random), style, width, random)
            made.append(replace(line, has_spaces=True))
        return made

    def _some_fonts(self, split: str, random: Random) -> Callable[[], Writer]:
        scripts = self._scripts(split)
        weights = np.sqrt([len(own) * (name not in SHARES) for name, own in scripts.items()])
        weights *= (1 - sum(SHARES.values())) / max(1, weights.sum())
        weights += [SHARES.get(name, 0) for name in scripts]
        script = list(scripts)[random.choice(len(scripts), p=weights / weights.sum())]
        families = scripts[script]
        first, its_letters = _any(_any(families, random), random)
        letters = ARABIC_FORMS if script == "ARABIC" else its_letters
        chosen = [letters[i] for i in random.permutation(len(letters))[:CLASSES]]
        if script == "LATIN":
            others = list(dict.fromkeys(random.permutation(list(CAPITALS_AND_SIGNS)).tolist()))
            chosen = (chosen[: 26 if random.random() < 0.9 else 0] + others)[:CLASSES]
        unmarked = chosen[: CLASSES - MOST_MARKED]
        if not any(_printed(first, its_letters[:26], each) for each in unmarked):
            return self._some_hands(split, random)  # a font may list letters that it cannot draw

        is_in_columns = script == "CJK" and random.random() < 0.5

        def glyph(path: Path, usual: str, number: int) -> Glyph | None:
            found = _printed(path, usual, chosen[number]) if number < len(chosen) else None
            return found.turned(Image.Transpose.TRANSPOSE) if found and is_in_columns else found

        def new_writer() -> Writer:
            while True:
                path, own = _any(_any(families, random), random)
                if any(_printed(path, own[:26], each) for each in unmarked):
                    return partial(glyph, path, own[:26])

        return new_writer

    def _some_hands(self, split: str, random: Random) -> Callable[[], Writer]:
        alphabet = _any(self._hands(split), random)
        chosen = [alphabet[i] for i in random.permutation(len(alphabet))[:CLASSES]]
        turn = int(random.integers(7)) if random.random() < 0.6 else None
        # As in a minuscule, some symbols rise above the others or hang below them.
        reaches = random.choice([0, 0, 0, 0.5, -0.5], len(chosen)) * (random.random() < 0.6)

        def new_writer() -> Writer:
            drawer, pen = int(random.integers(1000)), int(random.integers(2))

            def glyph(number: int) -> Glyph | None:
                if number >= len(chosen):
                    return None
                ink, reach = (
                    _drawn(chosen[number][drawer % len(chosen[number])], pen),
                    reaches[number],
                )
                ink = ink if turn is None else ink.transpose(Image.Transpose(turn))
                scale = 1.8 * BODY * (1 + abs(reach)) / max(ink.height, 0.8 * ink.width)
                return Glyph(ink, 0, ink.width, ink.height * (0.5 + reach / 3), scale)

            return glyph

        return new_writer

    def _read_hands(self, split: str) -> list[list[list[Sample]]]:
        alphabets: dict[object, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
        for sample in self._symbols.samples(split):
            alphabets[sample.group][sample.label].append(sample)
        return [list(classes.values()) for classes in alphabets.values()]

    def _sorted_fonts(self, split: str) -> dict[str, list[list[tuple[Path, str]]]]:
        """For each script, its fonts by folder, so that a large family counts as one."""
        held_out = set(self.font_files[HELD_OUT_FONT - 1 :: HELD_OUT_FONT])
        scripts = {}
        for script, faces in self._typefaces.items():
            families = defaultdict(list)
            for face in faces:
                can_join = script != "ARABIC" or _printed(face.path, face.letters[:26], "ﺒ")
                if (face.path in held_out) == (split != "train") and can_join:
                    families[face.path.parent].append((face.path, face.letters))
            if families:
                scripts[script] = list(families.values())
        return scripts

    @cached_property
    def _typefaces(self) -> dict[str, list[Typeface]]:
        return typefaces(self.font_files)


def _any(items: Sequence[Item], random: Random) -> Item:
    return items[int(random.integers(len(items)))]


def _any_style(size: float, is_by_hand: bool, random: Random) -> Style:
    is_joined = random.random() < 0.2
    gap = random.uniform(-2, 1.5) if random.random() < 0.75 else random.uniform(0, 7)
    return Style(
        gaps=np.array([gap + 2 * is_by_hand + 2 * is_joined]),
        unsteadiness=random.uniform(0, 1.5),
        size=size,
        stretch=math.exp(random.uniform(-0.3, 0.35)),
        space_share=0.17 * (random.random() < 0.85),
        is_joined=is_joined,
    )


def _symbols(
    writer: Writer, marks: dict[int, tuple[int, Image.Image, bool]], random: Random
) -> Iterator[tuple[int, Glyph]]:
    while True:
        for number in random.permutation(CLASSES).tolist():
            plain, mark, above = marks.get(number, (number, None, False))
            if glyph := writer(plain):
                if mark:
                    size = [max(1, round(side / DETAIL / glyph.scale)) for side in mark.size]
                    glyph = glyph.marked(mark.resize(size), above)
                yield number, glyph


@cache
def _mark(number: int) -> Image.Image:
    picture = Image.new("L", (2 * EM, 2 * EM))
    font = ImageFont.load_default(0.6 * EM)
    ImageDraw.Draw(picture).text((EM / 2, EM / 2), MARKS[number], 255, font, stroke_width=1)
    return picture.crop(picture.getbbox())


@lru_cache(maxsize=200_000)
def _printed(path: Path, usual: str, character: str) -> Glyph | None:
    """At the size and the level that give a line of the `usual` letters its body."""
    if not (glyph := _on_the_baseline(path, character)) or not (body := _body(path, usual)):
        return None
    return replace(glyph, middle=glyph.middle + body[0], scale=BODY / body[1])


@cache
def _body(path: Path, letters: str) -> tuple[float, float] | None:
    glyphs = list(filter(None, (_on_the_baseline(path, each) for each in letters)))
    return body_of_glyphs(glyphs) if glyphs else None


def _on_the_baseline(path: Path, character: str) -> Glyph | None:
    font, held = _font(path)
    if ord(character) not in held or unicodedata.combining(character):
        return None
    with suppress(OSError):  # some glyphs' hinting programs fail
        left, top, right, bottom = map(int, font.getbbox(character, anchor="ls"))
        picture = Image.new("L", (max(1, right - left), max(1, bottom - top)))
        ImageDraw.Draw(picture).text((-left, -top), character, 255, font, anchor="ls")
        if picture.getbbox() and (advance := font.getlength(character)) > 0:
            return Glyph(picture, -left, advance - left, -top, 1)
    return None


@cache
def _font(path: Path) -> tuple[ImageFont.FreeTypeFont, set[int]]:
    return ImageFont.truetype(path, EM, layout_engine=ImageFont.Layout.BASIC), set(held_by(path))


def _drawn(sample: Sample, pen: int) -> Image.Image:
    return _with_pen(sample.read, pen)


@lru_cache(maxsize=50_000)
def _with_pen(read: Callable[[], object], pen: int) -> Image.Image:
    ink = ImageOps.invert(decode(read()).convert("L"))  # type: ignore[arg-type]
    ink = ImageOps.expand(ink.crop(ink.getbbox()), 4).filter(ImageFilter.BoxBlur(2 + pen))
    ink = ink.point(lambda shade: min(255, 5 * shade)).resize([round(0.7 * n) for n in ink.size])
    return ink.crop(ink.getbbox())
