"""From symbols to text: each label's text, and the mark of an unknown one."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex

from twincaps.formats.references import Meanings
from twincaps.images.fonts import split_characters
from twincaps.pages.records import Symbol

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Tangut}\p{Tibetan}]")
# Unicode's bidirectional classes: letters of each direction, numbers, and what parts a number.
DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S"}


class Spelling:
    def __init__(self, labels: Iterable[str], meanings: Meanings) -> None:
        self.texts = {label: meanings.get(label, label) for label in labels}
        self._names = {
            label
            for label in self.texts
            if label not in meanings and len(split_characters(label)) > 1
        }
        # Names such as `fehu` would run together, so they get a space, and words get two.
        self.joint = " " * bool(self._names)
        unspaced = [bool(UNSPACED.match(text)) for text in self.texts.values() if text]
        self.has_word_spaces = 2 * sum(unspaced) <= len(unspaced)
        self._directions = set(map(self.direction_of, self.texts))

    def of_symbol(self, label: str, known: bool) -> str:
        text = self.texts.get(label) or ""
        return text if known else f"[{text}?]"

    def of_line(self, symbols: Sequence[Symbol]) -> str:
        first, *others = symbols
        return first.text + "".join(self.joint + " " * s.space_before + s.text for s in others)

    def direction_of(self, label: str) -> str:
        """L, R, N or S as in `DIRECTIONS`, and a full stop for anything else."""
        text = "" if label in self._names else self.texts.get(label) or ""
        return DIRECTIONS.get(unicodedata.bidirectional(text[0]), ".") if text else "."

    def mixes_directions(self, direction: str) -> bool:
        """Only real letters have a direction. A cipher's 1 and a are names for its symbols."""
        needed = {"rtl": {"R"}, "ltr": {"L", "R"}}
        return direction in needed and needed[direction] <= self._directions
