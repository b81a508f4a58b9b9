"""A page as a reader reads it."""

from functools import cached_property

import numpy as np

from twincaps.formats.reader_file import Book, Learnt
from twincaps.models.line_reader import STRIDE, Columns
from twincaps.pages.layout.page import Page
from twincaps.pages.layout.straightening import LinePicture, page_pictures
from twincaps.pages.reading.doubt import confidences
from twincaps.pages.reading.parting import parted_ink
from twincaps.pages.reading.peaks import Peaks, chosen_peaks, columns_of, find_peaks
from twincaps.pages.reading.scaling import scaled_lines
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.reading.typesetting import Placed, set_lines
from twincaps.pages.records import Line, Symbol


class LineReading:
    def __init__(self, page: Page, learnt: Learnt) -> None:
        self.page, self.pictures, self._learnt = page, page_pictures(page), learnt
        book, self._texts = learnt.book, text_numbers(learnt.book)
        self._lines = [each.zoomed(*book.zoom) for each in scaled_lines(self.pictures, book.body)]
        self._peaks, self._spaces = [], []
        read = columns_of(learnt.network, [line.ink for line in self._lines])
        for line, columns in zip(self._lines, read, strict=True):
            peaks = find_peaks(columns, learnt.prototypes)
            peaks = chosen_peaks(peaks, learnt.lessons.widths, line.profile)
            if line.picture.strip.line in page.initials.values():
                peaks = peaks[np.argsort(-confidences(peaks, self._texts))[:1]]
            self._peaks.append(peaks)
            self._spaces.append(columns)

    @cached_property
    def confidences(self) -> np.ndarray:
        return np.concatenate([[], *(confidences(own, self._texts) for own in self._peaks)])

    def lines(self, spelling: Spelling, false_accept: float) -> list[Line]:
        learnt, labels = self._learnt, self._learnt.book.labels
        least = np.quantile(learnt.strangers, 1 - false_accept)
        found: dict[LinePicture, list[Placed]] = {}
        spaces = []
        for line, peaks, columns in zip(self._lines, self._peaks, self._spaces, strict=True):
            inks = parted_ink(line, peaks.centres, learnt.lessons.widths[peaks.classes])
            scores = peaks.logits[:, :-1].max(1) - peaks.logits[:, -1]
            each = zip(
                inks,
                peaks.classes,
                scores.tolist(),
                confidences(peaks, self._texts).tolist(),
                strict=True,
            )
            found[line.picture], kept = (placed := []), []
            for place, (ink, number, score, confidence) in enumerate(each):
                label, known = labels[number], bool(confidence > least)
                if not known or spelling.texts[label] is not None:
                    text, box = spelling.of_symbol(label, known), line.picture.box(ink)
                    placed.append(
                        Placed(ink, Symbol(label, box, score, confidence, known, False, text), None)
                    )
                    kept.append(place)
            spaces.append(_word_spaces(peaks[np.array(kept, int)], columns))
        typed = [line for line in learnt.lessons.lines if line.has_spaces]
        knows_spaces = sum(len(line.classes) for line in typed) >= ENOUGH_TYPED
        return set_lines(self.page, found, spelling, spaces if knows_spaces else None)


ENOUGH_TYPED = 100  # symbols and spaces, to learn where words break


def text_numbers(book: Book) -> np.ndarray:
    """For each class, a number that it shares with those of the same text."""
    texts = [book.meanings.get(label, label) or "" for label in book.labels]
    return np.unique(np.array(texts, object), return_inverse=True)[1]


def _word_spaces(peaks: Peaks, columns: Columns) -> np.ndarray:
    before = np.r_[0, columns.space.sigmoid().cumsum(0).numpy()]
    return np.diff(np.interp(peaks.centres / STRIDE, np.arange(len(before)), before)) > 0.5
