"""A workspace's pages as they read. Each sheet is cached on disk, and the last pages stay open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from zipfile import BadZipFile

from PIL import Image

from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.scans import Scan, Segmenter
from twincaps.books.layout.symbols import check_reads_ink
from twincaps.books.reading.orientation import upright_draft, upright_reading
from twincaps.books.workspace.context import Knowledge, Memory
from twincaps.books.workspace.digest import digest
from twincaps.books.workspace.layouts import laid_out, layout_of
from twincaps.books.workspace.open_page import OpenPage
from twincaps.books.workspace.snapshots import Sheet, work_on
from twincaps.books.workspace.storage.folder import Folder
from twincaps.books.workspace.storage.records import Contents, Layout, Page, Picture
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import opened
from twincaps.models.siamese import Siamese

OPEN_PAGES = 3


class Readings:
    """Threads may share it, and another process may have one on the same folder."""

    def __init__(
        self, folder: Folder, picture: Callable[[int], Picture], model: Siamese, finder: LineFinder
    ) -> None:
        check_reads_ink(model)
        self.folder, self.model, self.finder = folder, model, finder
        self.memory, self._turn = Memory(folder, picture, model), threading.RLock()
        self._open: dict[Page, OpenPage] = {}
        self._sheets: dict[Page, tuple[tuple[int, int], Sheet]] = {}

    def picture(self, page: Page) -> Image.Image:
        is_alone = (own := self.folder.kept(page.own_file)).exists()
        with named(page), opened(own if is_alone else self.folder.kept(page.file)) as parts:
            return parts[0 if is_alone else (page.part or 1) - 1]()

    def cached(self, page: Page) -> Sheet | None:
        """Its last reading, however old."""
        path = self.folder.cached(sheet_name(page))
        with suppress(OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile):
            version = (found := path.stat()).st_ino, found.st_mtime_ns
            if (known := self._sheets.get(page)) is None or known[0] != version:
                known = self._sheets[page] = version, Sheet.load(path)
            return known[1]
        return None

    def read_at(self, page: Page) -> int:
        """When that was, in nanoseconds, or 0."""
        return self._sheets[page][0][1] if self.cached(page) else 0

    def current(self, contents: Contents, page: Page) -> Sheet | None:
        sheet, stamp = self.cached(page), self.memory.of(contents).stamp(page.direction)
        is_current = sheet and (sheet.read_with, sheet.work) == (stamp, work_on(contents, page))
        return sheet if is_current else None

    def sheet(self, contents: Contents, page: Page) -> Sheet:
        if sheet := self.current(contents, page):
            return sheet
        with self._turn, named(page):
            return self.current(contents, page) or self._read(contents, page)

    def opened(self, contents: Contents, page: Page) -> OpenPage:
        """It has been read at least once. If it is open, this waits for no reading."""
        own = self._open.get(page)
        if own and own.found and own.layout == self._known_layout(contents, page):
            return own
        with self._turn, named(page):
            self._read(contents, page)
            return self._open[page]

    def unread(self, contents: Contents, page: Page) -> OpenPage:
        """With its lines, and perhaps no more."""
        with self._turn, named(page):
            layout, own = self._known_layout(contents, page), self._open.pop(page, None)
            if not layout:
                own = self._segmented(self.memory.of(contents), page)
            elif not own or own.layout != layout:
                own = OpenPage(page, laid_out(self.picture(page), page.direction, layout), layout)
            self._open = dict([*self._open.items(), (page, own)][-OPEN_PAGES:])
            return own

    def _read(self, contents: Contents, page: Page) -> Sheet:
        sheet = self.unread(contents, page).read(self.memory.of(contents))
        with suppress(TwincapsError):  # on a full disk, it is read again when it is needed
            self.folder.cache(sheet_name(page), sheet.stored())
        return sheet

    def _known_layout(self, contents: Contents, page: Page) -> Layout | None:
        if layout := contents.layouts.get(page.number):
            return layout
        sheet, stamp = self.cached(page), self.memory.of(contents).stamp(page.direction)
        # With nothing to read with, nothing told which way up it is.
        is_sound = sheet and not sheet.is_mended and (sheet.read_with or not stamp)
        return sheet.layout if sheet and is_sound else None

    def _segmented(self, knowledge: Knowledge, record: Page) -> OpenPage:
        scan, segmenter = Scan(self.picture(record)), Segmenter(self.finder, record.direction)
        if learnt := knowledge.reader_for(record.direction):
            found = (reading := upright_reading(scan, segmenter, learnt)).page, reading.pictures
        else:
            draft = upright_draft(scan, segmenter, knowledge.alphabet.classifier)
            found = draft.page, draft.pictures
        return OpenPage(record, found[0], layout_of(found[0], record.number), found[1])


def sheet_name(page: Page) -> str:
    return f"{digest(page)}.sheet"


@contextmanager
def named(page: Page) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{page.title}: {str(error).removeprefix(f'{page.title}: ')}") from error
