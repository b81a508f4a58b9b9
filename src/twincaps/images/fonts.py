"""Draw a font's characters, to serve as references."""

import logging
import unicodedata
from pathlib import Path
from typing import BinaryIO

import regex
from PIL import Image, ImageDraw, ImageFont

from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike

SUFFIXES = {".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2"}
SIZE = 96


def split_characters(text: str) -> list[str]:
    """Spaces aside. An accent stays with the character before it."""
    words = unicodedata.normalize("NFC", text).split()
    return [each for word in words for each in regex.findall(r".\p{M}*", word)]


def held_by(font: Path | BinaryIO) -> list[int]:
    """The code points that it lists."""
    from fontTools.ttLib import TTFont

    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it warns of harmless flaws
    with TTFont(font, fontNumber=0, lazy=True) as opened:
        return list(opened.getBestCmap() or {})


def drawn_characters(path: PathLike, characters: str) -> dict[str, Image.Image]:
    """All on one baseline, in pictures of one height, so that each keeps its size and place."""
    from fontTools.ttLib import TTLibError

    if not (wanted := list(dict.fromkeys(split_characters(characters)))):
        raise UsageError(f"Name the characters to take from {path}, as in --characters abc.")
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (given a name, Pillow looks in other folders)
            font = ImageFont.truetype(file, SIZE)
            held = set(held_by(file))
    except (OSError, TTLibError, ImportError, KeyError) as error:
        reason = getattr(error, "strerror", None) or error
        raise TwincapsError(f"Cannot read {path} as a font: {reason}.") from error
    if font.layout_engine != ImageFont.Layout.RAQM and (
        marked := [each for each in wanted if len(each) > 1]
    ):
        raise TwincapsError(
            f"The marks of {', '.join(marked)} would land in the wrong place, since Pillow's text "
            "shaper, Raqm, finds no FriBiDi library here. Install that (fribidi in Homebrew and "
            "conda-forge, libfribidi0 in Debian), or give pictures of these characters."
        )
    boxes = {each: font.getbbox(each, anchor="ls") for each in wanted}
    lacking = [
        f"{each} ({' '.join(f'U+{ord(part):04X}' for part in each)})"
        for each in wanted
        if any(ord(part) not in held for part in each) or not font.getmask(each).getbbox()
    ]
    if lacking:
        raise TwincapsError(
            f"{path} has no picture of {', '.join(lacking)}. Leave those out, or use another font."
        )
    margin = SIZE // 4
    top, bottom = min(box[1] for box in boxes.values()), max(box[3] for box in boxes.values())
    pictures = {}
    for each, (left, _, right, _) in boxes.items():
        size = int(right - left) + 2 * margin, int(bottom - top) + 2 * margin
        pictures[each] = picture = Image.new("L", size, 255)
        ImageDraw.Draw(picture).text((margin - left, margin - top), each, 0, font, anchor="ls")
    return pictures
