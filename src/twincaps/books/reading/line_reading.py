"""A page as a reader reads it."""

from bisect import insort
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.boxes import BoxedInk, Ink
from twincaps.books.layout.page import PageLayout
from twincaps.books.layout.straightening import LinePicture, page_pictures
from twincaps.books.matching import FALSE_ACCEPT
from twincaps.books.reading.character_boxes import symbol_inks
from twincaps.books.reading.confidence import Confidence, fits
from twincaps.books.reading.ensemble import matcher_scores
from twincaps.books.reading.network import STRIDE
from twincaps.books.reading.peaks import LineView, Peaks, chosen_peaks, unexplained
from twincaps.books.reading.reader import ReaderState
from twincaps.books.reading.scaling import ScaledLine, scaled_lines
from twincaps.books.reading.text_assembly import Placed, PlacedSymbols, along, assemble_lines
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision, Line, Symbol

ENOUGH_TYPED = 100  # symbols and spaces, to learn where words break
RIVALS = 6
ASKS_BELOW = 0.9  # the confidence under which the matcher is worth its time
POOR_FIT, UNKNOWN_FIT = 0.15, 0.5  # below the usual fit: of a line, and of a symbol of no class
MUCH_LEFT = 0.4  # of a symbol's ink


class ReadLine:
    def __init__(self, line: ScaledLine, state: ReaderState, false_accept: float) -> None:
        self.picture, self._line, self._state = line.picture, line, state
        self._least = np.quantile(state.confidence.unknowns, 1 - false_accept)
        self._view = view = LineView.of(line.ink, state.own, state.pretrained)
        self._confidence = Confidence.of(state.book, state.confidence.usual_fit)
        widths, strip = state.training_set.widths, line.picture.strip
        peaks = chosen_peaks(view.peaks(), widths, line.profile)
        if strip.line in strip.page.initials.values():
            self._peaks = peaks[np.argsort(-self._confidence(peaks))[:1]]
        else:
            self._peaks = peaks.with_those(view.at(unexplained(peaks, widths, line.profile), 0))
            self._peaks = self._with_unknowns_whole(self._peaks)
        self.confidences = self._confidence(self._peaks)
        self.fit = float(fits(self._peaks).max(1).sum() / max(1, len(self._peaks)))

    @cached_property
    def symbols(self) -> list[Placed]:
        """From the left, and with no texts yet."""
        widths = self._state.training_set.widths[self._peaks.classes]
        return self._placed(self._peaks, symbol_inks(self._line, self._peaks.centres, widths))

    def beside(self, inks: Sequence[Component]) -> list[Placed]:
        """Its symbols less this ink. Where much of one is left, that is read anew."""
        if not inks:
            return self.symbols
        is_free, taken = np.ones(self.picture.strength.shape, bool), Component.joined(inks)
        is_free[taken.rows, taken.columns] = False
        kept = []
        for each in self.symbols:
            left = is_free[each.ink.rows, each.ink.columns]
            if left.mean() > MUCH_LEFT:
                kept.append(each if left.all() else self.of_ink(each.ink.part(left)))
        return kept

    def of_ink(self, ink: Component) -> Placed:
        """Where there is known to be one symbol."""
        return self._placed(self._view.at(np.array([self._line.measures(ink)[0]])), [ink])[0]

    def spaces(self, placed: Sequence[Placed]) -> np.ndarray:
        """Which of their gaps part words, as the typed lines taught it."""
        centres = np.array([each.ink.centre[0] for each in placed]) * self._line.across / STRIDE
        before = np.r_[0, self._view.columns[0].space.sigmoid().cumsum(0).numpy()]
        return np.diff(np.interp(centres, np.arange(len(before)), before)) > 0.5

    def _with_unknowns_whole(self, peaks: Peaks) -> Peaks:
        """A wide unknown symbol may get two peaks. Ink is not cut unless a part fits a class."""
        if not len(peaks) or not (components := self.picture.components):
            return peaks
        is_unknown = fits(peaks).max(1) < self._state.confidence.usual_fit - UNKNOWN_FIT
        lefts, rights = np.array([(x.left, x.right) for x in components]).T * self._line.across
        is_joined = (lefts < peaks.centres[:-1, None]) & (rights > peaks.centres[1:, None])
        is_second = np.r_[False, is_unknown[:-1] & is_unknown[1:] & is_joined.any(1)]
        is_second[1:] &= ~is_second[:-1].copy()  # a joined word keeps its length
        centres, seconds = peaks.centres.copy(), np.flatnonzero(is_second)
        centres[seconds - 1] = (centres[seconds - 1] + centres[seconds]) / 2
        return replace(peaks, centres=centres)[~is_second]

    def _with_matcher(self, peaks: Peaks, inks: list[Component]) -> Peaks:
        matcher, labels = self._state.matcher, self._state.book.labels
        if not matcher or not len(asked := np.flatnonzero(self._confidence(peaks) < ASKS_BELOW)):
            return peaks
        cosines, own = peaks.cosines.copy(), [inks[place] for place in asked]
        cosines[asked, 2] = matcher_scores(matcher, labels, self.picture, own, peaks.classes[asked])
        return replace(peaks, cosines=cosines)

    def _placed(self, peaks: Peaks, inks: list[Component]) -> list[Placed]:
        peaks = self._with_matcher(peaks, inks)
        usual_fit, labels = self._state.confidence.usual_fit, self._state.book.labels
        least, placed = self._least, []
        scores = fits(peaks)[np.arange(len(peaks)), peaks.classes] - usual_fit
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
        self,
        page: PageLayout,
        state: ReaderState,
        false_accept: float = FALSE_ACCEPT,
        pictures: list[LinePicture] | None = None,
    ) -> None:
        self.page, self.pictures, self._state = page, pictures or page_pictures(page), state
        self._false_accept = false_accept
        self._read = self._of(self.pictures)

    @cached_property
    def confidences(self) -> np.ndarray:
        return np.concatenate([[], *(self._read[each].confidences for each in self.pictures)])

    @cached_property
    def boxes(self) -> BoxedInk:
        lines = (self._read[picture] for picture in self.pictures)
        inks = [Ink(line.picture, each.ink) for line in lines for each in line.symbols]
        return BoxedInk(self.page, self.pictures, inks)

    def lines(self, spelling: Spelling) -> list[Line]:
        found = self.found(spelling)
        return assemble_lines(self.page, found, spelling, self.spaces(found))

    def found(self, spelling: Spelling, decisions: Sequence[Decision] = ()) -> PlacedSymbols:
        """What was decided stands."""
        decided: dict[LinePicture, list[tuple[Component, Decision]]] = {
            x: [] for x in self.pictures
        }
        for decision in decisions:
            ink = self.boxes.find(decision.box)[0]
            ink = ink if ink.pixels.area else self.boxes.middle(decision.box)
            decided.setdefault(ink.line, []).append((ink.pixels, decision))
        self._read |= self._of([picture for picture in decided if picture not in self._read])
        found = {}
        for picture, own in decided.items():
            line = self._read[picture]
            rest = line.beside([ink for ink, _ in own]) if picture in self.pictures else []
            placed = [each for each in rest if not each.is_ignored(spelling)]
            for pixels, decision in (each for each in own if not each[1].is_deleted):
                insort(placed, line.of_ink(pixels).decided(decision), key=along)
            found[picture] = [each.spelt(spelling) for each in placed]
        return found

    def spaces(self, found: PlacedSymbols) -> list[np.ndarray] | None:
        """Nothing, unless typed lines have taught it where words break."""
        typed = [line for line in self._state.training_set.lines if line.has_spaces]
        if sum(len(line.classes) for line in typed) < ENOUGH_TYPED:
            return None
        return [self._read[picture].spaces(own) for picture, own in found.items()]

    def _of(self, pictures: list[LinePicture]) -> dict[LinePicture, ReadLine]:
        book = self._state.book
        return {
            line.picture: self._best_reading(line.zoomed(*book.zoom))
            for line in scaled_lines(pictures, book.body)
        }

    def _best_reading(self, line: ScaledLine) -> ReadLine:
        read = ReadLine(line, self._state, self._false_accept)
        if read.fit > self._state.confidence.usual_fit - POOR_FIT:
            return read
        capitals = ReadLine(line.as_capitals(), self._state, self._false_accept)
        return capitals if capitals.fit > read.fit + POOR_FIT / 3 else read
