"""Transcribe the pages of a file, with a reader or by the first reading."""

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from twincaps.books.layout.page import PageLayout, Scan, Segmenter, opened_scans
from twincaps.books.learning.learner import Learner
from twincaps.books.learning.sources import LoadedSources
from twincaps.books.matching import FALSE_ACCEPT, Classifier, first_reading
from twincaps.books.reading.orientation import upright_lines, upright_reading
from twincaps.books.reading.reader import Reader
from twincaps.books.reading.text_assembly import assemble_lines, placed_symbols
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Line, Transcription
from twincaps.errors import ImageError
from twincaps.files import PathLike
from twincaps.images import decoding
from twincaps.images.preparation import VERSION
from twincaps.models.references import References
from twincaps.recognition.index import Index
from twincaps.recognition.recognizer import Recognizer, index_of

# What each Recognizer has learnt for each direction, and from which references.
_readers: WeakKeyDictionary[Index, dict[str, tuple[References, Reader | None]]] = (
    WeakKeyDictionary()
)
_learning = threading.Lock()


def transcribe(
    recognizer: Recognizer | Reader,
    source: decoding.ImageInput,
    direction: str | None = None,
    false_accept: float = FALSE_ACCEPT,
    line_finder: PathLike | None = None,
    quick: bool = False,
    plain: bool = False,
) -> list[Transcription]:
    """One for each page of the file. `direction` is ltr, rtl, or ttb (columns from the right).

    A Recognizer learns from the first file that has writing, unless `quick`, and keeps what it
    learnt until its references change. `plain` leaves the marks of doubt out of the texts.
    """
    reads_with = recognizer if isinstance(recognizer, Reader) else index_of(recognizer)
    if isinstance(reads_with, Reader):
        device, version, direction = reads_with.device, VERSION, reads_with.direction_for(direction)
    else:
        device, version = reads_with.model.device, reads_with.model.preparation.version
    segmenter = Segmenter.load(line_finder, device, direction or "ltr")
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    where = path or "The picture"
    try:
        with opened_scans(source, version) as scans:
            if isinstance(reads_with, Index) and not quick:
                reads_with = _reader_of(reads_with, scans, segmenter) or reads_with
            pages, found = PageReader.of(reads_with, segmenter, false_accept, plain), []
            for number, scan in enumerate(scans, 1):
                where = f"{path or 'The picture'}{f', page {number}' * (len(scans) > 1)}"
                found.append(pages.read(scan(), path, number))
            return found
    except ImageError as error:
        raise ImageError(f"{where}: {error}") from error


def _reader_of(
    index: Index, scans: list[Callable[[], Scan]], segmenter: Segmenter
) -> Reader | None:
    with _learning:
        references, reader = _readers.setdefault(index, {}).get(segmenter.direction, (None, None))
        if reader is None or references is not index.references:
            references, learner = index.references, Learner(segmenter.finder, segmenter.direction)
            reader = learner.from_pages(LoadedSources(index), scans)
            _readers[index][segmenter.direction] = references, reader
        return reader


@dataclass(frozen=True)
class PageReader:
    _reader: Reader | Classifier
    _segmenter: Segmenter
    _false_accept: float
    spelling: Spelling

    @classmethod
    def of(
        cls,
        reads_with: Reader | Index,
        segmenter: Segmenter,
        false_accept: float,
        plain: bool = False,
    ) -> "PageReader":
        """An index gives the first reading."""
        reader = (
            reads_with if isinstance(reads_with, Reader) else Classifier(reads_with, false_accept)
        )
        spelling = Spelling(reader.labels, reader.meanings, marks_doubt=not plain)
        return cls(reader, segmenter, false_accept, spelling)

    def read(self, scan: Scan, path: str | None, number: int) -> Transcription:
        page, lines = self._lines(scan)
        warnings = page.warnings + _doubts(lines) * bool(page.lines)
        return Transcription(path, number, lines, page.size, warnings)

    def _lines(self, scan: Scan) -> tuple[PageLayout, list[Line]]:
        if isinstance(reader := self._reader, Reader):
            reading = upright_reading(scan, self._segmenter, reader.state, self._false_accept)
            return reading.page, reading.lines(self.spelling)
        page, pictures = upright_lines(scan, self._segmenter, reader)
        found = placed_symbols(first_reading(page, pictures, reader), reader, self.spelling)
        return page, assemble_lines(page, found, self.spelling)


def _doubts(lines: list[Line]) -> list[str]:
    doubtful = [not symbol.known for line in lines for symbol in line.symbols]
    if not doubtful:
        return ["No symbols were found in its lines."]
    if 3 * sum(doubtful) <= len(doubtful):
        return []
    return [
        f"{sum(doubtful) / len(doubtful):.0%} of the symbols are doubtful. The page may have "
        "symbols that were never taught, another script or hand, or another direction."
    ]
