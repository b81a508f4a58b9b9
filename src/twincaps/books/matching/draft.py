"""A page that can be read again and again, as its references grow and a person corrects it."""

from bisect import insort
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.boxes import BoxedInk, Ink
from twincaps.books.layout.page import Page
from twincaps.books.layout.straightening import LinePicture, page_pictures
from twincaps.books.matching.best_path import read
from twincaps.books.matching.classifier import Classifier, Hypothesis
from twincaps.books.matching.lattice import Lattice
from twincaps.books.matching.matches import Matches, Memory
from twincaps.books.reading.text_assembly import Found, Placed, along
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Decision, Symbol
from twincaps.images.planes import Corners

# Ink alone is a speck if it is this small and this far from the line's middle, in its heights.
SPECK, ASTRAY = 0.45, 0.7


class Draft:
    """Every reading must be with the same model. `pictures` are some of its lines, or all."""

    def __init__(self, page: Page, pictures: list[LinePicture] | None = None) -> None:
        self.page, self.pictures = page, pictures or page_pictures(page)
        self._memory: Memory = {}

    @cached_property
    def _lattice(self) -> Lattice:
        return Lattice(self.pictures)

    @property
    def runs_scored(self) -> int:
        return len(self._memory)

    @cached_property
    def boxes(self) -> BoxedInk:
        lattice = self._lattice
        owners = (self.pictures[number] for number in lattice.piece_lines)
        return BoxedInk(self.page, self.pictures, list(map(Ink, owners, lattice.pieces)))

    def found(
        self, classifier: Classifier | None, spelling: Spelling, decisions: Sequence[Decision] = ()
    ) -> Found:
        """What was decided stands. With no classifier, every other symbol is unknown."""
        lattice, decided = self._with_decisions(decisions)
        found: Found = {picture: [] for picture in lattice.pictures}
        labels = classifier.references.labels if classifier else []
        for run, best in self._hypotheses(lattice, classifier).items():
            ink, line, decision = lattice.component(run), lattice.picture(run), decided.get(run)
            scores = best.score, best.probability, best.known
            symbol = Symbol(best.label, line.box(ink), *scores, False, "")
            placed = Placed(ink, symbol, None, [labels[place] for place in best.nearest])
            if decision:
                insort(found[line], placed.decided(decision).spelt(spelling), key=along)
            elif not (placed.is_ignored(spelling) or is_speck(ink, line)):
                found[line].append(placed.spelt(spelling))
        return found

    def symbols(
        self, classifier: Classifier
    ) -> Iterator[tuple[LinePicture, Component, Hypothesis]]:
        """In each line from the left, with those of the classes that texts leave out."""
        for run, best in self._hypotheses(self._lattice, classifier).items():
            ink, line = self._lattice.component(run), self._lattice.picture(run)
            if not is_speck(ink, line):
                yield line, ink, best

    def _with_decisions(self, decisions: Sequence[Decision]) -> tuple[Lattice, dict[int, Decision]]:
        taken, decided = [], {}
        given: list[tuple[Corners, Component, LinePicture]] = []
        for decision in sorted(decisions, key=lambda each: each.box):
            ink, pieces = self.boxes.find(decision.box)
            taken += pieces
            if not decision.is_deleted:
                ink = ink if ink.pixels.area else self.boxes.middle(decision.box)
                decided[len(self._lattice) + len(given)] = decision
                given.append((decision.box, ink.pixels, ink.line))
        return self._lattice.with_given(given, taken), decided

    def _hypotheses(self, lattice: Lattice, classifier: Classifier | None) -> dict[int, Hypothesis]:
        path = lattice.first_path()
        if not classifier or not len(path):
            return dict.fromkeys(path.tolist(), Hypothesis())
        matches = Matches(lattice, classifier.patterns, classifier.search, self._memory)
        places = classifier.references.places
        places = places[:, [1, 0, 3, 2, 5, 4]] if self.page.is_transposed else places
        path, sides = read(matches, places)
        return dict(zip(path.tolist(), classifier.hypotheses(matches, path, sides), strict=True))


def is_speck(ink: Component, line: LinePicture) -> bool:
    is_small = max(ink.width, ink.height) < SPECK * line.height
    return is_small and bool(np.abs(ink.centre[1] - line.axis) > ASTRAY * line.height)
