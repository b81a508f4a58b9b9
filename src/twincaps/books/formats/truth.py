"""Count a reading's errors against a true transcription."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import regex
from rapidfuzz.distance import Levenshtein

from twincaps.books.formats.typed_lines import tidied
from twincaps.books.spelling import ATTACHED, Spelling
from twincaps.books.transcription import Transcription
from twincaps.data.spreadsheet import read_text
from twincaps.errors import TwincapsError


def true_symbols(file: Path, spelling: Spelling) -> list[str]:
    """The texts of labels between spaces, or of plain text's symbols. The file tells which."""
    texts = _texts(spelling)
    known = {*texts, *texts.values()}
    words = " ".join(map(tidied, read_text(file).splitlines())).split()
    if not spelling.joint and sum(word in known for word in words) <= 0.6 * len(words):
        several = sorted(
            set(texts.values()), key=len, reverse=True
        )  # a ligature before its letters
        symbol = regex.compile(rf"\L<several>(?!{ATTACHED})|.{ATTACHED}*", several=several)
        found = [each for word in words for each in symbol.findall(word)]
    else:
        found = [texts.get(word, word) for word in words]
    if found and not any(each in known or spelling.has(each) for each in found):
        raise TwincapsError(
            f"No symbol of {file} is a class of the references. Write labels between spaces, or "
            "give each class a text."
        )
    return found


def errors(pages: Sequence[Transcription], truth: Sequence[str], spelling: Spelling) -> int:
    """The edit distance. Classes with one text, such as two forms of a letter, count as one."""
    symbols = (symbol for page in pages for line in page.lines for symbol in line.symbols)
    return Levenshtein.distance(
        [_composed(spelling.texts[x.label] or x.label) for x in symbols], truth
    )


def _texts(spelling: Spelling) -> dict[str, str]:
    return {_composed(label): _composed(text or label) for label, text in spelling.texts.items()}


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
