"""Add and delete a workspace's pages, and give them lines from PAGE or ALTO."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath

from twincaps.books.formats.layout_file import read_layout
from twincaps.books.layout.page import as_given
from twincaps.books.workspace.changes.classes import as_line
from twincaps.books.workspace.changes.collecting import as_file
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.open_page import layout_of
from twincaps.books.workspace.storage.records import Page, Record, Typed
from twincaps.books.workspace.storage.workspace import Change, Gesture
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import opened

MAX_PARTS = 2000


@dataclass(frozen=True)
class PageEditor:
    """Each method gives its notes."""

    manuscript: Manuscript
    gesture: Gesture | None = None

    def add(self, name: str, file: bytes, direction: str) -> list[str]:
        with opened(file) as parts:
            if len(parts) > MAX_PARTS:
                raise ImageError(f"it has {len(parts):,} pages, over the limit of {MAX_PARTS:,}")
            if is_plain := len(parts) == 1:
                parts[0]()
        name, workspace = PurePosixPath(name).name, self.manuscript.workspace
        with workspace.change(f"add {name}", gesture=self.gesture) as change:
            pages, stored = change.contents.pages, workspace.folder.keep(file)
            here = {
                x.part or 1: x.number
                for x in pages.values()
                if (x.file, x.direction) == (stored, direction)
            }
            if not (missing := [part for part in range(1, len(parts) + 1) if part not in here]):
                return [f"{name} is in the workspace already."]
            # A page that comes back takes its old place, if that is still free.
            before, taken = (
                next((n - part for part, n in here.items()), max(pages, default=0)),
                {*pages},
            )
            for part in missing:
                number = (
                    before + part
                    if before + part > 0 and before + part not in taken
                    else max(taken) + 1
                )
                taken.add(number)
                change.put(Page(number, name, stored, None if is_plain else part, direction))
        return [f"Added the pages of {name} that were missing."] * bool(here)

    def delete(self, seen: int, number: int) -> list[str]:
        """The references that came from it stay."""
        page = self.manuscript.contents.page(number)
        with self.manuscript.workspace.change(f"delete {page.title}", seen) as change:
            contents = change.contents
            records: list[Record] = [page, *contents.decisions_on(number)]
            for record in [*records, *(x for x in contents.grouped.values() if x.page == number)]:
                change.remove(record)
            _remove_lines(change, page)
        return [f"Deleted {page.title}. Undo brings it back."]

    def set_direction(self, seen: int, number: int, direction: str) -> list[str]:
        page = self.manuscript.contents.page(number)
        with self.manuscript.workspace.change("change the direction", seen, self.gesture) as change:
            change.put(replace(page, direction=direction))
            if (direction == "ttb") != (page.direction == "ttb"):
                _remove_lines(change, page)
        return change.notes

    def add_lines(self, name: str, file: bytes, is_checked: bool) -> list[str]:
        """For the page that the file names. Its text counts as typed if it `is_checked`."""
        with as_file("the file.xml", file) as path:
            given = read_layout(path, lambda _, named: Path(PureWindowsPath(named).name or name))
        page = self._named(given.picture.name, name)
        page = replace(page, direction="ttb") if given.is_downwards else page
        laid = as_given(self.manuscript.readings.picture(page), given, page.direction)
        layout, texts = layout_of(laid, page.number), list(map(as_line, given.texts))
        with self.manuscript.workspace.change(f"add {name}", gesture=self.gesture) as change:
            _remove_lines(change, change.contents.page(page.number))
            change.put(page)
            change.put(layout)
            for line, text in zip(layout.lines, texts, strict=True):
                if text and is_checked:
                    change.put(Typed(page.number, line.number, text))
        return change.notes + [f"{name}: {warning}" for warning in given.warnings]

    def _named(self, picture: str, xml: str) -> Page:
        """By the picture's whole name, or else by its stem or the XML's."""

        def plain(name: str) -> str:
            return unicodedata.normalize("NFC", name).casefold()

        def stem(name: str) -> str:
            return re.sub(r"\.(page|alto)$", "", plain(PurePosixPath(name).stem))

        pages = self.manuscript.contents.pages.values()
        stems = {x: stem(x.name) + (f"-p{x.part}" if x.part else "") for x in pages}
        found = [x for x in pages if plain(x.name) == plain(picture) and not x.part]
        found = found or [x for x, own in stems.items() if own in (stem(picture), stem(xml))]
        if len(found) > 1:
            raise TwincapsError(f"{len(found)} pages are named {picture}. Which is it for?")
        if not found:
            raise TwincapsError(f"its picture {picture} is no page here. Add the two together.")
        return found[0]


def _remove_lines(change: Change, page: Page) -> None:
    contents = change.contents
    change.remove(contents.layouts.get(page.number))
    for line in (typed := contents.typed_on(page.number)):
        change.remove(contents.typed[page.number, line])
    if typed or page.number in contents.layouts:
        lost = f"{len(typed):,} typed line{'s' * (len(typed) > 1)}" if typed else "mended layout"
        change.notes.append(f"{page.title} has lost its {lost}. Undo brings that back.")
