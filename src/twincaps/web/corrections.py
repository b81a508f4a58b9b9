"""A person's corrections of a page. Each is one step to undo, and names symbols by their boxes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from twincaps.errors import TwincapsError
from twincaps.formats.workspace import Change
from twincaps.formats.workspace_records import Decision, Page, Reference
from twincaps.images.decoding import encoded
from twincaps.images.planes import Corners
from twincaps.pages.reading.draft import Draft
from twincaps.web.desk import Desk
from twincaps.web.labels import as_label
from twincaps.web.pictures import stored_picture


@dataclass(frozen=True)
class Corrector:
    """`seen` is the revision that the person was looking at. Each method gives the new boxes."""

    desk: Desk
    page: Page
    seen: int

    def confirm(self, labels: Mapping[Corners, str]) -> list[Corners]:
        """Each symbol becomes a reference of its class."""
        labels = {box: as_label(label) for box, label in labels.items()}
        with self._change(f"confirm {' '.join(labels.values())}") as (change, draft):
            for box, label in labels.items():
                if (old := self._decision(box)).label != label:
                    self._forget(change, [old])
                    cutout, scale = draft.cutout(box)
                    kept = change.keep(stored_picture(encoded(cutout), self.desk.model.preparation))
                    change.put(Reference(kept, label, self.page.title, scale))
                    change.put(replace(old, label=label, picture=kept, is_deleted=False))
        return list(labels)

    def split(self, box: Corners, at: int) -> list[Corners]:
        """`at` is an x, or a y on a page that is written downwards."""
        left, top, right, bottom = box
        halves = (left, top, at, bottom), (at, top, right, bottom)
        if self.page.direction == "ttb":
            halves = (left, top, right, at), (left, at, right, bottom)
        with self._change("split a box") as (change, draft):
            parts = [draft.boxes.ink(box).within(half) for half in halves]
            if not all(part.pixels.area for part in parts):
                raise TwincapsError("One side of that cut has no ink. Move it.")
            parts = parts[::-1] if self.page.direction == "rtl" else parts
            return self._rebox(change, [box], [part.box for part in parts])

    def join(self, first: Corners, second: Corners) -> list[Corners]:
        with self._change("join two boxes") as (change, draft):
            lefts, tops, rights, bottoms = zip(
                *(draft.boxes.ink(own).box for own in (first, second)), strict=True
            )
            whole = min(lefts), min(tops), max(rights), max(bottoms)
            return self._rebox(change, [first, second], [whole])

    def add(self, box: Corners) -> list[Corners]:
        """It shrinks to its ink, and takes the place of the boxes that it mostly covers."""
        with self._change("add a box") as (change, draft):
            box = draft.boxes.ink(box).box
            decisions = change.contents.decisions_on(self.page.number)
            covered = [each for each in decisions if _share_inside(each.box, box) > 0.5]
            if any(each.label is not None for each in covered):
                raise TwincapsError("That box covers a confirmed symbol. Join it, or delete it.")
            self._forget(change, covered)
            return self._rebox(change, [], [box])

    def delete(self, box: Corners) -> list[Corners]:
        with self._change("delete a box") as (change, _):
            self._forget(change, [self._decision(box)])
            change.put(Decision(self.page.number, box, is_deleted=True))
        return []

    def set_space(self, box: Corners, space: bool) -> list[Corners]:
        with self._change("add a space" if space else "take out a space") as (change, draft):
            draft.boxes.ink(box)
            change.put(replace(self._decision(box), space=space))
        return [box]

    @contextmanager
    def _change(self, action: str) -> Iterator[tuple[Change, Draft]]:
        with (
            self.desk.draft(self.page) as draft,
            self.desk.workspace.change(action, self.seen) as change,
        ):
            yield change, draft

    def _decision(self, box: Corners) -> Decision:
        number = self.page.number
        return self.desk.workspace.contents.decisions.get((number, box), Decision(number, box))

    def _rebox(self, change: Change, old: list[Corners], new: list[Corners]) -> list[Corners]:
        """The first new box starts a word if the first old one did."""
        self._forget(change, [self._decision(box) for box in (*old, *new)])
        for place, box in enumerate(new):
            space = self._decision(old[0]).space if old and not place else None
            change.put(Decision(self.page.number, box, space=space))
        return new

    def _forget(self, change: Change, decisions: Sequence[Decision]) -> None:
        for decision in decisions:
            change.remove(decision)
            change.remove(change.contents.references.get(decision.picture or 0))


def _share_inside(box: Corners, other: Corners) -> float:
    width, height = (min(box[i + 2], other[i + 2]) - max(box[i], other[i]) for i in (0, 1))
    return max(0, width) * max(0, height) / ((box[2] - box[0]) * (box[3] - box[1]))
