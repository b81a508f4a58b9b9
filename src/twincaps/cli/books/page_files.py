"""`--out` of `transcribe` and `segment`: each page's text, JSON and XML."""

import json
from argparse import Namespace
from collections.abc import Iterable
from functools import cache
from itertools import count
from pathlib import Path

from twincaps.books.formats.export import as_xml
from twincaps.books.formats.page_paths import (
    PAGE_LINES,
    PAGE_TEXT,
    PageProvenance,
    page_copy,
)
from twincaps.books.formats.page_picture import page_stem, picture_folders
from twincaps.books.layout.page import Scan
from twincaps.books.spelling import Spelling
from twincaps.books.transcription import Transcription
from twincaps.cli.answers import Query
from twincaps.files import PathLike
from twincaps.formats.output_record import contents
from twincaps.formats.outputs import Outputs
from twincaps.images.decoding import WAS_TURNED, encoded
from twincaps.images.shades import for_display


class PageFiles:
    """With no `spelling`, the pages have no text."""

    def __init__(
        self,
        arguments: Namespace,
        paths: list[str],
        inputs: Iterable[PathLike],
        spelling: Spelling | None,
    ) -> None:
        self._outputs = Outputs(arguments.out, inputs, arguments.overwrite)
        self._outputs.check_writable()
        self._outputs_in = cache(Outputs)
        self._direction, self._spelling, self._stems = arguments.direction, spelling, _stems(paths)
        self._kinds = ["page"] * arguments.page_xml + ["alto"] * arguments.alto
        self._suffixes = [".txt"] * bool(spelling) + [".json", *(f".{k}.xml" for k in self._kinds)]

    def check(self, query: Query, scan: Scan) -> None:
        """Before the page is read."""
        names = [self._name(query) + suffix for suffix in self._suffixes]
        self._outputs.check(names, self._source(query, scan))

    def write(self, query: Query, page: Transcription, scan: Scan) -> None:
        name = self._name(query)
        files: dict[str, str | bytes] = {f"{name}.json": json.dumps(page.record()) + "\n"}
        files |= {f"{name}.txt": page.text} if self._spelling else {}
        named, copy = self._picture(query, scan) if self._kinds else ("", None)
        files |= {named: copy} if copy else {}
        for kind in self._kinds:
            files[f"{name}.{kind}.xml"] = as_xml(kind, page, named, self._direction, self._spelling)
        self._outputs.write(files, self._source(query, scan))

    def _picture(self, query: Query, scan: Scan) -> tuple[str, bytes | None]:
        """What the XML names, and a copy to put beside it if that would not be found there."""
        name, picture, file = self._name(query), scan.picture, _file(query, scan)
        # It must be a picture of this page alone, which other programs show as we do.
        is_unusual = picture.mode.startswith(("I", "F")) or picture.info.get(WAS_TURNED)
        if query.page or is_unusual or file.suffix.lower() == ".pdf" or not file.is_file():
            return f"{name}.page.png", encoded(for_display(picture))
        folder = self._outputs.folder
        found = next(filter(Path.is_file, (x / file.name for x in picture_folders(folder))), None)
        if found and contents([found]) == contents([file]):
            return file.name, None
        copy = name + file.suffix
        if (folder / copy).exists() and not self._outputs.is_ours(copy):
            copy = f"{name}.page{file.suffix}"
        return copy, file.read_bytes()

    def _source(self, query: Query, scan: Scan) -> PageProvenance:
        """A page is known by its picture, so its mended XML is of the same page."""
        file = _file(query, scan)
        copied = [x.origin.pages for x in page_copy(file, self._outputs_in(file.parent))]
        pages = next(filter(None, copied), contents([file]))
        return PageProvenance(PAGE_TEXT if self._spelling else PAGE_LINES, [query.path], pages)

    def _name(self, query: Query) -> str:
        return self._stems[query.path] + (f"-p{query.page}" if query.page else "")


def _file(query: Query, scan: Scan) -> Path:
    return scan.layout.picture if scan.layout else Path(query.path)


def _stems(paths: list[str]) -> dict[str, str]:
    """Files from two folders may share a name. All are named before any is read, or fails."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    natural = {page_stem(path).casefold() for path in paths}
    for path in dict.fromkeys(paths):
        stem = page_stem(path)
        if stem.casefold() in taken:
            numbered = (f"{stem}-{number}" for number in count(2))
            stem = next(own for own in numbered if own.casefold() not in natural | taken)
        stems[path] = stem
        taken.add(stem.casefold())
    return stems
