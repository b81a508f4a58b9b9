"""Transcribe the pages of a file."""

import os

from PIL import Image

from twincaps.errors import ImageError, UsageError
from twincaps.images import decoding
from twincaps.pages.draft import Draft
from twincaps.pages.judging import FALSE_ACCEPT, Judge
from twincaps.pages.records import Transcription
from twincaps.pages.spelling import Spelling
from twincaps.recognition.index import Index
from twincaps.recognition.recognizer import Recognizer, index_of

DIRECTIONS = ("ltr", "rtl", "ttb")


def transcribe(
    recognizer: Recognizer,
    source: decoding.ImageInput,
    direction: str = "ltr",
    false_accept: float = FALSE_ACCEPT,
) -> list[Transcription]:
    """One for each page of the file. `direction` is ltr, rtl, or ttb (columns from the right)."""
    reader = PageReader(index_of(recognizer), direction, false_accept)
    path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    where = path or "The picture"
    try:
        with decoding.opened(source, reader.model.preparation.version) as pages:
            found = []
            for number, page in enumerate(pages, 1):
                where = f"{path or 'The picture'}{f', page {number}' * (len(pages) > 1)}"
                found.append(reader.read(page(), path, number))
            return found
    except ImageError as error:
        raise ImageError(f"{where}: {error}") from error


class PageReader:
    def __init__(self, index: Index, direction: str, false_accept: float) -> None:
        if direction not in DIRECTIONS:
            raise UsageError(f"The direction is {direction!r}. Use {', '.join(DIRECTIONS)}.")
        self.model, self.direction, self._judge = index.model, direction, Judge(index, false_accept)
        self.spelling = Spelling(self._judge.labels, self._judge.references.meanings)

    def read(self, picture: Image.Image, path: str | None, page: int) -> Transcription:
        reading = Draft(picture, self.direction).read(self._judge, self.spelling)
        return Transcription(path, page, reading.lines, picture.size)
