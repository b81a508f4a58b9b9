"""Transcribe a page: find its lines, read them, and judge each symbol."""

import os
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy.special import softmax

from twincaps.errors import ImageError, UsageError
from twincaps.images import decoding
from twincaps.models.search import Numbers, Scores
from twincaps.pages.lattice import Lattice
from twincaps.pages.lines import WrittenLine, find_lines
from twincaps.pages.looks import check_reads_ink
from twincaps.pages.marks import Mark
from twincaps.pages.matching import Matches
from twincaps.pages.reading import read
from twincaps.pages.records import Line, Points, Symbol, Transcription, box_round
from twincaps.pages.scan import Scan, scan
from twincaps.pages.spacing import gaps_of, word_spaces
from twincaps.pages.spelling import Spelling
from twincaps.recognition.index import Index
from twincaps.recognition.recognizer import Recognizer, index_of

DIRECTIONS = ("ltr", "rtl", "ttb")
FALSE_ACCEPT = 0.2  # looser than `predict`'s, since nearly all of a page's symbols are known ones
# A mark alone is a speck if it is this small and this far from the line's middle, in its heights.
SPECK, ASTRAY = 0.45, 0.7


def transcribe(
    recognizer: Recognizer,
    source: decoding.ImageInput,
    direction: str = "ltr",
    false_accept: float = FALSE_ACCEPT,
) -> list[Transcription]:
    """One for each page of the file. `direction` is ltr, rtl, or ttb (columns from the right)."""
    reader = PageReader(index_of(recognizer), direction, false_accept)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    where = path or "The picture"
    try:
        with decoding.opened(source, reader.model.preparation.version) as pages:
            found = []
            for number, page in enumerate(pages, 1):
                where = f"{path or 'The picture'}{f', page {number}' * (len(pages) > 1)}"
                found.append(reader.read(page(), path, number))
            return found
    except ImageError as error:
        raise ImageError(f"{where}: {error}") from error


class PageReader:
    def __init__(self, index: Index, direction: str, false_accept: float) -> None:
        if direction not in DIRECTIONS:
            raise UsageError(f"The direction is {direction!r}. Use {', '.join(DIRECTIONS)}.")
        check_reads_ink(index.model)
        self.model, self.direction, self._false_accept = index.model, direction, false_accept
        self._references, self._search, self._acceptance = index.made_ready()
        self._labels = [self._references.labels[first] for first in self._search.firsts]
        self.spelling = Spelling(self._labels, self._references.meanings)

    def read(self, picture: Image.Image, path: str | None, page: int) -> Transcription:
        scanned = scan(picture, downwards=self.direction == "ttb")
        written = find_lines(scanned)
        lines = self._lines(scanned, written) if written else []
        return Transcription(path, page, lines[::-1] if scanned.transposed else lines, picture.size)

    def _lines(self, scanned: Scan, written: list[WrittenLine]) -> list[Line]:
        lattice = Lattice(written)
        matches = Matches(lattice, scanned, self._references, self._search)
        path, sides = read(matches)
        by_class = self._by_class(matches, path, sides)
        winners = by_class.argmax(1)
        known = self._acceptance.accepts(
            by_class, winners, self.model.calibration, self._false_accept
        )
        # "None of these" has even odds.
        shares = softmax(np.column_stack([by_class, np.zeros(len(path))]), axis=1)
        found: list[list[tuple[Mark, Symbol]]] = [[] for _ in written]
        for place, (run, winner) in enumerate(zip(path, winners, strict=True)):
            mark, label, is_known = lattice.mark(run), self._labels[winner], bool(known[place])
            is_ignored = is_known and self.spelling.texts[label] is None
            if not is_ignored and not _is_speck(mark, written[lattice.lines[run]]):
                symbol = Symbol(
                    label,
                    scanned.corners(mark.rows, mark.columns),
                    float(by_class[place, winner]),
                    float(shares[place, winner]),
                    is_known,
                    False,
                    self.spelling.of_symbol(label, is_known),
                )
                found[lattice.lines[run]].append((mark, symbol))
        gaps = [
            gaps_of([mark for mark, _ in own], line)
            for own, line in zip(found, written, strict=True)
        ]
        return [
            self._line(own, spaces.tolist(), line, scanned)
            for own, spaces, line in zip(found, word_spaces(gaps), written, strict=True)
            if own
        ]

    def _by_class(self, matches: Matches, path: Numbers, sides: Scores) -> Scores:
        """On the model's own scale: a wrong class gains nothing from pixels or size, as a rule."""
        rows, classes = np.arange(len(path))[:, None], self._search.classes[matches.listed[path]]
        totals = matches.scores[path] + sides
        is_wrong = classes != classes[rows, totals.argmax(1, keepdims=True)]
        runners_up = np.where(is_wrong, totals, -np.inf).argmax(1, keepdims=True)
        by_class = np.full((len(path), len(self._labels)), -np.inf, np.float32)
        np.maximum.at(by_class, (rows, classes), totals - np.median(sides[rows, runners_up]))
        return by_class

    def _line(
        self, found: list[tuple[Mark, Symbol]], spaces: list[bool], line: WrittenLine, scanned: Scan
    ) -> Line:
        step = -1 if self.direction == "rtl" else 1
        symbols = [
            replace(symbol, space_before=space)
            for (_, symbol), space in zip(found[::step], [False, *spaces[::step]], strict=True)
        ]
        whole = Mark.joined([mark for mark, _ in found])
        drops = whole.rows - line.axis(whole.columns)
        foot = np.median([mark.bottom - line.axis(mark.centre[0]) for mark, _ in found])

        def along(drop: float) -> Points:
            ends = np.array([whole.left, whole.right])
            return [
                (x, y)
                for x, y in scanned.points(ends, line.axis(ends) + drop).T.astype(int).tolist()
            ]

        outline = along(drops.min() - 1) + along(drops.max() + 2)[::-1]
        baseline = along(0 if scanned.transposed else float(foot))
        return Line(box_round(symbols), self.spelling.of_line(symbols), symbols, outline, baseline)


def _is_speck(mark: Mark, line: WrittenLine) -> bool:
    x, y = mark.centre
    is_small = max(mark.width, mark.height) < SPECK * line.height
    return is_small and bool(abs(y - line.axis(x)) > ASTRAY * line.height)
