"""A page as a reader reads it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from twincaps.formats.reader_file import Learnt
from twincaps.models.line_reader import STRIDE
from twincaps.pages.components import Component
from twincaps.pages.layout.page import Page
from twincaps.pages.layout.straightening import LinePicture, page_pictures
from twincaps.pages.reading.doubt import Confidence, fits
from twincaps.pages.reading.parting import parted_ink
from twincaps.pages.reading.peaks import LineView, Peaks, chosen_peaks, unexplained
from twincaps.pages.reading.scaling import ScaledLine, scaled_lines
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.reading.typesetting import Placed, set_lines
from twincaps.pages.records import Line, Symbol

ENOUGH_TYPED = 100  # symbols and spaces, to learn where words break
RIVALS = 6


class ReadLine:
    def __init__(self, line: ScaledLine, learnt: Learnt) -> None:
        self._line, self._learnt = line, learnt
        self._view = view = LineView.of(line.ink, learnt.own, learnt.pretrained)
        self._confidence = Confidence.of(learnt.book, learnt.doubt.usual_fit)
        widths, strip = learnt.lessons.widths, line.picture.strip
        peaks = chosen_peaks(view.peaks(), widths, line.profile)
        if strip.line in strip.page.initials.values():
            self._peaks = peaks[np.argsort(-self._confidence(peaks))[:1]]
        else:
            self._peaks = peaks.with_those(view.at(unexplained(peaks, widths, line.profile), 0))
        self.confidences = self._confidence(self._peaks)

    def symbols(self, false_accept: float) -> list[Placed]:
        """From the left, and with no texts yet."""
        widths = self._learnt.lessons.widths[self._peaks.classes]
        inks = parted_ink(self._line, self._peaks.centres, widths)
        return self._placed(self._peaks, inks, false_accept)

    def of_ink(self, ink: Component, false_accept: float) -> Placed:
        """Where a person has said that there is one symbol."""
        peaks = self._view.at(np.array([self._line.measures(ink)[0]]))
        return self._placed(peaks, [ink], false_accept)[0]

    def spaces(self, placed: Sequence[Placed]) -> np.ndarray:
        """Which of their gaps part words, as the typed lines taught it."""
        centres = np.array([each.ink.centre[0] for each in placed]) * self._line.across / STRIDE
        before = np.r_[0, self._view.columns[0].space.sigmoid().cumsum(0).numpy()]
        return np.diff(np.interp(centres, np.arange(len(before)), before)) > 0.5

    def _placed(self, peaks: Peaks, inks: list[Component], false_accept: float) -> list[Placed]:
        doubt, labels = self._learnt.doubt, self._learnt.book.labels
        least, placed = np.quantile(doubt.strangers, 1 - false_accept), []
        scores = fits(peaks)[np.arange(len(peaks)), peaks.classes] - doubt.usual_fit
        ranked = np.argsort(-peaks.logits, kind="stable")[:, :RIVALS].tolist()
        each = zip(inks, ranked, scores.tolist(), self._confidence(peaks).tolist(), strict=True)
        for ink, numbers, score, confidence in each:
            rivals, box = [labels[number] for number in numbers], self._line.picture.box(ink)
            symbol = Symbol(rivals[0], box, score, confidence, bool(confidence > least), False, "")
            placed.append(Placed(ink, symbol, None, rivals))
        return placed


class LineReading:
    """`pictures` are the page's, if they have been made."""

    def __init__(
        self, page: Page, learnt: Learnt, pictures: list[LinePicture] | None = None
    ) -> None:
        self.page, self.pictures, self._learnt = page, pictures or page_pictures(page), learnt
        lines = scaled_lines(self.pictures, learnt.book.body)
        self.read = {x.picture: ReadLine(x.zoomed(*learnt.book.zoom), learnt) for x in lines}

    @cached_property
    def confidences(self) -> np.ndarray:
        return np.concatenate([[], *(each.confidences for each in self.read.values())])

    @cached_property
    def knows_spaces(self) -> bool:
        typed = [line for line in self._learnt.lessons.lines if line.has_spaces]
        return sum(len(line.classes) for line in typed) >= ENOUGH_TYPED

    def lines(self, spelling: Spelling, false_accept: float) -> list[Line]:
        found = {
            picture: [
                each.spelt(spelling)
                for each in line.symbols(false_accept)
                if not each.is_ignored(spelling)
            ]
            for picture, line in self.read.items()
        }
        spaces = [self.read[picture].spaces(own) for picture, own in found.items()]
        return set_lines(self.page, found, spelling, spaces if self.knows_spaces else None)
