"""Read a page's lines by matching, around what a person has decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from twincaps.books.components import Component
from twincaps.books.layout.boxes import BoxedInk, Ink
from twincaps.books.layout.page import PageLayout
from twincaps.books.layout.straightening import LinePicture
from twincaps.books.matching.best_path import read
from twincaps.books.matching.classifier import Classifier, Hypothesis
from twincaps.books.matching.lattice import Lattice
from twincaps.books.matching.matches import Embedded, Matches
from twincaps.books.transcription import Decision
from twincaps.images.planes import Corners

# Ink alone is a speck if it is this small and this far from the line's middle, in its heights.
SPECK, ASTRAY = 0.45, 0.7


class Matched(NamedTuple):
    line: LinePicture
    ink: Component
    hypothesis: Hypothesis
    decision: Decision | None


@dataclass(eq=False)
class _Cuts:
    """What a later reading of the same lines, with the same model, need not work out again."""

    page: PageLayout
    lattice: Lattice
    embedded: Embedded = field(default_factory=dict)

    @cached_property
    def boxes(self) -> BoxedInk:
        lattice = self.lattice
        owners = (lattice.pictures[number] for number in lattice.piece_lines)
        return BoxedInk(self.page, lattice.pictures, list(map(Ink, owners, lattice.pieces)))


@dataclass(frozen=True)
class FirstReading:
    """`lines` are those that were given, and any that a person's boxes have made.

    `symbols` run from the left in each line, with the decided ones last.
    """

    lines: list[LinePicture]
    symbols: list[Matched]
    _cuts: _Cuts

    @property
    def boxes(self) -> BoxedInk:
        return self._cuts.boxes

    @property
    def cost(self) -> int:
        """How many pictures the model has had to embed."""
        return len(self._cuts.embedded)


def first_reading(
    page: PageLayout,
    lines: list[LinePicture],
    classifier: Classifier | None = None,
    decisions: Sequence[Decision] = (),
    earlier: FirstReading | None = None,
) -> FirstReading:
    """What was decided stands. With no classifier, every other symbol is unknown.

    An `earlier` reading of the same lines, with the same model, makes this one quicker.
    """
    cuts = earlier._cuts if earlier else _Cuts(page, Lattice(lines))
    lattice, decided = _with_decisions(cuts, decisions)
    path = lattice.first_path()
    hypotheses = [Hypothesis()] * len(path)
    if classifier and len(path):
        matches = Matches(lattice, classifier.patterns, classifier.search, cuts.embedded)
        places = classifier.references.places
        path, sides = read(matches, places[:, [1, 0, 3, 2, 5, 4]] if page.is_transposed else places)
        hypotheses = classifier.hypotheses(matches, path, sides)
    symbols = (
        Matched(lattice.picture(run), lattice.component(run), hypothesis, decided.get(run))
        for run, hypothesis in zip(path.tolist(), hypotheses, strict=True)
    )
    return FirstReading(
        lattice.pictures, [x for x in symbols if x.decision or not _is_speck(x)], cuts
    )


def _with_decisions(
    cuts: _Cuts, decisions: Sequence[Decision]
) -> tuple[Lattice, dict[int, Decision]]:
    taken, decided = [], {}
    given: list[tuple[Corners, Component, LinePicture]] = []
    for decision in sorted(decisions, key=lambda each: each.box):
        ink, pieces = cuts.boxes.find(decision.box)
        taken += pieces
        if not decision.is_deleted:
            ink = ink if ink.pixels.area else cuts.boxes.middle(decision.box)
            decided[len(cuts.lattice) + len(given)] = decision
            given.append((decision.box, ink.pixels, ink.line))
    return cuts.lattice.with_given(given, taken), decided


def _is_speck(symbol: Matched) -> bool:
    ink, line = symbol.ink, symbol.line
    is_small = max(ink.width, ink.height) < SPECK * line.height
    return is_small and bool(np.abs(ink.centre[1] - line.axis) > ASTRAY * line.height)
