"""The real books that readers are measured on, and how a reading of one is scored."""

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from twincaps.books.formats.truth import true_symbols
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Line
from twincaps.images.listing import image_files

PAGE_SETS = (
    *("typewriter", "avicenna_column", "avicenna_two", "kant", "copiale"),
    *("greek", "vatican", "siku", "caroline"),
)
LINE_SETS = (
    "latin_book_hand",
    "french_cursive",
    "german_kurrent",
    "french_hand",
    "greek_minuscule",
)
DIRECTIONS = {"siku": "ttb"}


def folder_of(name: str) -> Path:
    return Path(os.environ["TWINCAPS_DATA"], "lines" if name in LINE_SETS else "pages", name)


def pages_of(name: str) -> list[Path]:
    return sorted(image_files(folder_of(name) / ("test" if name in LINE_SETS else "pages")))


@dataclass(frozen=True)
class Score:
    """`is_wrong` and `is_marked` have an entry for each symbol that was read."""

    errors: int
    symbols: int
    is_wrong: np.ndarray
    is_marked: np.ndarray

    @classmethod
    def summed(cls, scores: Sequence["Score"]) -> "Score":
        errors, symbols, wrong, marked = zip(*(vars(x).values() for x in scores), strict=True)
        return cls(sum(errors), sum(symbols), np.concatenate(wrong), np.concatenate(marked))

    @property
    def rate(self) -> float:
        return self.errors / self.symbols

    @property
    def marks(self) -> str:
        wrong, right = (self.is_marked[own].mean() for own in (self.is_wrong, ~self.is_wrong))
        return f"marks on {wrong:.1%} of the wrong and {right:.1%} of the right"


def truth_of(page: Path) -> Path:
    typed = page.with_suffix(".gt.txt")
    return typed if typed.exists() else page.parents[1] / "truth" / f"{page.stem}.txt"


def page_score(page: Path, lines: Sequence[Line], spelling: Spelling) -> Score:
    """As `--truth` counts. A symbol is wrong if the alignment replaces it or drops it."""
    truth = true_symbols(truth_of(page), spelling)
    symbols = [symbol for line in lines for symbol in line.symbols]
    found = [_composed(spelling.texts[each.label] or each.label) for each in symbols]
    edits, is_wrong = Levenshtein.editops(found, truth), np.zeros(len(found), bool)
    is_wrong[[edit.src_pos for edit in edits if edit.tag != "insert"]] = True
    is_marked = np.array([not each.known for each in symbols], bool)
    return Score(len(edits), len(truth), is_wrong, is_marked)


def typed_text(line: Path) -> str:
    return _composed(line.with_suffix(".gt.txt").read_text("utf-8")).strip()


def line_rates(lines: Sequence[Path], texts: Sequence[str]) -> tuple[float, float]:
    """The errors in code points, without spaces, and in words."""
    words = [
        (_composed(text).split(), typed_text(x).split())
        for x, text in zip(lines, texts, strict=True)
    ]
    points = [("".join(found), "".join(truth)) for found, truth in words]
    return _rate(points), _rate(words)


def _rate(pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> float:
    return sum(Levenshtein.distance(*pair) for pair in pairs) / sum(len(true) for _, true in pairs)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
