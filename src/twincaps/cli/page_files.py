"""`--out` of `transcribe` and `segment`: each page's text, JSON and XML."""

import json
import re
from argparse import Namespace
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from twincaps.cli.answers import Query
from twincaps.files import PathLike
from twincaps.formats.outputs import Outputs, Source
from twincaps.formats.picture_files import PAGE_COPY
from twincaps.images.decoding import WAS_TURNED, encoded
from twincaps.images.shades import for_display
from twincaps.pages.export.xml import as_xml
from twincaps.pages.reading.spelling import Spelling
from twincaps.pages.records import Transcription
from twincaps.pages.scans import Scan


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
        self._direction, self._spelling, self._stems = arguments.direction, spelling, _stems(paths)
        self._kinds = ["page"] * arguments.page_xml + ["alto"] * arguments.alto
        self._suffixes = [".txt"] * bool(spelling) + [".json", *(f".{k}.xml" for k in self._kinds)]

    def check(self, query: Query) -> None:
        """Before the page is read."""
        names = [self._name(query) + suffix for suffix in self._suffixes]
        self._outputs.check(names, Source("page", [query.path]))

    def write(self, query: Query, page: Transcription, scan: Scan) -> None:
        name, picture = self._name(query), scan.picture
        named = (scan.layout.picture if scan.layout else Path(query.path)).name
        files: dict[str, str | bytes] = {f"{name}.json": json.dumps(page.record()) + "\n"}
        files |= {f"{name}.txt": page.text} if self._spelling else {}
        # The XML must name a picture of this page alone, which other programs show as we do.
        is_unusual = picture.mode.startswith(("I", "F")) or picture.info.get(WAS_TURNED)
        if self._kinds and (query.page or is_unusual or named.lower().endswith(".pdf")):
            files[named := name + PAGE_COPY] = encoded(for_display(picture))
        for kind in self._kinds:
            files[f"{name}.{kind}.xml"] = as_xml(kind, page, named, self._direction, self._spelling)
        self._outputs.write(files, Source("page", [query.path]))

    def _name(self, query: Query) -> str:
        return self._stems[query.path] + (f"-p{query.page}" if query.page else "")


def stem_of(path: str) -> str:
    """Our own f1.page.xml is of the page f1."""
    return re.sub(r"\.(page|alto)$", "", Path(path).stem)


def _stems(paths: list[str]) -> dict[str, str]:
    """Files from two folders may share a name. All are named before any is read, or fails."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    natural = {stem_of(path).casefold() for path in paths}
    for path in dict.fromkeys(paths):
        stem = stem_of(path)
        if stem.casefold() in taken:
            numbered = (f"{stem}-{number}" for number in count(2))
            stem = next(own for own in numbered if own.casefold() not in natural | taken)
        stems[path] = stem
        taken.add(stem.casefold())
    return stems
