"""A page as a reader reads it."""

from bisect import insort
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.boxes import BoxedInk, Ink
from twincaps.books.layout.page import PageLayout
from twincaps.books.layout.straightening import LinePicture, page_pictures
from twincaps.books.matching import FALSE_ACCEPT
from twincaps.books.reading.character_boxes import symbol_inks, unread_inks
from twincaps.books.reading.peaks import LineView, Peaks
from twincaps.books.reading.reader import ReaderState
from twincaps.books.reading.scaling import ADVANCE, ScaledLine, scaled_lines
from twincaps.books.reading.text_assembly import Placed, PlacedSymbols, along, assemble_lines
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision, Line, Symbol
from twincaps.books.writing.labelled_line import SPACE

RIVALS = 6
MUCH_LEFT = 0.4  # of a symbol's ink
CRAMPED = 0.85  # of the advance that the network reads best at
# The share of the symbols of no class that pass for known ones, and the confidence that it takes.
FALSE_ACCEPTS, CONFIDENCES = (0, 0.05, 0.2, 0.5, 1), (1, 0.98, 0.87, 0.63, 0)


class ReadLine:
    def __init__(
        self, line: ScaledLine, view: LineView, state: ReaderState, false_accept: float
    ) -> None:
        self.picture, self._line, self._book = line.picture, line, state.book
        self._least = np.interp(false_accept, FALSE_ACCEPTS, CONFIDENCES)
        self._view = view
        self._peaks, strip = self._view.read(state.language), line.picture.strip
        self._is_initial = strip.line in strip.page.initials.values()
        self.confidences = self._peaks.confidences(self._book.text_numbers)[
            self._peaks.classes != SPACE
        ]

    @property
    def worth(self) -> float:
        """How much it has read, in which a doubtful symbol counts for little."""
        return float(np.square(self.confidences).sum())

    def resized(self, is_alone: bool) -> ScaledLine | None:
        """At another size, if that may read better."""
        if len(self.confidences) < 12:  # a lone word or number has nothing to tell its size by
            return self._line.as_capitals() if is_alone else None
        steps = np.diff(self._peaks.centres)
        advance = steps.sum() / (steps > ADVANCE / 4).sum(initial=1)  # an accent takes no room
        return self._line.zoomed(ADVANCE / advance, 1) if advance < CRAMPED * ADVANCE else None

    @cached_property
    def symbols(self) -> list[Placed]:
        """From the left, and with no texts yet."""
        if self._is_initial and self.picture.components:
            return [self.of_ink(Component.joined(self.picture.components))]
        return [own for own, _ in self._words]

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
        peak = self._at([ink])
        return next(self._placed(peak, [[int(peak.classes[0])]], [0], [ink]))

    def spaces(self, placed: Sequence[Placed]) -> np.ndarray:
        """Which of their gaps part words. A symbol that it did not read is in the nearest word."""
        words = {own.ink: word for own, word in self._words}

        def word_of(one: Placed) -> int:
            if one.ink in words or not words:
                return words.get(one.ink, 0)
            return words[min(words, key=lambda ink: abs(ink.centre[0] - along(one)))]

        return np.diff([word_of(each) for each in placed]) != 0

    def _at(self, inks: list[Component]) -> Peaks:
        spans = np.array([[ink.left, ink.right] for ink in inks]) * self._line.across
        return self._view.at(spans - self._line.span.start)

    @cached_property
    def _words(self) -> list[tuple[Placed, int]]:
        """Each symbol that was read, with its word's number."""
        peaks, labels, start = self._peaks, [*self._book.labels, None], self._line.span.start
        if unread := unread_inks(self._line, peaks.centres[peaks.classes != SPACE] + start):
            peaks = peaks.with_those(self._at(unread))
        groups = self._book.spelling.symbols_in(labels[number] for number in peaks.classes)
        starts = np.cumsum([0, *map(len, groups)])
        parts = [peaks.classes[start:end].tolist() for start, end in pairwise(starts)]
        is_space = peaks.classes[starts[:-1]] == SPACE
        firsts = starts[:-1][~is_space]
        inks = symbol_inks(self._line, peaks.centres[firsts] + start)
        placed = self._placed(peaks, [x for x in parts if x != [SPACE]], firsts.tolist(), inks)
        return list(zip(placed, is_space.cumsum()[~is_space].tolist(), strict=True))

    def _placed(
        self, peaks: Peaks, parts: list[list[int]], firsts: list[int], inks: list[Component]
    ) -> Iterator[Placed]:
        """Each symbol has these classes, from that peak on."""
        book, chances = self._book, peaks.confidences(self._book.text_numbers).tolist()
        ranked = np.argsort(-peaks.cosines, kind="stable")[:, :RIVALS].tolist()
        for classes, first, ink, box in zip(
            parts, firsts, inks, self.picture.boxes(inks), strict=True
        ):
            label = book.spelling.label_of([book.labels[number] for number in classes])
            rivals = [label, *(book.labels[number] for number in ranked[first])]
            score, chance = (
                float(peaks.cosines[first, classes[0]]),
                min(chances[first : first + len(classes)]),
            )
            symbol = Symbol(label, box, score, chance, bool(chance > self._least), False, "")
            yield Placed(ink, symbol, None, list(dict.fromkeys(rivals))[:RIVALS])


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

    @property
    def worth(self) -> float:
        return sum(self._read[each].worth for each in self.pictures)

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
        if not self._state.book.has_spaces:
            return None
        return [self._read[picture].spaces(own) for picture, own in found.items()]

    def _of(self, pictures: list[LinePicture]) -> dict[LinePicture, ReadLine]:
        book = self._state.book
        lines = [line.zoomed(*book.zoom) for line in scaled_lines(pictures, book.body)]
        found = {each.picture: each for each in self._read_each(lines)}
        resized = (each.resized(len(lines) == 1) for each in found.values())
        for again in self._read_each(list(filter(None, resized))):
            if again.worth >= found[again.picture].worth:
                found[again.picture] = again
        return found

    def _read_each(self, lines: list[ScaledLine]) -> list[ReadLine]:
        state = self._state
        views = LineView.of_each([x.ink[:, x.span] for x in lines], state.network, state.prototypes)
        return [ReadLine(*own, state, self._false_accept) for own in zip(lines, views, strict=True)]
