"""A workspace's pages as they read. Snapshots are cached on disk, and the last pages stay open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from zipfile import BadZipFile

from PIL import Image

from twincaps.books.layout.network import LineFinder
from twincaps.books.layout.page import Scan, Segmenter
from twincaps.books.layout.symbols import check_reads_ink
from twincaps.books.reading.orientation import upright_lines, upright_reading
from twincaps.books.workspace.context import Context, Contexts
from twincaps.books.workspace.open_page import OpenPage, laid_out, layout_of
from twincaps.books.workspace.snapshots import Snapshot, work_on
from twincaps.books.workspace.storage.folder import WorkspaceFolder, digest
from twincaps.books.workspace.storage.records import Contents, Layout, Page, Picture
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import opened
from twincaps.models.siamese import Siamese

OPEN_PAGES = 3


class Readings:
    """Threads may share it, and another process may have one on the same folder."""

    def __init__(
        self,
        folder: WorkspaceFolder,
        picture: Callable[[int], Picture],
        model: Siamese,
        finder: LineFinder,
    ) -> None:
        check_reads_ink(model)
        self.folder, self.model, self.finder = folder, model, finder
        self.contexts, self._turn = Contexts(folder, picture, model), threading.RLock()
        self._open: dict[Page, OpenPage] = {}
        self._snapshots: dict[Page, tuple[tuple[int, int], Snapshot]] = {}

    def picture(self, page: Page) -> Image.Image:
        is_alone = (own := self.folder.kept(page.own_file)).exists()
        with named(page), opened(own if is_alone else self.folder.kept(page.file)) as parts:
            return parts[0 if is_alone else (page.part or 1) - 1]()

    def cached(self, page: Page) -> Snapshot | None:
        """Its last reading, however old."""
        path = self.folder.cached(snapshot_name(page))
        with suppress(OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile):
            version = (found := path.stat()).st_ino, found.st_mtime_ns
            if (known := self._snapshots.get(page)) is None or known[0] != version:
                known = self._snapshots[page] = version, Snapshot.load(path)
            return known[1]
        return None

    def read_at(self, page: Page) -> int:
        """When that was, in nanoseconds, or 0."""
        return self._snapshots[page][0][1] if self.cached(page) else 0

    def current(self, contents: Contents, page: Page) -> Snapshot | None:
        snapshot, stamp = self.cached(page), self.contexts.of(contents).stamp(page.direction)
        is_current = snapshot and (snapshot.read_with, snapshot.work) == (
            stamp,
            work_on(contents, page),
        )
        return snapshot if is_current else None

    def snapshot(self, contents: Contents, page: Page) -> Snapshot:
        if snapshot := self.current(contents, page):
            return snapshot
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
                own = self._segmented(self.contexts.of(contents), page)
            elif not own or own.layout != layout:
                own = OpenPage(page, laid_out(self.picture(page), page.direction, layout), layout)
            self._open = dict([*self._open.items(), (page, own)][-OPEN_PAGES:])
            return own

    def _read(self, contents: Contents, page: Page) -> Snapshot:
        snapshot = self.unread(contents, page).read(self.contexts.of(contents))
        with suppress(TwincapsError):  # on a full disk, it is read again when it is needed
            self.folder.cache(snapshot_name(page), snapshot.stored())
        return snapshot

    def _known_layout(self, contents: Contents, page: Page) -> Layout | None:
        if layout := contents.layouts.get(page.number):
            return layout
        snapshot, stamp = self.cached(page), self.contexts.of(contents).stamp(page.direction)
        # With nothing to read with, nothing told which way up it is.
        is_sound = snapshot and not snapshot.is_mended and (snapshot.read_with or not stamp)
        return snapshot.layout if snapshot and is_sound else None

    def _segmented(self, context: Context, record: Page) -> OpenPage:
        scan, segmenter = Scan(self.picture(record)), Segmenter(self.finder, record.direction)
        if state := context.reader_for(record.direction):
            found = (reading := upright_reading(scan, segmenter, state)).page, reading.pictures
        else:
            found = upright_lines(scan, segmenter, context.alphabet.classifier)
        return OpenPage(record, found[0], layout_of(found[0], record.number), found[1])


def snapshot_name(page: Page) -> str:
    return f"{digest(page)}.snapshot"


@contextmanager
def named(page: Page) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{page.title}: {str(error).removeprefix(f'{page.title}: ')}") from error
