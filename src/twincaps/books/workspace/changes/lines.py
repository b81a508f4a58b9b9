"""Type a page's lines, and mend its layout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from twincaps.books.formats.layout_file import MAX_LINES, USUAL_DESCENT
from twincaps.books.lines import TextLine
from twincaps.books.reading.text_assembly import place_among
from twincaps.books.workspace.changes.classes import as_line
from twincaps.books.workspace.changes.corrections import forget
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.open_page import OpenPage, stored_line, text_lines
from twincaps.books.workspace.storage.records import LayoutLine, Page, Typed
from twincaps.books.workspace.storage.workspace import Change
from twincaps.errors import TwincapsError
from twincaps.images.planes import Corners

SHORTEST = 6  # pixels
Shift = tuple[float, float]


@dataclass(frozen=True)
class LineEditor:
    """From its first change on, a page's layout is the workspace's own, and is never found anew.

    Each method gives its notes.
    """

    manuscript: Manuscript
    page: Page
    seen: int

    def type(self, number: int, typed: str) -> list[str]:
        """With no text, the line is read again."""
        with self._change("type a line") as (change, _, lines):
            _place(lines, number)
            if text := as_line(typed):
                change.put(Typed(self.page.number, number, text))
            else:
                change.remove(change.contents.typed.get((self.page.number, number)))
        return change.notes

    def add(self, box: Corners) -> list[str]:
        with self._change("add a line") as (change, opened, lines):
            corners = opened.page.from_picture(np.reshape(box, (2, 2)).clip(0, opened.page.size))
            (left, top), (right, bottom) = corners.min(0), corners.max(0)
            if min(right - left, bottom - top) < SHORTEST or len(lines) >= MAX_LINES:
                raise TwincapsError("No line fits there. Drag a box round the whole line.")
            descent = USUAL_DESCENT * (bottom - top)
            baseline = np.array([[left, bottom - descent], [right, bottom - descent]], float)
            line = TextLine(baseline, bottom - top - descent, descent)
            place = place_among(text_lines(lines), line, opened.page.is_transposed)
            added = stored_line(line, 1 + max((own.number for own in lines), default=0))
            if lines:
                near = lines[max(0, place - 1)]
                added = replace(added, region=near.region, is_left_out=near.is_left_out)
            lines.insert(place, added)
        return change.notes

    def move(self, number: int, start: Shift, end: Shift) -> list[str]:
        """Its baseline's two ends move so far in the picture, and the rest follows."""
        with self._change("move a line") as (change, opened, lines):
            old, page = lines[place := _place(lines, number)], opened.page
            points = page.to_picture(baseline := np.array(old.baseline, float))
            along = (baseline[:, :1] - baseline[0, 0]) / max(np.ptp(baseline[:, 0]), 1e-6)
            moved = page.from_picture(points + (1 - along) * start + along * end)
            is_inside = ((moved >= 0) & (moved <= page.grey.size)).all(1).any()
            if moved[-1, 0] - moved[0, 0] < SHORTEST or not is_inside:
                raise TwincapsError("That would leave nothing of the line. Delete it instead.")
            lines[place] = replace(old, baseline=moved.clip(0, page.grey.size).tolist())
        return change.notes

    def delete(self, number: int) -> list[str]:
        with self._change("delete a line") as (change, opened, lines):
            del lines[_place(lines, number)]
            picture, decisions = opened.picture_of(number), change.contents.decisions_on
            own = [x for x in decisions(self.page.number) if opened.line_at(x.box) is picture]
            forget(change, own, says_so=True)
            if typed := change.contents.typed.get((self.page.number, number)):
                change.remove(typed)
                change.notes.append(f"Its typed text went with it: {typed.text}")
        return change.notes

    def order(self, order: Sequence[tuple[int, int]]) -> list[str]:
        """Each line's number and its region, in their new order."""
        with self._change("change the reading order") as (change, _, lines):
            if sorted(number for number, _ in order) != sorted(own.number for own in lines):
                raise TwincapsError("The order must have each of the page's lines once.")
            old = {own.number: own for own in lines}
            left_out = {own.region for own in lines if own.is_left_out}
            if any(region in left_out and not old[n].is_left_out for n, region in order):
                raise TwincapsError(
                    "That region is left out, and the line would be too. Take it in first."
                )
            lines[:] = (replace(old[n], region=r, is_left_out=r in left_out) for n, r in order)
        return change.notes

    def leave_out(self, region: int, is_left_out: bool) -> list[str]:
        action = "leave a region out" if is_left_out else "take a region in"
        with self._change(action) as (change, _, lines):
            lines[:] = (
                replace(x, is_left_out=is_left_out) if x.region == region else x for x in lines
            )
        return change.notes

    @contextmanager
    def _change(self, action: str) -> Iterator[tuple[Change, OpenPage, list[LayoutLine]]]:
        opened = self.manuscript.opened(self.page)
        with self.manuscript.workspace.change(action, self.seen) as change:
            yield change, opened, (lines := list(opened.layout.lines))
            change.put(replace(opened.layout, lines=lines))


def _place(lines: list[LayoutLine], number: int) -> int:
    for place, line in enumerate(lines):
        if line.number == number:
            return place
    raise TwincapsError("That line is not on the page any more.")
