"""A workspace's pages: added, read and deleted. The last few stay open, to be read again soon."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath

from PIL import Image

from twincaps.errors import ImageError, TwincapsError
from twincaps.formats.workspace import Workspace
from twincaps.formats.workspace_records import Contents, Decision, Page, Reference
from twincaps.images.decoding import opened
from twincaps.images.planes import Corners
from twincaps.models.line_finder import LineFinder
from twincaps.models.siamese import Siamese
from twincaps.pages.reading.draft import Draft
from twincaps.pages.reading.orientation import upright_draft
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.reading.templates import check_reads_ink
from twincaps.pages.records import Transcription
from twincaps.pages.scans import Scan, Segmenter
from twincaps.web.alphabet import Alphabet, Alphabets

OPEN_PAGES, MAX_PARTS = 3, 2000


@dataclass(frozen=True)
class Sheet:
    """A page as it reads. `nearest` gives each box the places of references in `references`."""

    transcription: Transcription
    spelling: Spelling
    decisions: list[Decision]
    references: list[Reference]
    nearest: dict[Corners, list[int]]


class Desk:
    def __init__(self, workspace: Workspace, model: Siamese, finder: LineFinder) -> None:
        check_reads_ink(model)
        self.workspace, self.model, self._finder = workspace, model, finder
        self._alphabets, self._turn = Alphabets(workspace, model), threading.RLock()
        self._drafts: dict[Page, Draft] = {}
        self._sheets: dict[Page, Sheet] = {}
        self._read_with: Alphabet | None = None

    @property
    def alphabet(self) -> Alphabet:
        return self._alphabets.of(self.workspace.contents)

    def page(self, number: int) -> Page:
        if page := self.workspace.contents.pages.get(number):
            return page
        raise TwincapsError("That page is not in the workspace any more.")

    def add(self, name: str, file: bytes, direction: str) -> None:
        with opened(file) as parts:
            if len(parts) > MAX_PARTS:
                raise ImageError(f"it has {len(parts):,} pages, over the limit of {MAX_PARTS:,}")
            if is_plain := len(parts) == 1:
                parts[0]()
        name = PurePosixPath(name).name
        with self.workspace.change(f"add {name}") as change:
            pages, stored = change.contents.pages, self.workspace.keep_scan(file)
            if any((each.file, each.direction) == (stored, direction) for each in pages.values()):
                raise TwincapsError("it is in the workspace already.")
            for part in range(1, len(parts) + 1):
                number = max(pages, default=0) + part
                change.put(Page(number, name, stored, None if is_plain else part, direction))

    def delete(self, seen: int, number: int) -> None:
        """The references that came from it stay."""
        with self.workspace.change(f"delete {self.page(number).title}", seen) as change:
            change.remove(self.page(number))
            for decision in change.contents.decisions_on(number):
                change.remove(decision)

    def picture(self, page: Page) -> Image.Image:
        with _named(page), opened(self.workspace.scan(page.file)) as parts:
            return parts[(page.part or 1) - 1]()

    def read(self, page: Page) -> Sheet:
        with self._turn:
            contents = self.workspace.contents
            alphabet, decisions = self._alphabets.of(contents), contents.decisions_on(page.number)
            if alphabet is not self._read_with:
                if not self._read_with or not self._read_with.records:
                    self._drafts = {}  # nothing told which way up they are
                self._sheets, self._read_with = {}, alphabet
            if page not in self._sheets or self._sheets[page].decisions != decisions:
                draft, spelling = self._draft(page), _spelling(contents)
                reading = draft.read(alphabet.classifier, spelling, decisions)
                found = Transcription(page.name, page.part or 1, reading.lines, draft.page.size)
                sheet = Sheet(found, spelling, decisions, alphabet.records, reading.nearest)
                self._sheets[page] = sheet
            return self._sheets[page]

    @contextmanager
    def draft(self, page: Page) -> Iterator[Draft]:
        """It has been read at least once, and so knows its scale."""
        with self._turn:
            if page not in self._drafts:
                self._sheets.pop(page, None)
                self.read(page)
            yield self._draft(page)

    def _draft(self, page: Page) -> Draft:
        if not (draft := self._drafts.pop(page, None)):
            picture = self.picture(page)
            with _named(page):
                draft = upright_draft(
                    Scan(picture), Segmenter(self._finder, page.direction), self.alphabet.classifier
                )
        self._drafts = dict([*self._drafts.items(), (page, draft)][-OPEN_PAGES:])
        return draft


def _spelling(contents: Contents) -> Spelling:
    """A confirmed symbol may outlive its class."""
    records: list[Reference | Decision] = [*contents.references.values()]
    records += contents.decisions.values()
    labels = {each.label for each in records if each.label is not None}
    return Spelling(labels, {label: each.text for label, each in contents.meanings.items()})


@contextmanager
def _named(page: Page) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{page.title}: {error}") from error
