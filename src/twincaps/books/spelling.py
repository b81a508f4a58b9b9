"""From symbols to text: each label's text, and the mark of an unknown one."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

import regex

from twincaps.books.transcription import Symbol
from twincaps.images.fonts import split_characters
from twincaps.models.references import Meanings

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Tangut}\p{Tibetan}]")
# Unicode's bidirectional classes: letters of each direction, numbers, and what parts a number.
DIRECTIONS = {"L": "L", "R": "R", "AL": "R", "EN": "N", "AN": "N", "CS": "S", "ES": "S"}
# What runs against the line's direction, in those letters, with _ for a space.
AGAINST = {
    "rtl": regex.compile(r"L(?:[LNS._]*[LN])?|N(?:S?N)*"),
    "ltr": regex.compile(r"R(?:[RS._]*R)?"),
}
NAME_JOINT = "·"  # between named symbols in XML, where a word holds no spaces


class Spelling:
    def __init__(self, labels: Iterable[str], meanings: Meanings, marks_doubt: bool = True) -> None:
        self._marks_doubt = marks_doubt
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
        return text if known or not self._marks_doubt else f"[{text}?]"

    def of_line(self, symbols: Sequence[Symbol]) -> str:
        first, *others = symbols
        return first.text + "".join(self.joint + " " * s.space_before + s.text for s in others)

    def labels_in(self, text: str) -> list[str | None]:
        """Of a typed line, with None for a word space. A character of no class is its own label."""
        labels: list[str | None] = []
        is_by_names = bool(self.joint) and NAME_JOINT not in text
        for word in regex.split(r"\s{2,}" if is_by_names else r"\s+", text.strip()):
            for part in regex.split(rf"[\s{NAME_JOINT}]", word) if self.joint else [word]:
                found = [part] if part in self._by_text else self._symbol.findall(part)
                labels += [self._by_text.get(each, each) for each in found]
            labels.append(None)
        return labels[:-1]

    def after_first(self, text: str) -> str:
        """A typed line less its first symbol."""
        first = self.labels_in(text)[0] or ""
        composed = unicodedata.normalize("NFC", self.texts.get(first) or first)
        return text.removeprefix(composed).lstrip(f" {NAME_JOINT}") or text

    @cached_property
    def _by_text(self) -> dict[str, str]:
        pairs = reversed(self.texts.items())
        return {unicodedata.normalize("NFC", text): label for label, text in pairs if text}

    @cached_property
    def _symbol(self) -> "regex.Pattern[str]":
        """A ligature comes before its letters. A joiner has no ink, and stays with its letter."""
        several = sorted((text for text in self._by_text if len(text) > 1), key=len, reverse=True)
        known = r"\L<several>(?!\p{M})|" * bool(several)
        pattern = known + r".[\p{M}\u200c\u200d]*"
        return regex.compile(pattern, several=several, ignore_unused=True)

    def reordered(self, labels: Sequence[str | None], direction: str) -> list[int]:
        """Between the order in which they stand, from the line's start, and their logical order.

        None is a word space. Numbers in Hebrew run from the left, for example.
        """
        order = list(range(len(labels)))
        if self.mixes_directions(direction):
            kinds = "".join("_" if each is None else self.direction_of(each) for each in labels)
            for run in AGAINST[direction].finditer(kinds):
                order[run.start() : run.end()] = order[run.start() : run.end()][::-1]
        return order

    def direction_of(self, label: str) -> str:
        """L, R, N or S as in `DIRECTIONS`, and a full stop for anything else."""
        text = "" if label in self._names else self.texts.get(label) or ""
        return DIRECTIONS.get(unicodedata.bidirectional(text[0]), ".") if text else "."

    def mixes_directions(self, direction: str) -> bool:
        """Only real letters have a direction. A cipher's 1 and a are names for its symbols."""
        needed = {"rtl": {"R"}, "ltr": {"L", "R"}}
        return direction in needed and needed[direction] <= self._directions
