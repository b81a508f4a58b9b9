"""Set a page's symbols in lines: in reading order, with word spaces, outlines and baselines."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from twincaps.pages.lines import WrittenLine
from twincaps.pages.marks import Mark
from twincaps.pages.records import Line, Points, Symbol, box_round
from twincaps.pages.scan import Scan
from twincaps.pages.spacing import gaps_of, word_spaces
from twincaps.pages.spelling import Spelling


class Placed(NamedTuple):
    """`space` is whether a word starts here, if a person has said."""

    mark: Mark
    symbol: Symbol
    space: bool | None


@dataclass(frozen=True)
class Layout:
    scan: Scan
    direction: str
    spelling: Spelling

    def lines(self, found: list[tuple[WrittenLine, list[Placed]]]) -> list[Line]:
        """`found` runs from the scan's top, and each line from its left."""
        gaps = [gaps_of([each.mark for each in own], line) for line, own in found]
        lines = [
            self._line(line, own, spaces.tolist())
            for (line, own), spaces in zip(found, word_spaces(gaps) if gaps else [], strict=True)
            if own
        ]
        return lines[::-1] if self.scan.transposed else lines

    def _line(self, line: WrittenLine, found: list[Placed], spaces: list[bool]) -> Line:
        step = -1 if self.direction == "rtl" else 1
        first, *others = found[::step]
        symbols = [first.symbol] + [
            replace(each.symbol, space_before=space if each.space is None else each.space)
            for each, space in zip(others, spaces[::step], strict=True)
        ]
        marks = [each.mark for each in found]
        whole = Mark.joined(marks)
        drops = whole.rows - line.axis(whole.columns)
        foot = np.median([mark.bottom - line.axis(mark.centre[0]) for mark in marks])

        def along(drop: float) -> Points:
            ends = np.array([whole.left, whole.right])
            points = self.scan.points(ends, line.axis(ends) + drop)
            return [(x, y) for x, y in points.T.astype(int).tolist()]

        outline = along(drops.min() - 1) + along(drops.max() + 2)[::-1]
        baseline = along(0 if self.scan.transposed else float(foot))
        return Line(box_round(symbols), self.spelling.of_line(symbols), symbols, outline, baseline)
