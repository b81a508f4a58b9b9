"""Label the book's lines with the reader's own reading, as far as that can be trusted."""

from dataclasses import replace

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.special import softmax
from torch import Tensor

from twincaps.books.learning.corpus import Corpus, FirstLine
from twincaps.books.reading.language_model import LanguageModel
from twincaps.books.reading.network import SHARPNESS, LineReader
from twincaps.books.reading.peaks import LineView, Peaks
from twincaps.books.writing.labelled_line import SPACE, UNKNOWN, UNSURE, LabelledLine, as_pixels

SURE = 0.8  # the chance at which a reading is a label
TEMPER, FIRST_ERRS = 0.6, 0.4  # the reader and the first reading are both surer than they should be
# Cosines before any learning: the usual one in a script that the network knows, and how far below
# the book's best a symbol of no class lies.
FAMILIAR, UNLIKE = 0.72, 0.3


class Teacher:
    """It labels the lines of a corpus. It keeps how they looked before the network learnt any."""

    def __init__(self, corpus: Corpus, network: LineReader, prototypes: Tensor) -> None:
        self._corpus, self._inks = corpus, [each.line.ink for each in corpus.first]
        self._before = LineView.of_each(
            self._inks if corpus.is_pictured.any() else [], network, prototypes
        )
        read = [view.read() for view in self._before]
        # A class that it nearly always reads as several symbols, where the first reading has one.
        lead = np.zeros(len(prototypes))
        for first, peaks in zip(corpus.first, read, strict=False):
            np.add.at(lead, first.classes, np.where(_is_on(first, peaks).sum(0) > 1, 1, -3))
        self._is_ligature = lead > 0
        fits = [each.cosines.max(1)[each.classes != SPACE] for each in read]
        usual, best = np.quantile(np.concatenate([[0], *fits]), [0.5, 0.9])
        self._least, self.knows_the_script = float(best) - UNLIKE, bool(usual > FAMILIAR)

    def lines(
        self, network: LineReader, prototypes: Tensor, language: LanguageModel | None, is_last: bool
    ) -> list[LabelledLine]:
        """A doubtful symbol is ignored. At the last it is as often unknown as its best guess.

        Otherwise the network would grow sure of it, and its errors would get no mark.
        """
        found = []
        for number, view in enumerate(LineView.of_each(self._inks, network, prototypes)):
            first, peaks = self._corpus.first[number], view.read(language)
            classes, chances = self._voted(first, peaks, self._before[number : number + 1])
            is_there = (peaks.masses > SURE) & (classes != UNSURE)
            for doubt in (classes, UNKNOWN) if is_last else (UNSURE,):
                labels = np.where(chances > SURE, classes, np.where(is_there, doubt, UNSURE))
                labels = np.where(peaks.classes == SPACE, SPACE, labels)
                found.append(
                    _line(first, replace(peaks, classes=labels), self._corpus.book.has_spaces)
                )
        return found

    def _voted(
        self, first: FirstLine, peaks: Peaks, before: list[LineView]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Classes and their chances. For a class with references, the first reading votes too."""
        classes, chances = peaks.classes.copy(), peaks.confidences(self._corpus.book.text_numbers)
        if not before or not len(first.rivals):
            return classes, chances
        is_on, masses = _is_on(first, peaks), peaks.masses.clip(max=1)
        for place in np.flatnonzero((classes != SPACE) & self._corpus.is_pictured[classes]):
            # They may differ on how many symbols some ink is, as with m and rn.
            sharing, rivals = is_on[:, is_on[place]].sum(), first.rivals[is_on[place].argmax()]
            odds = _odds(rivals, peaks.cosines.shape[1]) if sharing == 1 else 1
            joint = softmax(TEMPER * SHARPNESS * peaks.cosines[place] + np.log(odds))
            classes[place], chances[place] = joint.argmax(), joint.max() * masses[place]
            if sharing > 1 and self._is_ligature[max(rivals, key=rivals.__getitem__)]:
                classes[place] = UNSURE  # composed lines will teach it to read that whole
        # Both give an unknown symbol the nearest class.
        chances *= before[0].at(peaks.centres[:, None] + (-6, 6)).cosines.max(1) > self._least
        return classes, chances


def _is_on(first: FirstLine, peaks: Peaks) -> np.ndarray:
    """(peaks, symbols of the first reading): the nearest one that each lies on, if any."""
    places, widths = first.measures[:, :2].T
    away = np.abs(places - peaks.centres[:, None]) / (widths / 2 + 2)
    return np.asarray(
        (away <= away.min(1, keepdims=True, initial=1)) & (peaks.classes != SPACE)[:, None]
    )


def _odds(rivals: dict[int, float], count: int) -> np.ndarray:
    """By the first reading, for each class."""
    *shares, none = softmax([*rivals.values(), 0])
    odds = np.full(count, (none + FIRST_ERRS) / count)
    odds[list(rivals)] += shares
    return odds


def _line(first: FirstLine, peaks: Peaks, has_spaces: bool) -> LabelledLine:
    """What a person has confirmed stands. It never learns to drop what the first reading has."""
    places, is_on = first.measures[:, 0], _is_on(first, peaks)
    is_added, kept = first.is_confirmed | ~is_on.any(0), peaks[~(is_on & first.is_confirmed).any(1)]
    centres = np.r_[kept.centres, places[is_added]]
    classes = np.r_[kept.classes, np.where(first.is_confirmed, first.classes, UNSURE)[is_added]]
    order = np.argsort(centres)
    return LabelledLine(as_pixels(first.line.ink), centres[order], classes[order], has_spaces)


def placed(line: LabelledLine, peaks: Peaks) -> LabelledLine:
    """A typed line with its symbols where they are read, if most are. It can then be cut up."""
    blocks = Levenshtein.editops(line.classes.tolist(), peaks.classes.tolist()).as_matching_blocks()
    pairs = np.array([(x.a + step, x.b + step) for x in blocks for step in range(x.size)])
    if len(pairs) < SURE * len(line.classes):
        return line
    known = (
        np.r_[-1, pairs[:, 0], len(line.classes)],
        np.r_[0, peaks.centres[pairs[:, 1]], line.width],
    )
    return replace(line, centres=np.interp(np.arange(len(line.classes)), *known))
