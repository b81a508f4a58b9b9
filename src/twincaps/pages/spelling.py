"""From symbols to text: each label's text, and the mark of an unknown one."""

from collections.abc import Iterable, Sequence

from twincaps.formats.references import Meanings
from twincaps.images.fonts import split_characters
from twincaps.pages.records import Symbol


class Spelling:
    def __init__(self, labels: Iterable[str], meanings: Meanings) -> None:
        self.texts = {label: meanings.get(label, label) for label in labels}
        # Names such as `fehu` would run together, so they get a space, and words get two.
        has_names = any(
            label not in meanings and len(split_characters(label)) > 1 for label in self.texts
        )
        self.joint = " " * has_names

    def of_symbol(self, label: str, known: bool) -> str:
        text = self.texts.get(label) or ""
        return text if known else f"[{text}?]"

    def of_line(self, symbols: Sequence[Symbol]) -> str:
        first, *others = symbols
        return first.text + "".join(self.joint + " " * s.space_before + s.text for s in others)
