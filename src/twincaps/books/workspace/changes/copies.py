"""Label many symbols at once, from any pages, and sort those that have no name yet."""

from collections.abc import Sequence
from dataclasses import replace

from twincaps.books.transcription import Decision
from twincaps.books.workspace.changes.classes import begin_class, class_meant
from twincaps.books.workspace.changes.corrections import add_references, displaced, forget
from twincaps.books.workspace.groups import Member, groups_of
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.storage.records import Grouped
from twincaps.books.workspace.storage.workspace import Change

FIRST_PICTURES = 3  # of a new class


def label_copies(
    manuscript: Manuscript,
    seen: int,
    copies: Sequence[Member],
    label: str | None,
    strays: Sequence[Member] = (),
) -> list[str]:
    """With no label, they are no symbols. `strays` were in their group, and become another."""
    label = None if label is None else class_meant(label, manuscript.contents)
    contents, count = manuscript.contents, f"{len(copies):,} symbol{'s' * (len(copies) > 1)}"
    page = contents.page(copies[0][0])
    is_new = label is not None and label not in contents.classes
    opened = manuscript.opened(page) if is_new else None
    action = f"label {count} {label}" if label else f"delete {count}"
    with manuscript.workspace.change(action, seen) as change:
        if label:
            begin_class(change, label)
        decisions = []
        for number, box in dict.fromkeys(copies):
            old = change.contents.decisions.get((number, box), Decision(number, box))
            if label is None or old.label != label:
                forget(change, [old])
                forget(change, displaced(change, change.contents.page(number).number, box), True)
                decisions.append(replace(old, label=label, picture=None, is_deleted=not label))
                change.put(decisions[-1])
        if opened:
            first = [each for each in decisions if each.page == page.number][:FIRST_PICTURES]
            add_references(manuscript, change, opened, first)
        _group(change, strays)
    return change.notes


def take_out(manuscript: Manuscript, seen: int, strays: Sequence[Member]) -> None:
    with manuscript.workspace.change("take strays out of a group", seen) as change:
        _group(change, strays)


def merge_groups(manuscript: Manuscript, seen: int, members: Sequence[Member]) -> None:
    """Those that hold any of these symbols."""
    groups = groups_of(manuscript.readings, manuscript.contents)
    with manuscript.workspace.change("merge groups", seen) as change:
        _group(change, [x for own in groups if set(members).intersection(own) for x in own])


def _group(change: Change, members: Sequence[Member]) -> None:
    number = 1 + max((each.group for each in change.contents.grouped.values()), default=0)
    for page, box in members:
        change.put(Grouped(change.contents.page(page).number, box, number))
