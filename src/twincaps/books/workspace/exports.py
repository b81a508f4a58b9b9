"""Take a workspace's work away: its pages' text or XML, its alphabet, and its reader."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

from twincaps.books.formats.export import as_xml
from twincaps.books.reading.reader import reader_bytes
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Transcription
from twincaps.books.workspace.manuscript import Manuscript
from twincaps.books.workspace.snapshots import Snapshot, work_on
from twincaps.books.workspace.storage.records import Page
from twincaps.errors import ImageError, TwincapsError
from twincaps.images.decoding import encoded
from twincaps.images.shades import for_display
from twincaps.models.model_file import save_model

DEVICES = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\.|$)", re.IGNORECASE)  # Windows'


def write_alphabet(manuscript: Manuscript, file: Path) -> None:
    """As `enroll` writes it."""
    alphabet = manuscript.context.alphabet
    alphabet.check_has_symbols()
    save_model(manuscript.model, file, alphabet.index.references)


def write_reader(manuscript: Manuscript, file: Path) -> None:
    """As `learn` writes it, but with no file of its lines."""
    if not (state := manuscript.context.state):
        raise TwincapsError(
            "There is no reader yet. It learns from pages with an alphabet or text."
        )
    if not (state.lacks or state.training_set.lines or any(state.training_set.glyphs)):
        raise TwincapsError(
            "Since the erasing, the reader has to learn again. Export it after that."
        )
    file.write_bytes(reader_bytes(state))


class PagesExport:
    """`left_out` names the pages that could not be read, and why. `unread` have no text yet.

    `were_read` says that each has just been read, one by one, with progress to show.
    """

    def __init__(
        self, manuscript: Manuscript, pages: Sequence[Page], is_plain: bool, were_read: bool
    ) -> None:
        if not pages:
            raise TwincapsError("There are no pages. Add some first.")
        self._manuscript, self._pages = manuscript, pages
        self._spelling: Spelling = manuscript.context.spelling(marks_doubt=not is_plain)
        self._were_read = were_read
        self.left_out: list[str] = []
        self.unread: list[str] = []

    def write_text(self, file: Path) -> None:
        """An empty line parts the pages."""
        file.write_bytes("\n".join(own.text for _, own in self._transcriptions()).encode())

    def write_xml(self, kind: str, file: Path) -> None:
        """A zip with each page's XML, and the upright picture that it names."""
        taken: set[str] = set()
        with ZipFile(file, "w") as archive:
            for page, transcription in self._transcriptions():
                name = stem(page)
                while name.casefold() in taken:
                    name += f"-{page.number}"
                taken.add(name.casefold())
                try:
                    picture = self._manuscript.readings.picture(page)
                except ImageError as error:
                    self.left_out.append(str(error))
                    continue
                archive.writestr(f"{name}.png", encoded(for_display(picture)))
                text = as_xml(kind, transcription, f"{name}.png", page.direction, self._spelling)
                archive.writestr(f"{name}.{kind}.xml", text)

    def _transcriptions(self) -> Iterator[tuple[Page, Transcription]]:
        manuscript = self._manuscript
        for page in self._pages:
            try:
                snapshot = self._fit_snapshot(page) or manuscript.snapshot(page)
            except ImageError as error:
                self.left_out.append(str(error))
            else:
                if count := int((snapshot.symbols["label"] == 0).sum()):
                    self.unread.append(
                        f"{count:,} symbols of {page.title}, which nothing reads yet."
                    )
                yield page, snapshot.transcription(page, self._spelling)
        if len(self.left_out) == len(self._pages):
            raise TwincapsError(self.left_out[0])

    def _fit_snapshot(self, page: Page) -> Snapshot | None:
        """A reader that finishes during an export must not make it read every page again."""
        snapshot, work = (
            self._manuscript.readings.cached(page),
            work_on(self._manuscript.contents, page),
        )
        is_fit = self._were_read and snapshot and snapshot.work == work
        return (
            snapshot
            if is_fit and snapshot and all(map(self._spelling.has, snapshot.labels[1:]))
            else None
        )


def stem(page: Page) -> str:
    """One that any disk takes, and that stays in its folder."""
    name = re.sub(r'[\x00-\x1f/\\<>:"|?*]', "_", PurePosixPath(page.name).stem)[:60].strip(". ")
    name = f"_{name}" if DEVICES.match(name) else name
    return (name or "page") + (f"-p{page.part}" if page.part else "")
