"""The text of a PAGE or ALTO file's lines, and whether it is only twincaps's own reading."""

import hashlib
import re
from collections.abc import Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

SOFT_HYPHEN = "\u00ad"
WORD_GAP = 0.4  # of a character's width. A stop or a comma stands nearer to its word.
CHECKED = "checked"
OUR_LINE = re.compile(rf"r\d+l\d+(?:_([0-9a-f]{{8}}|{CHECKED}))?")


def line_mark(text: str, is_checked: bool) -> str:
    """What ends a line's id in our XML. Editors keep ids, so it later shows a changed text."""
    plain = " ".join(text.split()).encode(errors="replace")
    return CHECKED if is_checked else hashlib.sha256(plain).hexdigest()[:8]


def page_text(part: Element) -> str:
    """Of a line, a word or a glyph."""
    text = reading.findtext("{*}Unicode") if (reading := _main_reading(part)) is not None else ""
    words, glyphs = (map(page_text, part.findall(f"{{*}}{kind}")) for kind in ("Word", "Glyph"))
    return text or " ".join(filter(None, words)) or "".join(glyphs)


def alto_texts(lines: Sequence[Element]) -> list[str]:
    """`SP` parts the words in a file that has any, and otherwise the gaps do."""
    strings = [line.findall("{*}String") for line in lines]
    if any(line.find("{*}SP") is not None for line in lines):
        spaces = [_after_spaces(line) for line in lines]
    elif not any(map(any, spaces := [_after_gaps(own) for own in strings])):
        spaces = [_between_words(own) for own in strings]  # its boxes touch, and so say nothing
    texts = []
    for line, own, apart in zip(lines, strings, spaces, strict=True):
        pairs = zip(own, [False, *apart], strict=False)
        text = "".join(" " * space + _content(string) for string, space in pairs)
        if (hyphen := line.find("{*}HYP")) is not None:
            text += hyphen.get("CONTENT", "").replace(SOFT_HYPHEN, "-") or "-"
        texts.append(text)
    return texts


def is_our_reading(line: Element, text: str, root: Element) -> bool:
    """Whether twincaps read it, and nobody has changed or confirmed that."""
    if not (ours := OUR_LINE.fullmatch(line.get("id") or line.get("ID") or "")):
        return False
    reading = _main_reading(line)
    if line.get("CS") in ("true", "1") or (reading is not None and reading.get("index") == "0"):
        return False  # each format's mark for a corrected line
    if ours[1]:
        return ours[1] == line_mark(text, is_checked=False)
    return _is_ours_with_no_mark(root) and _is_as_its_glyphs(line, text)


def _is_ours_with_no_mark(root: Element) -> bool:
    """As 0.2.0 wrote it."""
    is_our_alto = root.find("{*}Layout/{*}Page[@ID='page']") is not None
    return is_our_alto or root.findtext("{*}Metadata/{*}Creator") == "twincaps"


def _is_as_its_glyphs(line: Element, text: str) -> bool:
    """In ALTO, U+FFFD stands for a glyph's longer text."""
    words = [
        "".join(x.get("CONTENT") or page_text(x) for x in word.findall("{*}Glyph"))
        for word in (*line.findall("{*}Word"), *line.findall("{*}String"))
    ]
    pattern = re.escape(" ".join(words)).replace("\ufffd", "[^ ]+?")
    return any(words) and bool(re.fullmatch(pattern, text))


def _main_reading(part: Element) -> Element | None:
    """The one with the lowest index. One with none comes last."""
    readings = part.findall("{*}TextEquiv")
    return min(readings, key=lambda own: float(own.get("index", "inf")), default=None)


def _content(string: Element) -> str:
    glyphs = (glyph.get("CONTENT", "") for glyph in string.findall("{*}Glyph"))
    return string.get("CONTENT") or "".join(glyphs)


def _after_spaces(line: Element) -> list[bool]:
    """For each `String` but the first."""
    kinds = [part.tag.rpartition("}")[2] for part in line]
    return [before == "SP" for before, own in pairwise(["", *kinds]) if own == "String"][1:]


def _after_gaps(strings: list[Element]) -> list[bool]:
    keys = ("HPOS", "VPOS", "WIDTH", "HEIGHT")
    if len(strings) < 2 or not all(key in own.attrib for own in strings for key in keys):
        return [True] * len(strings[1:])
    boxes = np.array([[own.attrib[key] for key in keys] for own in strings], float)
    along = np.ptp(boxes[:, :2] + boxes[:, 2:] / 2, axis=0).argmax()
    starts, lengths = boxes[:, along], boxes[:, 2 + along]
    ends, width = starts + lengths, lengths.sum() / max(1, sum(map(len, map(_content, strings))))
    gaps = np.maximum(starts[1:] - ends[:-1], starts[:-1] - ends[1:])  # in either direction
    return list(map(bool, gaps > WORD_GAP * width))


def _between_words(strings: list[Element]) -> list[bool]:
    """Single characters are parts of a word, and so is what has no letter or digit."""
    texts = list(map(_content, strings))
    has_words = any(len(text) > 1 for text in texts)
    return [has_words and any(map(str.isalnum, text)) for text in texts[1:]]
