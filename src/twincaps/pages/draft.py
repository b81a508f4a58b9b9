"""A page that can be read again and again, as its references grow and a person corrects it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image

from twincaps.errors import TwincapsError
from twincaps.formats.workspace_records import Decision
from twincaps.images.planes import Corners
from twincaps.models.search import Numbers
from twincaps.pages.boxes import BoxedInk
from twincaps.pages.cutout import cut_out
from twincaps.pages.geometry import Geometry
from twincaps.pages.judging import Judge, Verdict
from twincaps.pages.lattice import Lattice
from twincaps.pages.layout import Layout, Placed
from twincaps.pages.lines import WrittenLine, find_lines, line_of
from twincaps.pages.marks import Mark
from twincaps.pages.matching import Matches, Memory
from twincaps.pages.reading import read
from twincaps.pages.records import Line, Symbol
from twincaps.pages.scan import scan
from twincaps.pages.spelling import Spelling

# A mark alone is a speck if it is this small and this far from the line's middle, in its heights.
SPECK, ASTRAY = 0.45, 0.7


@dataclass(frozen=True)
class Reading:
    """`nearest` has, for each symbol's box, the places of its nearest references."""

    lines: list[Line]
    nearest: dict[Corners, list[int]]


class Draft:
    """Every reading must be with the same model."""

    def __init__(self, picture: Image.Image, direction: str) -> None:
        self.size, self._direction = picture.size, direction
        self._scan = scan(picture, downwards=direction == "ttb")
        self._written = find_lines(self._scan)
        self._lattice = Lattice(self._written) if self._written else None
        self._memory: Memory = {}
        self._geometry: Geometry | None = None

    @cached_property
    def boxes(self) -> BoxedInk:
        if not self._lattice:
            raise TwincapsError("No lines of writing were found on this page.")
        return BoxedInk(self._lattice.pieces, self._scan)

    def read(
        self, judge: Judge | None, spelling: Spelling, decisions: Sequence[Decision] = ()
    ) -> Reading:
        """What was decided stands. With no judge, every other symbol is unknown."""
        if not self._lattice:
            return Reading([], {})
        lattice, written, decided = self._with_decisions(self._lattice, decisions)
        found: list[list[Placed]] = [[] for _ in written]
        nearest = {}
        for run, verdict in self._verdicts(lattice, judge).items():
            mark, own = lattice.mark(run), found[lattice.lines[run]]
            decision = decided.get(run)
            is_ignored = verdict.known and spelling.texts[verdict.label] is None
            if not decision and (is_ignored or _is_speck(mark, written[lattice.lines[run]])):
                continue
            if decision and decision.label is not None:
                verdict = replace(verdict, label=decision.label, probability=1.0, known=True)
            box = decision.box if decision else self._scan.corners(mark.rows, mark.columns)
            symbol = Symbol(
                verdict.label,
                box,
                verdict.score,
                verdict.probability,
                verdict.known,
                False,
                spelling.of_symbol(verdict.label, verdict.known),
            )
            before = sum(each.mark.centre < mark.centre for each in own) if decision else len(own)
            own.insert(before, Placed(mark, symbol, decision.space if decision else None))
            nearest[box] = verdict.nearest
        middle = self._scan.strength.shape[1] / 2
        rows = sorted(zip(written, found, strict=True), key=lambda row: row[0].axis(middle))
        return Reading(Layout(self._scan, self._direction, spelling).lines(rows), nearest)

    def cutout(self, box: Corners) -> tuple[Image.Image, float]:
        """The symbol as a reference, and the page's size over that of the other references."""
        mark = self.boxes.ink(box)
        number, line = line_of(mark, self._written)
        scale, level = self._geometry.of_line(number) if self._geometry else (1, 0)
        middle = line.axis(mark.centre[0]) + level * line.height
        return cut_out(mark, self._scan, middle, line.height).picture, scale

    def _with_decisions(
        self, lattice: Lattice, decisions: Sequence[Decision]
    ) -> tuple[Lattice, list[WrittenLine], dict[int, Decision]]:
        written, taken, decided = list(self._written), [], {}
        given: list[tuple[Corners, Mark, int]] = []
        for decision in sorted(decisions, key=lambda each: each.box):
            mark, pieces = self.boxes.find(decision.box)
            taken += pieces
            if not decision.is_deleted:
                mark = mark or self.boxes.middle(decision.box)
                number, line = line_of(mark, written)
                written[number : number + 1] = [line]
                decided[len(lattice) + len(given)] = decision
                given.append((decision.box, mark, number))
        return lattice.with_given(given, taken, written), written, decided

    def _verdicts(self, lattice: Lattice, judge: Judge | None) -> dict[int, Verdict]:
        path: Numbers = lattice.first_path()
        if not judge or not len(path):
            self._geometry = None
            return dict.fromkeys(path.tolist(), Verdict())
        matches = Matches(lattice, self._scan, judge.patterns, judge.search, self._memory)
        places = judge.references.places
        places = places[:, [1, 0, 3, 2, 5, 4]] if self._scan.transposed else places
        path, sides, self._geometry = read(matches, places)
        return dict(zip(path.tolist(), judge.verdicts(matches, path, sides), strict=True))


def _is_speck(mark: Mark, line: WrittenLine) -> bool:
    x, y = mark.centre
    is_small = max(mark.width, mark.height) < SPECK * line.height
    return is_small and bool(np.abs(y - line.axis(x)) > ASTRAY * line.height)
