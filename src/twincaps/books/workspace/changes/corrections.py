"""A person's corrections of a page. Each is one step to undo, and names symbols by their boxes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from twincaps.books.transcription import Decision
from twincaps.books.workspace.alphabet import stored_picture
from twincaps.books.workspace.changes.classes import begin_class, class_meant
from twincaps.books.workspace.copies import shares_inside
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.open_page import OpenPage
from twincaps.books.workspace.storage.records import Page, Reference
from twincaps.books.workspace.storage.workspace import Change
from twincaps.errors import TwincapsError
from twincaps.images.decoding import encoded
from twincaps.images.planes import Corners

MOST_PICTURES = 10  # that confirming gives one class. The reader learns from every copy.
MOSTLY = 0.6  # of a box's area


@dataclass(frozen=True)
class Corrector:
    """`seen` is the revision that the person was looking at. Each method gives the new boxes."""

    manuscript: Manuscript
    page: Page
    seen: int
    notes: list[str] = field(default_factory=list)

    def confirm(self, labels: Mapping[Corners, str]) -> list[Corners]:
        """Each symbol becomes a reference of its class."""
        labels = {
            box: class_meant(label, self.manuscript.contents) for box, label in labels.items()
        }
        with self._change(f"confirm {' '.join(labels.values())}") as (change, page):
            decisions = []
            for label in dict.fromkeys(labels.values()):
                begin_class(change, label)
            for box, label in labels.items():
                page.boxes.ink(box)
                if (old := self._decision(box)).label != label:
                    forget(change, [old])
                    forget(change, displaced(change, old.page, box), says_so=True)
                    decisions.append(replace(old, label=label, picture=None, is_deleted=False))
                    change.put(decisions[-1])
            add_references(self.manuscript, change, page, decisions)
        return list(labels)

    def split(self, box: Corners, at: int) -> list[Corners]:
        """`at` is an x, or a y on a page that is written downwards."""
        left, top, right, bottom = box
        halves = (left, top, at, bottom), (at, top, right, bottom)
        if self.page.direction == "ttb":
            halves = (left, top, right, at), (left, at, right, bottom)
        with self._change("split a box") as (change, page):
            parts = [page.boxes.ink(box).within(half) for half in halves]
            if not all(part.pixels.area for part in parts):
                raise TwincapsError("One side of that cut has no ink. Move it.")
            parts = parts[::-1] if self.page.direction == "rtl" else parts
            return self._rebox(change, [box], [part.box for part in parts])

    def join(self, first: Corners, second: Corners) -> list[Corners]:
        with self._change("join two boxes") as (change, page):
            lefts, tops, rights, bottoms = zip(
                *(page.boxes.ink(own).box for own in (first, second)), strict=True
            )
            whole = min(lefts), min(tops), max(rights), max(bottoms)
            return self._rebox(change, [first, second], [whole])

    def add(self, box: Corners) -> list[Corners]:
        """It shrinks to its ink, and takes the place of the boxes that it mostly covers."""
        with self._change("add a box") as (change, page):
            box = page.boxes.ink(box).box
            decisions = change.contents.decisions_on(self.page.number)
            others = [x for x in decisions if not x.is_deleted and _shares_ink(page, x.box, box)]
            if any(each.label is not None for each in others):
                raise TwincapsError("That box covers a confirmed symbol. Join, split or delete it.")
            forget(change, [*others, *displaced(change, self.page.number, box)])
            return self._rebox(change, [], [box])

    def delete(self, box: Corners) -> list[Corners]:
        with self._change("delete a box") as (change, _):
            forget(change, [self._decision(box)], says_so=True)
            change.put(Decision(self.page.number, box, is_deleted=True))
        return []

    def set_space(self, box: Corners, space: bool) -> list[Corners]:
        with self._change("add a space" if space else "take out a space") as (change, page):
            page.boxes.ink(box)
            change.put(replace(self._decision(box), space=space))
        return [box]

    @contextmanager
    def _change(self, action: str) -> Iterator[tuple[Change, OpenPage]]:
        page = self.manuscript.opened(self.page)
        with self.manuscript.workspace.change(action, self.seen) as change:
            yield change, page
        self.notes.extend(change.notes)

    def _decision(self, box: Corners) -> Decision:
        number = self.page.number
        return self.manuscript.contents.decisions.get((number, box), Decision(number, box))

    def _rebox(self, change: Change, old: list[Corners], new: list[Corners]) -> list[Corners]:
        """The first new box starts a word if the first old one did."""
        forget(change, [self._decision(box) for box in dict.fromkeys(old + new)], says_so=True)
        for place, box in enumerate(new):
            space = self._decision(old[0]).space if old and not place else None
            change.put(Decision(self.page.number, box, space=space))
        return new


def add_references(
    manuscript: Manuscript, change: Change, page: OpenPage, decisions: list[Decision]
) -> None:
    """Of these symbols, which have labels."""
    alphabet, classes = manuscript.context.alphabet, change.contents.classes
    wanted = [each for each in decisions if len(classes.get(each.label or "", ())) < MOST_PICTURES]
    references = alphabet.index.references if alphabet.records else None
    pictures, scale = page.cutouts([each.box for each in wanted], references)
    for decision, picture in zip(wanted, pictures, strict=True):
        kept = change.keep(stored_picture(encoded(picture), manuscript.model.preparation))
        change.put(Reference(kept, decision.label or "", page.record.title, scale))
        change.put(replace(decision, picture=kept))


def forget(change: Change, decisions: Sequence[Decision], says_so: bool = False) -> None:
    for decision in decisions:
        change.remove(decision)
        change.remove(change.contents.references.get(decision.picture or 0))
    if says_so and (labels := " ".join(each.label for each in decisions if each.label)):
        change.notes.append(f"No longer confirmed: {labels}. Undo brings that back.")


def displaced(change: Change, page: int, box: Corners) -> list[Decision]:
    """Those on much the same ink as this box, which an older reading may have given."""
    others = [each for each in change.contents.decisions_on(page) if each.box != box]
    boxes, own = np.reshape([each.box for each in others], (-1, 4)), np.array([box])
    shares = np.minimum(shares_inside(boxes, own)[:, 0], shares_inside(own, boxes)[0])
    return [others[place] for place in np.flatnonzero(shares > MOSTLY)]


def _shares_ink(page: OpenPage, box: Corners, other: Corners) -> bool:
    """Whether much of either's ink is the other's too."""
    if not shares_inside(np.array([box]), np.array([other])).any():
        return False
    first, second = (page.boxes.find(own)[0] for own in (box, other))
    pixels = [set(zip(x.pixels.rows, x.pixels.columns, strict=True)) for x in (first, second)]
    shared = len(pixels[0] & pixels[1]) * (first.line is second.line)
    return shared > (1 - MOSTLY) * min(map(len, pixels))
