"""Count a reading's errors against a true transcription."""

from collections.abc import Sequence
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from twincaps.data.spreadsheet import read_text
from twincaps.images.fonts import split_characters
from twincaps.pages.records import Transcription
from twincaps.pages.spelling import Spelling


def true_symbols(file: Path, spelling: Spelling) -> list[str]:
    """Labels between spaces. Where each class is written as a character, plain text will do."""
    labels = {text: label for label, text in spelling.texts.items() if text}
    is_plain = all(len(split_characters(text)) == 1 for text in labels)
    return [
        each if each in spelling.texts else labels.get(each, each)
        for word in read_text(file).split()
        for each in (split_characters(word) if is_plain and word not in spelling.texts else [word])
    ]


def errors(pages: Sequence[Transcription], truth: Sequence[str], spelling: Spelling) -> int:
    """The edit distance. Classes with one text, such as two forms of a letter, count as one."""
    found = [symbol.label for page in pages for line in page.lines for symbol in line.symbols]
    ours, theirs = ([spelling.texts.get(label) or label for label in own] for own in (found, truth))
    return Levenshtein.distance(ours, theirs)
