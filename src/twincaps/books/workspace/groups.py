"""The symbols that have no name yet, in groups of a kind."""

import json
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import numpy as np

from twincaps.books.alphabets.discovery import Unnamed, find_symbols, kinds_of
from twincaps.books.workspace.copies import are_decided
from twincaps.books.workspace.readings import Readings
from twincaps.books.workspace.storage.folder import digest
from twincaps.books.workspace.storage.records import Contents
from twincaps.errors import ImageError
from twincaps.images.planes import Corners

FILE = "groups.json"
MOST_SYMBOLS, MOST_PAGES = 3000, 40  # the rest of the book is read with the alphabet that they give
SHOWN = 40  # of a group's symbols. Naming it confirms only these.

Member = tuple[int, Corners]  # a page's number, and a box


def are_current(readings: Readings, contents: Contents) -> bool:
    stored = _stored(readings)
    return stored.get("stamp") == _stamp(contents, stored.get("pages", MOST_PAGES))


def find_groups(readings: Readings, contents: Contents) -> None:
    symbols: list[Unnamed] = []
    count = MOST_PAGES
    for place, record in enumerate(list(contents.pages.values())[:MOST_PAGES], 1):
        with suppress(ImageError):  # reading it will say why
            own = readings.opened(contents, record)
            kept = zip(own.pictures, own.layout.lines, strict=False)
            lines = [picture for picture, line in kept if not line.is_left_out]
            symbols += find_symbols(lines, str(record.number), readings.model)
        if len(symbols) >= MOST_SYMBOLS:
            count = place
            break
    groups = [[(int(x.page), x.box) for x in own] for own in kinds_of(symbols, readings.model)]
    stored = {"stamp": _stamp(contents, count), "pages": count, "groups": groups}
    readings.folder.cache(FILE, json.dumps(stored).encode())


def groups_of(readings: Readings, contents: Contents) -> list[list[Member]]:
    """The commonest first, each with its most typical symbol first. A named one is gone."""
    ranked: dict[int, list[list[Member]]] = {}  # each group's parts, as they were first found
    for number, members in enumerate(_stored(readings).get("groups", [])):
        parts: dict[int, list[Member]] = {}
        for page, box in members:
            if page in contents.pages:
                moved = contents.grouped.get(member := (page, tuple(box)))
                parts.setdefault(moved.group if moved else -1 - number, []).append(member)
        for group, part in parts.items():
            ranked.setdefault(group, []).append(part)
    groups = {group: _merged(parts) for group, parts in ranked.items()}
    decided: set[Member] = set()
    for page in {page for own in groups.values() for page, _ in own}:
        members = [each for own in groups.values() for each in own if each[0] == page]
        named = [x for x in contents.decisions_on(page) if x.label or x.is_deleted]
        are = are_decided(np.array([box for _, box in members]), named)
        decided |= {members[place] for place in np.flatnonzero(are)}
    unnamed = (
        [x for x in own if x not in decided] for own in groups.values() if _is_open(own, decided)
    )
    return sorted(unnamed, key=len, reverse=True)


def _merged(parts: list[list[Member]]) -> list[Member]:
    """Those that are shown, and so confirmed, come from each part in turn."""
    shown = set([x for row in zip_longest(*parts) for x in row if x][:SHOWN])
    return sorted((x for part in parts for x in part), key=lambda member: member not in shown)


def _is_open(members: list[Member], decided: set[Member]) -> bool:
    return 2 * len(decided.intersection(members[:SHOWN])) <= len(members[:SHOWN]) - 1


def _stamp(contents: Contents, count: int) -> str:
    """Typing a line keeps its page's layout, and that is no reason to group again."""
    pages = list(contents.pages.values())[:count]
    layouts = filter(None, (contents.layouts.get(page.number) for page in pages))
    return digest(pages, [(x.page, y.number) for x in layouts for y in x.lines if y.is_left_out])


def _stored(readings: Readings) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(json.loads(readings.folder.cached(FILE).read_bytes()))
    return {}
