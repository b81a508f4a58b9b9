"""From symbols to text: each label's text, and the mark of an unknown one."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import regex

from twincaps.books.bidirectional import Order, visual_order
from twincaps.books.transcription import Symbol
from twincaps.images.fonts import split_characters
from twincaps.models.references import Meanings

UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Yi}\p{Tangut}\p{Tibetan}]")
FROM_THE_RIGHT = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
FROM_THE_LEFT = regex.compile(r"\p{bc=L}")
# What is one symbol with the letter before it: a mark, a joiner, or the rest of a Korean syllable.
ATTACHED = r"[\p{M}\u200c\u200d\u1160-\u11ff]"
NAME_JOINT = "·"  # between named symbols in XML, where a word holds no spaces


class _Texts(dict[str, str | None]):
    def __missing__(self, label: str) -> str:
        """A letter with its marks is read as several classes, and is its own text."""
        return label


class Spelling:
    def __init__(self, labels: Iterable[str], meanings: Meanings, marks_doubt: bool = True) -> None:
        self._marks_doubt = marks_doubt
        self.texts = _Texts({label: meanings.get(label, label) for label in labels})
        self._names = {
            label
            for label in self.texts
            if label not in meanings and len(split_characters(label)) > 1
        }
        # Names such as `fehu` would run together, so they get a space, and words get two.
        self.joint = " " * bool(self._names)
        unspaced = [bool(UNSPACED.match(text)) for text in self.texts.values() if text]
        self.has_word_spaces = 2 * sum(unspaced) <= len(unspaced)
        self._firsts = "".join(map(self._first, self.texts))

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> "Spelling":
        """With a class for each of their code points."""
        return cls(sorted({*unicodedata.normalize("NFD", "".join("".join(texts).split()))}), {})

    def has(self, label: str) -> bool:
        """Whether it is a class, or a letter with marks that are."""
        return label in self.texts or all(x in self.texts for x in self.labels_in(label))

    def of_symbol(self, label: str, known: bool) -> str:
        text = self.texts[label] or ""
        return text if known or not self._marks_doubt else f"[{text}?]"

    def of_line(self, symbols: Sequence[Symbol]) -> str:
        first, *others = symbols
        return first.text + "".join(self.joint + " " * s.space_before + s.text for s in others)

    def labels_in(self, text: str) -> list[str | None]:
        """Of a typed line, with None for a word space. A new code point is its own label."""
        labels: list[str | None] = []
        text = unicodedata.normalize("NFD", text)
        is_by_names = bool(self.joint) and NAME_JOINT not in text
        for word in regex.split(r"\s{2,}" if is_by_names else r"\s+", text.strip()):
            for part in regex.split(rf"[\s{NAME_JOINT}]", word) if self.joint else [word]:
                found = [part] if part in self._by_text else self._symbol.findall(part)
                labels += [self._by_text.get(each, each) for each in found]
            labels.append(None)
        return labels[:-1]

    def symbols_in(self, labels: Iterable[str | None]) -> list[list[str | None]]:
        """Each letter with the marks that follow it. A word space stands alone."""
        symbols: list[list[str | None]] = []
        for label in labels:
            if symbols and symbols[-1][0] and _is_attached(self._first(label)):
                symbols[-1].append(label)
            else:
                symbols.append([label])
        return symbols

    def as_written(self, text: str, direction: str) -> list[str | None]:
        """The labels of a typed line from the left. A mark still follows its letter."""
        symbols = self.symbols_in(self.labels_in(text))
        order = self.reordered([own[0] for own in symbols], direction, visual_order)
        return [x for place, label in order for x in (label, *symbols[place][1:])]

    def as_typed(self, symbols: list[Symbol], direction: str) -> list[Symbol]:
        """A class is a shape, and in writing from the right `)` opens a bracket."""
        if not self.mixes_directions(direction):
            return symbols
        symbols = list(symbols)
        for place, label in self.reordered([x.label for x in symbols], direction, visual_order):
            if label and label != (own := symbols[place]).label:
                symbols[place] = replace(own, label=label, text=self.of_symbol(label, own.known))
        return symbols

    def label_of(self, parts: Sequence[str]) -> str:
        """Of a symbol that was read as these classes."""
        texts = (self.texts[label] or "" for label in parts)
        return parts[0] if len(parts) == 1 else unicodedata.normalize("NFC", "".join(texts))

    def after_first(self, text: str) -> str:
        """A typed line less its first symbol."""
        first = self.symbols_in(self.labels_in(text))[0]
        composed = "".join(self.texts.get(label or "") or label or "" for label in first)
        return (
            text.removeprefix(unicodedata.normalize("NFC", composed)).lstrip(f" {NAME_JOINT}")
            or text
        )

    def reordered(
        self, labels: Sequence[str | None], direction: str, reorder: Callable[[str, bool], Order]
    ) -> list[tuple[int, str | None]]:
        """The symbols' places in the other order, each with its label there. None is a space."""
        if not self.mixes_directions(direction):
            return list(enumerate(labels))[:: -1 if direction == "rtl" else 1]
        firsts = "".join(map(self._first, labels))
        return [
            (place, labels[place] if first == firsts[place] else self._by_text.get(first, first))
            for place, first in zip(*reorder(firsts, direction == "rtl"), strict=True)
        ]

    def mixes_directions(self, direction: str) -> bool:
        """Only real letters have a direction. A cipher's 1 and a are names for its symbols."""
        needed = {"rtl": [FROM_THE_RIGHT], "ltr": [FROM_THE_RIGHT, FROM_THE_LEFT]}
        return direction in needed and all(own.search(self._firsts) for own in needed[direction])

    def _first(self, label: str | None) -> str:
        """The character that gives a symbol its direction. A name has none."""
        text = " " if label is None else self.texts[label]
        return "*" if label in self._names or not text else text[0]

    @cached_property
    def _by_text(self) -> dict[str, str]:
        pairs = reversed(self.texts.items())
        return {unicodedata.normalize("NFD", text): label for label, text in pairs if text}

    @cached_property
    def _symbol(self) -> "regex.Pattern[str]":
        """A ligature comes before its letters."""
        several = sorted((text for text in self._by_text if len(text) > 1), key=len, reverse=True)
        known = r"\L<several>(?!\p{M})|" * bool(several)
        return regex.compile(known + ".", several=several, ignore_unused=True)


def runs_from_the_right(texts: Iterable[str]) -> bool:
    text = "".join(texts)
    return len(FROM_THE_RIGHT.findall(text)) > len(FROM_THE_LEFT.findall(text))


@cache
def _is_attached(character: str) -> bool:
    return bool(regex.match(ATTACHED, character))
