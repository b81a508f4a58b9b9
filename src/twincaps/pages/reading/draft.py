"""A page that can be read again and again, as its references grow and a person corrects it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from twincaps.formats.workspace_records import Decision
from twincaps.images.planes import Corners
from twincaps.pages.alphabets.cutout import cut_out
from twincaps.pages.components import Component
from twincaps.pages.layout.page import Page
from twincaps.pages.layout.straightening import LinePicture, page_pictures
from twincaps.pages.reading.boxes import BoxedInk, Ink
from twincaps.pages.reading.classifier import Classifier, Hypothesis
from twincaps.pages.reading.decoding import read
from twincaps.pages.reading.geometry import Geometry
from twincaps.pages.reading.lattice import Lattice
from twincaps.pages.reading.matching import Matches, Memory
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.reading.typesetting import Placed, set_lines
from twincaps.pages.records import Line, Symbol

# Ink alone is a speck if it is this small and this far from the line's middle, in its heights.
SPECK, ASTRAY = 0.45, 0.7


@dataclass(frozen=True)
class Reading:
    """`nearest` has, for each symbol's box, the places of its nearest references."""

    lines: list[Line]
    nearest: dict[Corners, list[int]]
    placed: dict[LinePicture, list[Placed]]


class Draft:
    """Every reading must be with the same model. `pictures` are some of its lines, or all."""

    def __init__(self, page: Page, pictures: list[LinePicture] | None = None) -> None:
        self.page, self.pictures = page, pictures or page_pictures(page)
        self._memory: Memory = {}
        self._geometry: Geometry | None = None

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

    def read(
        self, classifier: Classifier | None, spelling: Spelling, decisions: Sequence[Decision] = ()
    ) -> Reading:
        """What was decided stands. With no classifier, every other symbol is unknown."""
        lattice, decided = self._with_decisions(decisions)
        found: dict[LinePicture, list[Placed]] = {picture: [] for picture in lattice.pictures}
        nearest = {}
        for run, best in self._hypotheses(lattice, classifier).items():
            ink, line, decision = lattice.component(run), lattice.picture(run), decided.get(run)
            is_ignored = best.known and spelling.texts[best.label] is None
            if not decision and (is_ignored or is_speck(ink, line)):
                continue
            if decision and decision.label is not None:
                best = replace(best, label=decision.label, probability=1.0, known=True)
            box = decision.box if decision else line.box(ink)
            text = spelling.of_symbol(best.label, best.known)
            symbol = Symbol(best.label, box, best.score, best.probability, best.known, False, text)
            own = found[line]
            before = sum(each.ink.centre < ink.centre for each in own) if decision else len(own)
            own.insert(before, Placed(ink, symbol, decision.space if decision else None, []))
            nearest[box] = best.nearest
        return Reading(set_lines(self.page, found, spelling), nearest, found)

    def symbols(
        self, classifier: Classifier
    ) -> Iterator[tuple[LinePicture, Component, Hypothesis]]:
        """In each line from the left, with those of the classes that texts leave out."""
        for run, best in self._hypotheses(self._lattice, classifier).items():
            ink, line = self._lattice.component(run), self._lattice.picture(run)
            if not is_speck(ink, line):
                yield line, ink, best

    def cutout(self, box: Corners) -> tuple[Image.Image, float]:
        """The symbol as a reference, and its line's size over that of the other references."""
        ink = self.boxes.ink(box)
        line = ink.line
        number = self.pictures.index(line) if line in self.pictures else -1
        scale, level = self._geometry.of_line(number) if self._geometry else (1, 0)
        middle = line.axis + level * line.height
        transposed = self.page.is_transposed
        return cut_out(ink.pixels, line.strength, middle, line.height, transposed), scale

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
            self._geometry = None
            return dict.fromkeys(path.tolist(), Hypothesis())
        matches = Matches(lattice, classifier.patterns, classifier.search, self._memory)
        places = classifier.references.places
        places = places[:, [1, 0, 3, 2, 5, 4]] if self.page.is_transposed else places
        path, sides, self._geometry = read(matches, places)
        return dict(zip(path.tolist(), classifier.hypotheses(matches, path, sides), strict=True))


def is_speck(ink: Component, line: LinePicture) -> bool:
    is_small = max(ink.width, ink.height) < SPECK * line.height
    return is_small and bool(np.abs(ink.centre[1] - line.axis) > ASTRAY * line.height)
