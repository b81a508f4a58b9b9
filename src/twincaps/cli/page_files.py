"""`transcribe --out`: each page's text, JSON and XML."""

import json
from argparse import Namespace
from itertools import count
from pathlib import Path

from PIL import Image

from twincaps.cli.answers import Query
from twincaps.errors import ImageError
from twincaps.files import replacing, write_whole
from twincaps.pages.records import Transcription
from twincaps.pages.xml import as_xml


class PageFiles:
    def __init__(self, arguments: Namespace, joint: str) -> None:
        self._folder, self._direction, self._joint = arguments.out, arguments.direction, joint
        self._kinds = ["page"] * arguments.page_xml + ["alto"] * arguments.alto
        self._taken: set[str] = set()

    def write(self, query: Query, page: Transcription, picture: Image.Image) -> None:
        name, source = self._name(query), Path(query.path)
        if _is_someones_work(self._folder / f"{name}.txt", self._folder / f"{name}.json"):
            raise ImageError(
                f"{self._folder / name}.txt or .json is not as twincaps wrote it, and is never "
                "overwritten. Choose another --out"
            )
        write_whole(self._folder / f"{name}.json", json.dumps(page.record()) + "\n")
        write_whole(self._folder / f"{name}.txt", page.text)
        # The XML must name a picture of this page alone.
        if self._kinds and (query.page or source.suffix.lower() == ".pdf"):
            source = self._folder / f"{name}.page.png"
            with replacing(source) as partial:
                (picture.convert("RGB") if picture.mode in ("CMYK", "F") else picture).save(partial)
        for kind in self._kinds:
            text = as_xml(kind, page, source.name, self._direction, self._joint)
            write_whole(self._folder / f"{name}.{kind}.xml", text)

    def _name(self, query: Query) -> str:
        """Pictures from two folders may share a name."""
        stem = Path(query.path).stem + (f"-p{query.page}" if query.page else "")
        names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _is_someones_work(text: Path, record: Path) -> bool:
    """A transcription of their own, or ours with their corrections."""
    try:
        ours = "".join(f"{line['text']}\n" for line in json.loads(record.read_bytes())["lines"])
    except (OSError, ValueError, LookupError, TypeError):
        return text.exists() or record.exists()
    return text.is_file() and text.read_bytes() != ours.encode(errors="backslashreplace")
